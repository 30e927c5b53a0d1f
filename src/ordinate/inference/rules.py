"""Rules that rate a rare target by the value of one column, in place of the model."""

from collections.abc import Sequence

import numpy as np

from ordinate.arrays import Ints
from ordinate.decoders.calibration import Calibrations, Predictions
from ordinate.recipe import Rule
from ordinate.tables.inputs import category_code, category_codes
from ordinate.tables.table import Table


def apply_rules(
    rules: Sequence[Rule],
    targets: Sequence[str],
    calibrations: Calibrations,
    table: Table,
    task: Ints,
    predictions: Predictions,
) -> Predictions:
    """Replace ratings. The estimates of the mean rating stay the model's."""
    rated = predictions.rated.copy()
    for rule in rules:
        target = targets.index(rule.target)
        holds = np.isin(category_codes(table, rule.column), [category_code(v) for v in rule.values])
        for place in np.unique(task):
            decoder = calibrations[place][target].decoder
            given = np.where(holds[task == place], rule.then, rule.otherwise)
            given = given.clip(decoder.scale.low, decoder.scale.high)
            rated[task == place, target] = decoder.scale.snap(given) if decoder.snaps else given
    return Predictions(predictions.raw, rated)
