"""The back end for unusual encoders on a CPU: converted from torch once, and cached."""

import logging
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ordinate.arrays import Floats, Ints
from ordinate.encoders.bands import Bands
from ordinate.encoders.folder import Encoder
from ordinate.encoders.tokens import Tokens, length_batches, pad
from ordinate.neural.overflow import without_overflow
from ordinate.storage.cache import cached_folder, key_of
from ordinate.threads import cores

# Importing OpenVINO sends usage statistics, unless this package is missing.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino  # noqa: E402

_BATCH_TOKENS = 512
_SETTINGS = {"PERFORMANCE_HINT": "THROUGHPUT", "CPU_RUNTIME_CACHE_CAPACITY": "400"}
"""Each shape of batch adds kernels to that cache, which by default grows for a gigabyte."""

_FLOAT32 = {"INFERENCE_PRECISION_HINT": "f32", "CPU_RUNTIME_CACHE_CAPACITY": "400"}
"""Left to itself, OpenVINO computes in float16 on ARM, and in bf16 where x86 has it."""

_TOLERANCE = 1e-3
"""How far a converted module's vector may lie from torch's, as a share of its length."""


class NotConvertibleError(Exception):
    """OpenVINO failed to convert a module, or its conversion computes something else."""


class OpenVinoBackend:
    def __init__(self, encoder: Encoder, bands: Bands, build: Callable[[], Any]) -> None:
        """`build` makes the torch module, and is called only if the cache lacks its conversion."""
        self._longest = bands.longest
        self._core = openvino.Core()
        self._core.set_property("CPU", {"INFERENCE_NUM_THREADS": cores()})
        converted = cache(lambda: _convert(self._core, build(), encoder, bands.longest))

        def write(folder: Path) -> None:
            openvino.save_model(converted(), folder / "model.xml", compress_to_fp16=False)

        key = key_of(repr((encoder.fingerprint, bands, openvino.__version__)))
        try:
            folder = cached_folder(f"compiled/{key}", write)
            self._model = self._core.read_model(folder / "model.xml")
        except OSError, RuntimeError:  # the cache only saves time: a full disk need not stop us
            self._model = converted()
        self._compiled = self._core.compile_model(self._model, "CPU", _SETTINGS)

    def run(self, sequences: Sequence[Tokens]) -> Iterator[tuple[list[int], Floats]]:
        """Only sequences of one length share a batch: nothing is spent on padding or on masks.

        OpenVINO's own streams run the batches. Calling it from several Python threads can deadlock.
        """
        lengths = [len(each.ids) for each in sequences]
        assert max(lengths, default=0) <= self._longest, "the conversion is unchecked beyond this"
        # Twice as many requests as streams, so that each stream's next batch is always waiting.
        at_once = 2 * self._compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        running: deque[tuple[list[int], list[Ints], Any]] = deque()
        for places in length_batches(lengths, _BATCH_TOKENS, slack=0):
            if len(running) < at_once:
                request = self._compiled.create_infer_request()
            else:
                done, inputs, request = running.popleft()
                yield done, self._finished(request, inputs)
            inputs = list(pad([sequences[place] for place in places], 0)[:2])
            request.start_async(inputs)
            running.append((places, inputs, request))
        for done, inputs, request in running:
            yield done, self._finished(request, inputs)

    def _finished(self, request: Any, inputs: list[Ints]) -> Floats:
        return without_overflow(
            lambda: _output(request),
            lambda: np.array(self._in_float32(inputs)[0]),
            lambda output: bool(np.isfinite(output).all()),
        )

    @cached_property
    def _in_float32(self) -> Any:
        return self._core.compile_model(self._model, "CPU", _FLOAT32)


def _output(request: Any) -> Floats:
    request.wait()
    return np.array(request.get_output_tensor().data)


def _convert(core: Any, module: Any, encoder: Encoder, longest: int) -> Any:
    """Convert, and check the result against torch from the shortest text to the longest.

    An export records only the branches that its example took. The example is as long as can be,
    because transformers leaves out a sliding window's mask where the text fits in the window.
    """
    import torch

    random = np.random.default_rng(0)

    def example(rows: int, tokens: int) -> tuple[torch.Tensor, torch.Tensor]:
        # Sorted, so that a token's neighbours are unlike the text as a whole, and a window shows.
        ids = np.sort(random.integers(encoder.tokenizer.get_vocab_size(), size=(rows, tokens)))
        return torch.from_numpy(ids), torch.from_numpy(ids % 2)

    shortest = max(1, encoder.template.overhead(1))
    shapes = [(3, shortest), (2, min(17, longest)), (1, longest // 3 | 1), (1, longest)]
    logging.disable(logging.WARNING)  # exporting logs what no user can act on
    try:
        with (
            torch.no_grad(),
            torch.autocast("cpu", enabled=False),  # a network's forward pass may have turned it on
            warnings.catch_warnings(action="ignore"),
        ):
            any_size = [(torch.export.Dim.AUTO, torch.export.Dim.AUTO)] * 2
            # Two rows, because a size of 1 would be taken as fixed.
            exported = torch.export.export(module, example(2, longest), dynamic_shapes=any_size)
            model = openvino.convert_model(exported)
            exact = core.compile_model(model, "CPU", _FLOAT32)
            probes = [example(*shape) for shape in shapes]
            outputs = (exact([each.numpy() for each in probe])[0] for probe in probes)
            agrees = all(
                map(_agree, outputs, (module(*probe).numpy() for probe in probes), strict=True)
            )
    except Exception as error:
        raise NotConvertibleError(type(error).__name__) from error
    finally:
        logging.disable(logging.NOTSET)
    if not agrees:
        raise NotConvertibleError("its results differ from torch's")
    return model


def _agree(got: Floats, wanted: Floats) -> bool:
    """Each vector is judged by its own length, so that one layer's outliers excuse no other."""
    if got.shape != wanted.shape:
        return False
    errors = np.linalg.norm(got - wanted, axis=-1)
    return bool((errors <= _TOLERANCE * np.linalg.norm(wanted, axis=-1)).all())
