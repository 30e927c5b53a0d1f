"""A blank text gets no rating, unless people rated such texts in the fit."""

from dataclasses import replace

import numpy as np

from ordinate.arrays import Mask
from ordinate.calibration.calibration import Calibrations
from ordinate.inputs.inputs import Inputs
from ordinate.ratings.ratings import Ratings


def knowing_blanks(calibrations: Calibrations, inputs: Inputs, ratings: Ratings) -> Calibrations:
    """The calibrations, each told whether its task has a blank text with a rating."""
    rated = ~np.isnan(ratings.mean) & (inputs.blank() & (ratings.weight > 0))[:, None]
    return [
        [
            replace(each, knows_blanks=bool(known))
            for each, known in zip(of_task, rated[rows].sum(axis=0), strict=True)
        ]
        for of_task, rows in zip(calibrations, ratings.rows_by_task, strict=True)
    ]


def without_basis(calibrations: Calibrations, inputs: Inputs) -> Mask:
    """[rows, targets]"""
    unknown = np.array([[c.is_rated and not c.knows_blanks for c in task] for task in calibrations])
    baseless: Mask = inputs.blank()[:, None] & unknown[inputs.task]
    return baseless
