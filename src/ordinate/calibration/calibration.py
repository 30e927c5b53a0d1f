"""The last step of a model: members' scores to an estimate, and the estimate to a rating."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ordinate.arrays import Floats, Ints, Mask
from ordinate.calibration.blend import Blend
from ordinate.calibration.decoder import Decoder


@dataclass(frozen=True)
class Calibration:
    """For one target on one task."""

    blend: Blend
    decoder: Decoder
    is_rated: bool = True
    """False where nobody rated this target on this task. It then gives no ratings."""
    knows_blanks: bool = False
    """Whether people rated any blank text here."""
    is_logistic: bool = False
    """For pairs, whose blend gives the log-odds that the first text wins."""

    def __repr__(self) -> str:
        return f"<Calibration: rates {self.decoder.scale}>"

    def raw(self, scores: Floats) -> Floats:
        blended = self.blend(scores)
        raw = (
            (1 + np.tanh(blended / 2)) / 2
            if self.is_logistic
            else self.decoder.scale.squeeze(blended)
        )
        return np.where(self.is_rated, raw, np.nan)

    def __call__(self, scores: Floats | Sequence[float]) -> Floats:
        """Ratings for scores: [rows, members], or any shape where there is one member."""
        scores = np.asarray(scores, float)
        members = len(self.blend.weights)
        shape = scores.shape if members == 1 else scores.shape[:-1]
        return self.decoder(self.raw(scores.reshape(-1, members))).reshape(shape)


Calibrations = Sequence[Sequence[Calibration]]
"""[tasks][targets]"""


@dataclass(frozen=True)
class Predictions:
    raw: Floats
    """[rows, targets]: estimates of the mean rating."""
    rated: Floats
    scores: Floats | None = None
    """For pairs, each text's own: [rows, sides, targets]."""

    def take(self, rows: Mask | slice) -> Predictions:
        return Predictions(self.raw[rows], self.rated[rows])

    def without(self, cells: Mask) -> Predictions:
        raw, rated = (np.where(cells, np.nan, each) for each in (self.raw, self.rated))
        return Predictions(raw, rated, self.scores)


def text_scores(calibrations: Calibrations, scores: Floats, task: Ints) -> Floats:
    """[rows, targets]: for sides of pairs, from their members' scores."""
    weights = [
        [np.where(c.is_rated, c.blend.weights, np.nan) for c in each] for each in calibrations
    ]
    return np.einsum("rtm,rtm->rt", scores, np.array(weights)[task])


def calibrate(calibrations: Calibrations, scores: Floats, task: Ints) -> Predictions:
    """Rate rows from their scores, [rows, targets, members]."""
    raw, rated = np.empty((2, *scores.shape[:2]))
    for place in np.unique(task).tolist():
        rows = np.flatnonzero(task == place)
        for target, calibration in enumerate(calibrations[place]):
            raw[rows, target] = calibration.raw(scores[rows, target])
            rated[rows, target] = calibration.decoder(raw[rows, target])
    return Predictions(raw, rated)
