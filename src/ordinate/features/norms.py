"""A history's figures beside those of other rows at the same moment of their course.

Ten clicks are many in a course's first week and few in its last. Set against what is usual then,
a figure means the same at every moment, so one model can learn from them all.
"""

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors, ratio
from ordinate.events.times import SECOND
from ordinate.inputs.inputs import Inputs


def learn_norms(figures: Floats, inputs: Inputs, rows: Ints) -> Tensors:
    """[moments, figures] of means and of spreads, which are NaN where a figure does not vary."""
    means, spreads = np.full((2, len(inputs.schema.moments), figures.shape[1]), np.nan)
    for moment, (mean, spread) in enumerate(zip(means, spreads, strict=True)):
        own = figures[inputs.task[rows] == moment].astype(float)
        counts = np.isfinite(own).sum(axis=0)
        mean[:] = ratio(np.nansum(own, axis=0), counts)
        spread[:] = np.sqrt(ratio(np.nansum((own - mean) ** 2, axis=0), counts))
    return {"means": means, "spreads": np.where(spreads > 1e-6, spreads, np.nan)}


def against_norms(figures: Floats, inputs: Inputs, rows: Ints, norms: Tensors) -> Floats:
    """Between two moments, or where one has none, a norm is read off the line between others."""
    moments = np.array(inputs.schema.moments)
    elapsed, place = np.unique(inputs.histories_of(rows).elapsed / SECOND, return_inverse=True)

    def at_each(values: Floats, otherwise: float) -> Floats:
        lines = np.full((len(elapsed), figures.shape[1]), otherwise, np.float32)
        for line, column in zip(lines.T, values.T, strict=True):
            if (known := ~np.isnan(column)).any():
                line[:] = np.interp(elapsed, moments[known], column[known])
        return lines[place]

    return (figures - at_each(norms["means"], 0)) / at_each(norms["spreads"], 1)
