"""The back end for CPUs: an encoder converted once, cached, and run without torch."""

import logging
import sys
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ordinate.arrays import Floats
from ordinate.encoders.backends import Build
from ordinate.encoders.folder import Encoder, cache_folder
from ordinate.encoders.tokens import Tokens, length_batches, pad
from ordinate.files import atomic, remove

# Importing OpenVINO sends usage statistics, unless this package is missing.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino  # noqa: E402

_BATCH_TOKENS = 512
_SETTINGS = {"PERFORMANCE_HINT": "THROUGHPUT", "CPU_RUNTIME_CACHE_CAPACITY": "400"}
"""Each shape of batch adds kernels to that cache, which by default grows for a gigabyte."""


class NotConvertibleError(Exception):
    """OpenVINO failed to convert a module, or its conversion computes something else."""


class OpenVinoBackend:
    def __init__(self, encoder: Encoder, name: str, build: Build) -> None:
        key = f"{encoder.fingerprint}-{name}-{openvino.__version__.split('-')[0]}"
        folder = cache_folder() / "compiled" / key
        core = openvino.Core()
        try:
            model = core.read_model(folder / "model.xml")
        except RuntimeError:
            model = _convert(core, build(), encoder.facts.positions)
            # The cache only saves time, so a full or read-only one is no reason to stop.
            with suppress(OSError, RuntimeError), atomic(folder) as partial:
                remove(folder)  # one that could not be read
                openvino.save_model(model, partial / "model.xml", compress_to_fp16=False)
        self._compiled = core.compile_model(model, "CPU", _SETTINGS)

    def run(self, sequences: Sequence[Tokens]) -> Iterator[tuple[list[int], Floats]]:
        """Only sequences of one length share a batch: nothing is spent on padding or on masks.

        OpenVINO's own streams run the batches. Calling it from several Python threads can deadlock.
        """
        # Twice as many requests as streams, so that each stream's next batch is always waiting.
        at_once = 2 * self._compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        running: deque[tuple[list[int], Any]] = deque()
        for places in length_batches([len(each.ids) for each in sequences], _BATCH_TOKENS, slack=0):
            if len(running) < at_once:
                request = self._compiled.create_infer_request()
            else:
                done, request = running.popleft()
                yield done, _output(request)
            request.start_async(list(pad([sequences[place] for place in places], 0)[:2]))
            running.append((places, request))
        yield from ((done, _output(request)) for done, request in running)


def _output(request: Any) -> Floats:
    request.wait()
    return np.array(request.get_output_tensor().data)


def _convert(core: Any, module: Any, positions: int) -> Any:
    import torch

    def example(rows: int, tokens: int) -> tuple[torch.Tensor, torch.Tensor]:
        ids = 5 + torch.arange(rows * min(tokens, positions)).reshape(rows, -1) % 7
        return ids, ids % 2

    logging.disable(logging.WARNING)  # tracing touches every attribute, and some of them log
    try:
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            model = openvino.convert_model(
                module, example_input=example(2, 17), input=[[-1, -1]] * 2
            )
            exact = core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
            # Tracing can freeze a length into the graph, so compare on another shape.
            probe = example(1, 150)
            got, wanted = exact([each.numpy() for each in probe])[0], module(*probe).numpy()
    except Exception as error:
        raise NotConvertibleError(type(error).__name__) from error
    finally:
        logging.disable(logging.NOTSET)
    if got.shape != wanted.shape or not np.allclose(got, wanted, atol=2e-3 * np.abs(wanted).max()):
        raise NotConvertibleError("its results differ from torch's")
    return model
