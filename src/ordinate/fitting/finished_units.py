"""Finished units on disk, so that an interrupted fit resumes."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file

from ordinate.arrays import Floats, Tensors, part
from ordinate.dataset.dataset import Dataset
from ordinate.features.store import FeatureStore
from ordinate.fitting.units import Outcome, Unit
from ordinate.storage.files import seal, write_tensors


@dataclass(frozen=True)
class FinishedUnits:
    folder: Path
    describe: Callable[[Unit], object]
    """Gives all that a unit's outcome depends on. Its file is named by a hash of that."""
    _cut_short: set[Unit] = field(default_factory=set)
    """Units that the deadline stopped. They serve this fit, and a later one trains them again."""

    def __contains__(self, unit: Unit) -> bool:
        return self._file(unit).exists()

    def checkpoint(self, unit: Unit) -> Path:
        return self._file(unit).with_suffix(".checkpoint")

    def keep(self, unit: Unit, outcome: Outcome) -> None:
        checkpoint = self.checkpoint(unit)
        if outcome.is_late:
            self._cut_short.add(unit)
        write_tensors(self._file(unit), outcome.arrays)
        seal(self._file(unit))
        checkpoint.unlink(missing_ok=True)

    def read(self, unit: Unit, name: str) -> Floats:
        with safe_open(self._file(unit), "numpy") as arrays:
            return arrays.get_tensor(name)

    def state(self, unit: Unit) -> Tensors:
        return part("state", load_file(self._file(unit)))

    def _file(self, unit: Unit) -> Path:
        return work_file(self.folder, self.describe(unit), unit in self._cut_short)


def work_file(folder: Path, *inputs: object) -> Path:
    """The file for a result, named for all that it depends on, this code included."""
    digest = hashlib.sha256(repr((inputs, code_digest())).encode()).hexdigest()
    return folder / f"{digest[:24]}.safetensors"


@cache
def code_digest() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def data_digest(dataset: Dataset, store: FeatureStore, *more: Floats) -> str:
    """A hash of the rows, their ratings and their folds, the code tagger, and `more`."""
    inputs = store.inputs
    ratings = dataset.ratings
    described = inputs.schema, dataset.targets, dataset.metric, dataset.scales
    digest = hashlib.sha256(repr(described).encode())
    arrays: list[NDArray[Any]] = [ratings.mean, ratings.weight]
    arrays += [dataset.group, dataset.fold, dataset.split.training]
    arrays += [inputs.numbers, inputs.categories, inputs.task, *more]
    for target in ratings.targets:
        arrays += [target.items, target.ratings, target.raters.places] if target.raters else []
    if histories := inputs.histories:
        arrays += [*histories.events.arrays(), histories.start, histories.stop, histories.moment]
        arrays += [] if histories.began is None else [histories.began]
    if tagger := store.toolkit.tagger:
        digest.update(repr(tagger[0]).encode() + tagger[1]["head.weight"].tobytes())
    for array in arrays:
        digest.update(array.tobytes())
    for text in chain.from_iterable(inputs.texts):
        digest.update(text.encode() + b"\xff")
    return digest.hexdigest()
