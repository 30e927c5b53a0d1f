"""Running a frozen module over many token sequences, on the fastest back end there is."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from ordinate.arrays import Floats
from ordinate.encoders.folder import Encoder
from ordinate.encoders.tokens import Tokens
from ordinate.progress import note
from ordinate.settings.training import Device

Build = Callable[[], Any]
"""Makes a torch module of (ids, types, mask). It is called only where torch is needed."""


class Backend(Protocol):
    def run(self, sequences: Sequence[Tokens]) -> Iterator[tuple[list[int], Floats]]:
        """Yield batches in any order: the sequences' places, and the module's output for them.

        Every output is finite.
        """
        ...


def open_backend(
    encoder: Encoder, name: str, build: Build, longest: int, device: Device
) -> Backend:
    """A back end for sequences of up to `longest` tokens.

    `name` tells this module from the encoder's others in the cache of compiled models.
    """
    if device == "cpu" and os.environ.get("ORDINATE_BACKEND") != "torch":
        from ordinate.encoders.openvino_backend import NotConvertibleError, OpenVinoBackend

        try:
            return OpenVinoBackend(encoder, name, build, longest)
        except NotConvertibleError as error:
            note(f"OpenVINO cannot run this encoder ({error}), so torch does, more slowly.")
    from ordinate.encoders.torch_backend import TorchBackend

    return TorchBackend(build(), encoder.facts.pad_id, device)
