"""What runs on a cluster's workers. Each keeps its model or features from one task to the next."""

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import polars as pl

from ordinate.arrays import Floats, Tensors
from ordinate.cluster.parcel import Parcel
from ordinate.encoders.folder import Encoder
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.tokens import Tokens
from ordinate.inference.engine import Engine
from ordinate.inference.predictor import Predictor
from ordinate.members.code_finder import code_finder
from ordinate.members.featuriser import Featuriser
from ordinate.progress import quiet
from ordinate.recipe import Device, Output, Tagger
from ordinate.store.model_folder import load_model
from ordinate.tables.inputs import Gaps, Inputs
from ordinate.tables.table import Table
from ordinate.workflow.units import Task

_T = TypeVar("_T")
_kept: dict[str, tuple[Hashable, Any]] = {}


@dataclass(frozen=True)
class Materials:
    """All that a worker needs to featurise a fit's rows as the driver does."""

    key: str
    inputs: Inputs
    vectors: dict[Hashable, Any]
    tagger: tuple[Tagger | None, Tensors | None]
    device: Device


def rate(
    parcel: Parcel, device: Device, table: Table, inputs: Inputs, output: Output
) -> tuple[list[pl.Series], Gaps]:
    engine = _last(
        "engine",
        (parcel.fingerprint, device),
        lambda: Engine(load_model(parcel.unpacked()), device),
    )
    with quiet():
        return Predictor(engine).rate(table, inputs, output)


def encode(
    parcel: Parcel, device: Device, sequences: Sequence[Tokens]
) -> list[tuple[list[int], Floats]]:
    running = _last("encoder", (parcel.fingerprint, device), lambda: _running(parcel, device))
    return list(running.backend.run(sequences))


def train(
    task: Task, seconds: float, materials: Materials, names: Sequence[str], *parcels: Parcel
) -> tuple[Tensors, bool]:
    """The unit's result, and whether the deadline cut it short."""

    def featuriser() -> Featuriser:
        encoders = {
            name: _running(each, materials.device)
            for name, each in zip(names, parcels, strict=True)
        }
        made = Featuriser(
            materials.inputs,
            encoders,
            None,
            code_finder(*materials.tagger, encoders),
            materials.device,
        )
        made.known |= materials.vectors
        return made

    job = replace(task.lesson.job, checkpoint=None, deadline=time.monotonic() + seconds)
    with quiet():
        known = _last("featuriser", materials.key, featuriser)
        task.member.learner.prepare(known)
        return replace(task, lesson=replace(task.lesson, job=job)).perform(known), job.is_late


def _running(parcel: Parcel, device: Device) -> FrozenEncoder:
    return FrozenEncoder(Encoder(parcel.unpacked()), device)


def _last(kind: str, key: Hashable, make: Callable[[], _T]) -> _T:
    if kind not in _kept or _kept[kind][0] != key:
        _kept[kind] = key, make()
    kept: _T = _kept[kind][1]
    return kept
