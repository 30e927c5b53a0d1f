"""Ordinate learns to give the ratings that people gave, and says how far to trust them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ordinate.api import (
        Run,
        compare,
        compress,
        decode,
        evaluate,
        explain,
        fit,
        load,
        predict,
        summarise,
    )
    from ordinate.decoders.any_scores import fit_decoder
    from ordinate.errors import OrdinateError
    from ordinate.inference.model import Model

__version__ = "0.1.0"
__all__ = [
    "Model",
    "OrdinateError",
    "Run",
    "compare",
    "compress",
    "decode",
    "evaluate",
    "explain",
    "fit",
    "fit_decoder",
    "load",
    "predict",
    "summarise",
]

_HOMES = {
    "Model": "inference.model",
    "OrdinateError": "errors",
    "fit_decoder": "decoders.any_scores",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that each command loads only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'ordinate' has no attribute {name!r}")
    return getattr(import_module(f"ordinate.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
