"""Running again in float32 what overflows in a 16-bit type."""

from collections.abc import Callable
from functools import cache

from ordinate.errors import OrdinateError
from ordinate.progress import log


def without_overflow[T](
    quickly: Callable[[], T], in_float32: Callable[[], T], is_finite: Callable[[T], bool]
) -> T:
    """The result of `quickly` if it is finite, and else that of `in_float32`, which must be."""
    output = quickly()
    if is_finite(output):
        return output
    del output  # in training it holds every layer's activations
    output = in_float32()
    if not is_finite(output):
        raise not_finite()
    _say_once()
    return output


def not_finite() -> OrdinateError:
    return OrdinateError(
        "The encoder gives numbers that are not finite, even in float32.\nIts weights may be "
        "damaged: try another --encoder. If it is being fine-tuned, lower `rate` in the recipe."
    )


@cache
def _say_once() -> None:
    log.info(
        "The encoder overflows in 16 bits on some texts, so those run in float32, more slowly."
    )
