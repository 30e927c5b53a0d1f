"""Measuring the ranges that let an encoder run in int8, and checking that it then still works."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from ordinate.arrays import Tensors
from ordinate.encoders.device import wants_int8
from ordinate.encoders.folder import RANGES, WEIGHTS, Encoder
from ordinate.encoders.tokens import Tokens
from ordinate.settings.training import Device
from ordinate.storage.cache import cached_folder, key_of

_PROBE_LENGTHS = 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192
_MOST_ERROR = 0.35
"""In the probes' token vectors, as a share of their spread.

Most encoders have under 0.15. The entailment model has 0.3, which costs its head 0.002 of Spearman.
"""


def with_ranges(encoder: Encoder, device: Device) -> Encoder:
    """The encoder as a new model should run it: in int8, where that suits it and the device."""

    def write(folder: Path) -> None:
        if ranges := _measured(encoder):
            (folder / RANGES).write_bytes(save(ranges))

    floats = Encoder(encoder.folder) if encoder.ranges else encoder
    if not (wants_int8(device) and encoder.architecture and encoder.facts.layers):
        return floats
    made_of = repr((floats.fingerprint, _PROBE_LENGTHS, _MOST_ERROR))
    file = cached_folder(f"ranges/{key_of(made_of)}", write) / RANGES
    return Encoder(encoder.folder, file) if file.exists() else floats


def _measured(encoder: Encoder) -> Tensors | None:
    """None where int8 would be too coarse."""
    from ordinate.encoders.graph import feed
    from ordinate.encoders.int8 import Int8Graph, WatchedGraph

    assert encoder.architecture
    weights = load_file(encoder.folder / WEIGHTS)
    probes = [feed([each]) for each in _probes(encoder, encoder.architecture.vocab_size)]
    watched = WatchedGraph(encoder.architecture, weights)
    top = watched.hidden_states(encoder.facts.layers)[-1]
    session = watched.op.session([top, *watched.ranges.values()])
    exact, *by_module = zip(*(session.run(None, each) for each in probes), strict=True)
    ranges = dict(zip(watched.ranges, (np.max(each, axis=0) for each in by_module), strict=True))
    graph = Int8Graph(encoder.architecture, weights, ranges)
    session = graph.op.session(graph.hidden_states(encoder.facts.layers)[-1:])
    wanted = np.hstack(exact)[0]
    got = np.hstack([session.run(None, each)[0] for each in probes])[0]
    error = np.linalg.norm(got - wanted) / np.linalg.norm(wanted - wanted.mean(axis=0))
    return ranges if error <= _MOST_ERROR else None


def _probes(encoder: Encoder, words: int) -> list[Tokens]:
    """Log-uniform tokens, since common ones come first. They serve as well as real texts."""
    random = np.random.default_rng(0)
    room = encoder.facts.positions - encoder.template.overhead(1)
    draws = (words ** random.random(min(length, room)) for length in _PROBE_LENGTHS)
    return [encoder.template.wrap([each.astype(np.int32)]) for each in draws]
