"""A blank text gets no rating, unless people rated such texts in the fit."""

from dataclasses import replace

import numpy as np

from ordinate.arrays import Mask
from ordinate.calibration.calibration import Calibrations
from ordinate.inputs.inputs import Inputs
from ordinate.ratings.ratings import Ratings


def knowing_blanks(calibrations: Calibrations, inputs: Inputs, ratings: Ratings) -> Calibrations:
    """The calibrations, each told whether its task has a blank text with a rating."""
    rated = (
        ~np.isnan(ratings.mean) & (inputs.either(inputs.blank()) & (ratings.weight > 0))[:, None]
    )
    known = [rated[rows].sum(axis=0).astype(bool).tolist() for rows in ratings.rows_by_task]
    return [
        [replace(each, knows_blanks=known[task][target]) for target, each in enumerate(of_task)]
        for task, of_task in enumerate(calibrations)
    ]


def without_basis(calibrations: Calibrations, inputs: Inputs) -> Mask:
    """[rows, targets]; for pairs, of each side."""
    unknown = np.array([[c.is_rated and not c.knows_blanks for c in task] for task in calibrations])
    return inputs.blank()[:, None] & unknown[inputs.task]
