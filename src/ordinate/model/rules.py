"""Rules that rate a rare target by the value of one column, in place of the model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ordinate.calibration.calibration import Predictions
from ordinate.outputs.columns import Rated
from ordinate.settings.sections import Rule
from ordinate.tables.categories import category_code, category_codes
from ordinate.tables.table import Table


def apply_rules(rules: Sequence[Rule], table: Table, by_the_model: Rated) -> Predictions:
    """Replace ratings. The estimates of the mean rating stay the model's."""
    task = by_the_model.task
    rated = by_the_model.predictions.rated.copy()
    for rule in rules:
        target = by_the_model.targets.index(rule.target)
        holds = np.isin(category_codes(table, rule.column), [category_code(v) for v in rule.values])
        for place in np.unique(task).tolist():
            decoder = by_the_model.calibrations[place][target].decoder
            given = np.where(holds[task == place], rule.then, rule.otherwise)
            given = given.clip(decoder.scale.low, decoder.scale.high)
            rated[task == place, target] = decoder.scale.snap(given) if decoder.snaps else given
    return replace(by_the_model.predictions, rated=rated)
