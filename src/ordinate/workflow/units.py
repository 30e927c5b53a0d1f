"""The unit of work: one member trained without one fold. Finished units are kept on disk."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from threadpoolctl import threadpool_limits

from ordinate.arrays import Tensors
from ordinate.members.featuriser import Featuriser
from ordinate.members.member import Member
from ordinate.progress import log, progress
from ordinate.store.model_folder import write_tensors
from ordinate.workflow.study import Study

_ROWS_IN_FLIGHT = 100_000
_MOST_THREADS = 4


@dataclass(frozen=True)
class Unit:
    member: Member
    fold: int | None
    """The fold that is held out and scored; None for the model that ships, trained on all rows."""


@dataclass(frozen=True)
class Workshop:
    study: Study
    featuriser: Featuriser
    seed: int
    folder: Path

    def run(self, units: Sequence[Unit]) -> None:
        """Do those of the units that are not done yet."""
        pending = [unit for unit in units if not self._file(unit).exists()]
        if len(pending) < len(units):
            log.info(
                f"Resuming: {len(units) - len(pending)} of {len(units)} models are already trained."
            )
        for member in dict.fromkeys(unit.member for unit in pending):
            member.learner.prepare(self.featuriser)
        # Much of a head's work uses only one core, so run heads side by side.
        cores = (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
        threads = max(1, min(cores, _MOST_THREADS, _ROWS_IN_FLIGHT // len(self.study.fold)))
        with (
            progress("Training", len(pending)) as advance,
            threadpool_limits(cores // threads, "blas"),
            ThreadPoolExecutor(threads) as pool,
        ):
            # Fold by fold, so that the time left is judged on every kind of member.
            for _ in pool.map(self._do, sorted(pending, key=lambda unit: str(unit.fold))):
                advance(1)

    def result(self, unit: Unit) -> Tensors:
        return load_file(self._file(unit))

    def _do(self, unit: Unit) -> None:
        study, held = self.study, self.study.fold == unit.fold
        rows = np.flatnonzero(~held)
        state = unit.member.train(self.featuriser, study.ratings, rows, study.group, self.seed)
        if unit.fold is not None:
            state = {"scores": unit.member.predict(self.featuriser, np.flatnonzero(held), state)}
        write_tensors(self._file(unit), state | {"cut": self.featuriser.cut})

    def _file(self, unit: Unit) -> Path:
        encoder = self.featuriser.encoders.get(getattr(unit.member.settings, "encoder", None) or "")
        contents = encoder and encoder.encoder.fingerprint
        key = repr((unit, self.seed, contents, self._data_digest, _code_digest()))
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.safetensors"

    @cached_property
    def _data_digest(self) -> str:
        study, inputs = self.study, self.featuriser.inputs
        digest = hashlib.sha256(repr([target.scales for target in study.ratings.targets]).encode())
        for array in (
            *(study.ratings.mean, study.ratings.weight, study.group, study.fold),
            *(inputs.numbers, inputs.categories, inputs.task),
        ):
            digest.update(array.tobytes())
        for texts in inputs.texts:
            for text in texts:
                digest.update(text.encode() + b"\xff")
        return digest.hexdigest()


@cache
def _code_digest() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
