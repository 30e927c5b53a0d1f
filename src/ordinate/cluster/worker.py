"""What runs on a cluster's workers. Each keeps its model or features from one task to the next."""

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ordinate.arrays import Floats, Tensors
from ordinate.cluster.parcel import Parcel
from ordinate.encoders.folder import Encoder
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.summaries import Query
from ordinate.features.encodings import Encoded, Encoding
from ordinate.features.store import FeatureStore
from ordinate.features.toolkit import Toolkit
from ordinate.fitting.units import Assignment, Outcome
from ordinate.inputs.inputs import Inputs
from ordinate.model.folder import load_model
from ordinate.model.runtime import RatedBatch, Runtime
from ordinate.progress import quiet
from ordinate.settings.sections import Output
from ordinate.settings.training import Device, Tagger
from ordinate.tables.table import Table

_kept: dict[str, tuple[Hashable, Any]] = {}


@dataclass(frozen=True)
class Materials:
    """All that a worker needs to compute a fit's features as the driver does."""

    key: str
    inputs: Inputs
    targets: Sequence[str]
    encoded: dict[Encoding, Encoded]
    tagger: tuple[Tagger, Tensors] | None
    encoders: list[str]
    """The names of the parcels that come with it."""
    device: Device


def rate(
    table: Table, inputs: Inputs, output: Output, device: Device, parcel: Parcel
) -> RatedBatch:
    key = parcel.fingerprint, device
    runtime = _last("runtime", key, lambda: Runtime(load_model(parcel.unpacked()), device))
    with quiet():
        return runtime.rate(table, inputs, output)


def encode(queries: Sequence[Query], device: Device, parcel: Parcel) -> list[tuple[int, Floats]]:
    running = _last("encoder", (parcel.fingerprint, device), lambda: _running(parcel, device))
    return list(running.answers(queries))


def train(task: Assignment, seconds: float, materials: Materials, *parcels: Parcel) -> Outcome:
    """The deadline comes as the `seconds` that are left, since machines' clocks differ."""

    def new_store() -> FeatureStore:
        running = (_running(each, materials.device) for each in parcels)
        encoders = dict(zip(materials.encoders, running, strict=True))
        toolkit = Toolkit(encoders, materials.device, materials.tagger)
        store = FeatureStore(materials.inputs, materials.targets, toolkit)
        store.encodings.known |= materials.encoded
        return store

    examples = task.examples
    controls = replace(examples.controls, checkpoint=None, deadline=time.monotonic() + seconds)
    task = replace(task, examples=replace(examples, controls=controls))
    with quiet():
        return task.perform(_last("store", materials.key, new_store))


def _running(parcel: Parcel, device: Device) -> FrozenEncoder:
    return FrozenEncoder(Encoder.holding(parcel.unpacked(), parcel.files), device)


def _last[T](kind: str, key: Hashable, make: Callable[[], T]) -> T:
    if kind not in _kept or _kept[kind][0] != key:
        _kept[kind] = key, make()
    return _kept[kind][1]
