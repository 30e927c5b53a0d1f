"""The unit of work: one member trained without one fold."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ordinate.arrays import Ints, Tensors
from ordinate.members.featuriser import Featuriser
from ordinate.members.lesson import Lesson, nested
from ordinate.members.member import Member
from ordinate.recipe import Folded
from ordinate.scale import Scale


@dataclass(frozen=True)
class Unit:
    member: Member
    fold: int | None
    """The fold that is held out and scored. With None, the member is trained on all rows."""
    share: float = 1.0
    """Of the training groups. It is less than 1 only for the learning curve."""

    @property
    def ships(self) -> bool:
        """A head is cheap to train once more on all rows. A network ships as its folds' mean."""
        return self.fold is None or isinstance(self.member.settings, Folded)

    @property
    def uses_torch(self) -> bool:
        return self.member.settings.kind in ("mlp", "network", "history")


def units_of(member: Member, folds: int) -> list[Unit]:
    if not isinstance(member.settings, Folded):
        return [Unit(member, fold) for fold in (*range(folds), None)]
    assert isinstance(member.settings.folds, tuple), "the plan names each network's folds"
    return [Unit(member, place - 1) for place in member.settings.folds]


@dataclass(frozen=True)
class Task:
    """A unit with all that it may learn from, so that any machine with the features can do it."""

    member: Member
    lesson: Lesson
    scales: list[tuple[Scale, ...]]
    wanted: dict[str, Ints]
    """The rows to score, by the name of the result."""
    ships: bool

    def perform(self, featuriser: Featuriser) -> Tensors:
        state = self.member.train(featuriser, self.lesson, self.scales)
        scores = {
            name: self.member.predict(featuriser, rows, state)
            for name, rows in self.wanted.items()
            if len(rows)
        }
        return (nested("state", state) if self.ships else {}) | scores | {"cut": featuriser.cut}


def work_file(folder: Path, *inputs: object) -> Path:
    """The file for a result, named for all that it depends on, this code included."""
    digest = hashlib.sha256(repr((inputs, code_digest())).encode()).hexdigest()
    return folder / f"{digest[:24]}.safetensors"


@cache
def code_digest() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
