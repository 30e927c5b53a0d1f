"""Running a frozen encoder over many token sequences, on the fastest back end there is."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from ordinate.arrays import Floats
from ordinate.encoders.bands import Bands
from ordinate.encoders.device import wanted_backend
from ordinate.encoders.folder import Encoder
from ordinate.encoders.tokens import Tokens
from ordinate.extras import require
from ordinate.progress import note
from ordinate.settings.training import Device


class Backend(Protocol):
    def run(self, sequences: Sequence[Tokens]) -> Iterator[tuple[list[int], Floats]]:
        """Yield batches in any order: the sequences' places, and their `Bands`.

        Every output is finite.
        """
        ...


def open_backend(encoder: Encoder, bands: Bands, device: Device) -> Backend:
    def module() -> Any:
        from ordinate.encoders.backbone import add_markers, load_backbone
        from ordinate.neural.layers import LayerBands

        backbone = load_backbone(encoder)
        if bands.has_markers:
            add_markers(backbone, encoder)
        return LayerBands(backbone, bands.layers).eval()

    may_avoid_torch = device == "cpu" and wanted_backend() != "torch"
    if encoder.architecture and (may_avoid_torch or not encoder.facts.layers):
        from ordinate.encoders.onnx_backend import OnnxBackend

        return OnnxBackend(encoder, bands)
    require("torch", "This encoder")
    if may_avoid_torch:
        from ordinate.encoders.openvino_backend import NotConvertibleError, OpenVinoBackend

        try:
            return OpenVinoBackend(encoder, bands, module)
        except NotConvertibleError as error:
            note(f"OpenVINO cannot run this encoder ({error}), so torch does, more slowly.")
    from ordinate.encoders.torch_backend import TorchBackend

    return TorchBackend(module(), encoder.facts.pad_id, device)
