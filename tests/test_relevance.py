"""More input never hurts: useless features are scaled away, and good ones have members too."""

import numpy as np
import polars as pl
import pytest

from ordinate.features.tabular import learn_relevance

ROWS = 200


def chances(signal, seed=0):
    """Of twelve numbers, and then of two columns of eight categories."""
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(ROWS, 12))
    numbers[:, 3] = numbers[:, 2] + random.normal(0, 0.3, ROWS)
    categories = random.integers(8, size=(ROWS, 2))
    marks = signal(numbers.T, categories.T) + random.normal(0, 0.6, ROWS)
    found = learn_relevance(numbers, categories, marks[:, None], np.ones((ROWS, 1)))
    return np.append(found[:12], found[[24, -1]])


@pytest.mark.parametrize(
    ("signal", "relevant"),
    [
        (lambda x, _: x[0], [0]),
        (lambda x, _: 5 * x[0] + 0.3 * x[1], [0, 1]),
        (lambda x, _: x[0] ** 2 + np.abs(x[1]), [0, 1]),
        (lambda x, _: x[0] * x[1], [0, 1]),
        (lambda x, _: x[2] + 3 * (x[2] - x[3]), [2, 3]),
        (lambda x, _: 3 * (x[2] - x[3]), [2, 3]),
        (lambda _, kinds: kinds[0] % 2, [12]),
        (lambda x, _: x.sum(axis=0), range(12)),
    ],
)
def test_features_are_found_however_they_act_and_the_rest_are_scaled_down(signal, relevant):
    found = np.mean([chances(signal, seed) for seed in range(5)], axis=0)
    assert found[list(relevant)].min() > 0.9
    assert np.delete(found, relevant).mean() < 0.15


def test_a_gap_can_matter_where_the_number_does_not_and_unrated_rows_say_nothing():
    random = np.random.default_rng(0)
    numbers = random.normal(size=(ROWS, 2))
    numbers[::3, 0] = np.nan
    rated = np.arange(ROWS) % 2 == 0
    marks = np.where(rated, np.isnan(numbers[:, 0]), 9 * numbers[:, 1]) + random.normal(
        0, 0.3, ROWS
    )
    found = learn_relevance(numbers, np.empty((ROWS, 0), int), marks[:, None], 1.0 * rated[:, None])
    assert (found > 0.5).tolist() == [False, False, True, False]


def test_a_large_table_keeps_a_column_that_alternates_and_one_that_is_rare():
    rows = np.arange(10_000)
    numbers = np.column_stack([rows % 2, rows == 7]).astype(float)
    marks = numbers.sum(axis=1) + np.random.default_rng(0).normal(size=len(rows))
    none = np.empty((len(rows), 0), int)
    found = learn_relevance(numbers, none, marks[:, None], np.ones((len(rows), 1)))
    assert found[0] > 0.99
    assert found[1] >= 0.5


def test_a_useless_text_and_ten_useless_features_leave_a_good_feature_its_score(fit, simulate):
    random = np.random.default_rng(0)
    features = pl.DataFrame(random.normal(size=(400, 11)))
    marks = features["column_0"] + random.normal(0, 0.7, 400)
    table = features.with_columns(simulate(400)["answer"], quality=marks)
    run = fit(table[:100], feature=features.columns)
    estimates = run.predict(table[100:], flags=False)["quality_raw"]
    best = np.corrcoef(features["column_0"][100:], marks[100:])[0, 1]
    assert np.corrcoef(estimates, marks[100:])[0, 1] > best - 0.03
    names = [member["name"] for member in run.metrics["members"]]
    assert names[-2:] == ["linear on features, ranks", "kernel on features, ranks"]
    again = fit(table[:100], feature=features.columns, recipe=run.path / "recipe.toml")
    assert again.oof.equals(run.oof)
