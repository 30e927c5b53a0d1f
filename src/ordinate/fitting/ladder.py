"""Students of several sizes, and the choice among them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ordinate.arrays import Floats, Mask, ratio
from ordinate.calibration.calibration import Predictions
from ordinate.dataset.dataset import Dataset
from ordinate.encoders.fetch import cut_down, fetch_encoder, located, whole_name
from ordinate.encoders.folder import Encoder
from ordinate.members.linear import Frozen
from ordinate.members.member import Encoded, Member
from ordinate.recipe import load_recipe
from ordinate.scoring.scorer import Means, Scorer

_DEPTHS = 0, 1 / 4, 1 / 2, 1
"""As shares of the encoder's layers. With none, only its tokens' embeddings are left."""
_SMALL_WIDTH = 512

type Scores = tuple[Floats, Floats]
"""A student's and its teacher's, each followed by any resamples."""


class Rung(NamedTuple):
    """One size of student. The smallest has no encoder, and reads only n-grams and counts."""

    name: str = "none"
    encoder: Encoder | None = None

    @classmethod
    def named(cls, name: str, teachers: Mapping[str, Encoder]) -> Self:
        if name.lower() == cls().name:
            return cls()
        return cls(located(name), fetch_encoder(located(name), teachers))

    def members(self) -> list[Member]:
        """Those of `fast`. With no layers, peaks would only repeat the n-grams, and slowly."""
        members = load_recipe("fast").members
        if not self.encoder:
            return [each for each in members if not each.encoder_name]
        if not self.encoder.facts.layers:
            return [m for m in members if not (isinstance(m, Frozen) and "peaks" in m.reads)]
        return list(members)


def rungs(teachers: Mapping[str, Encoder]) -> list[Rung]:
    """From the smallest up, on the teacher's first small encoder or else on that of `fast`."""
    if not teachers:
        return [Rung()]
    name = next((name for name, each in teachers.items() if each.facts.width <= _SMALL_WIDTH), None)
    if name is None:
        default = next(each for each in load_recipe("fast").members if isinstance(each, Encoded))
        english = not re.search("multilingual|xlm", " ".join(teachers).lower())
        name = (default.encoder if english else default.multilingual) or ""
    encoder = fetch_encoder(name, teachers)
    layers = encoder.facts.layers
    fewest = 0 if encoder.architecture else 1  # transformers may not build one of no layers
    fewer = sorted({max(fewest, round(share * layers)) for share in _DEPTHS} - {layers})
    parts = [Rung(f"{whole_name(name)}:{n}", cut_down(encoder, n)) for n in fewer]
    return [Rung(), *parts, Rung(name, encoder)]


@dataclass(frozen=True)
class Standard:
    """A teacher's held-out ratings, against which its students' are judged."""

    dataset: Dataset
    teacher: Floats
    share: float
    """Of the teacher's score, which a student should keep."""

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.dataset.ratings, self.dataset.resampled, self.dataset.metric)

    def scores(self, student: Floats, among: Mask | None = None) -> Scores:
        """On the rows that both rated."""
        return self._scores(self.scorer.without_resamples, student, among)

    def resampled(self, student: Floats) -> Scores:
        return self._scores(self.scorer.tally, student, None)

    def kept(self, ours: Floats, theirs: Floats) -> Floats:
        return ratio(theirs, ours) if self.dataset.metric == "rmse" else ratio(ours, theirs)

    def is_met(self, ours: Floats, theirs: Floats) -> Mask:
        """Unlike `kept`, this has a meaning where the teacher's score is 0 or less."""
        if self.dataset.metric == "rmse":
            return self.share * ours <= theirs
        return ours >= self.share * theirs

    def choice(self, students: Sequence[Predictions], among: Mask | None = None) -> int:
        """The first that keeps the share, or else the best."""
        ours, theirs = np.array([self.scores(each.rated, among) for each in students])[..., 0].T
        if (keeps := self.is_met(ours, theirs)).any():
            return int(np.argmax(keeps))
        merit = -ours if self.dataset.metric == "rmse" else ours
        return int(np.argmax(np.nan_to_num(merit, nan=-np.inf)))

    def choices_by_fold(self, students: Sequence[Predictions]) -> list[int]:
        """Each made without that fold, so that a student's luck does not count as its score."""
        return [self.choice(students, among) for among in self.dataset.split.training]

    def _scores(
        self, tally: Callable[[Floats], Means], student: Floats, among: Mask | None
    ) -> Scores:
        both = ~np.isnan(self.teacher + student)
        if among is not None:
            both &= among[:, None]
        ours, theirs = (tally(np.where(both, each, np.nan)) for each in (student, self.teacher))
        return ours.figure(self.dataset.metric), theirs.figure(self.dataset.metric)
