"""Figures, their intervals, and `evaluate`."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score

import ordinate
from ordinate.metrics.agreement import agreement


def evaluate(truth, predicted, **options):
    more = {name: options[name] for name in ("task", "group", "weight") if name in options}
    table = pl.DataFrame({"y": truth, "p": predicted, **more})
    return ordinate.evaluate(
        table, targets="y", prediction="p", **options | {name: name for name in more}
    )


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(1, 3)), min_size=3))
def test_weighted_figures_equal_the_reference_ones_on_repeated_rows(rows):
    truth, predicted, weights = np.array(rows, float).T
    assume(np.ptp(truth) and np.ptp(predicted))
    y, p = (np.repeat(each, weights.astype(int)) for each in (truth, predicted))
    kappa = cohen_kappa_score(y, p, labels=range(5), weights="quadratic")
    for name, expected in (
        ("qwk", kappa),
        ("spearman", spearmanr(y, p)[0]),
        ("rmse", np.sqrt(np.mean((y - p) ** 2))),
    ):
        assert agreement(name, truth, predicted, weights) == pytest.approx(expected, abs=1e-6)


def test_a_level_that_nobody_used_keeps_its_place():
    assert evaluate([1, 2, 2, 4, 5, 5], [1, 2, 4, 2, 5, 4])["score"] == pytest.approx(
        0.6667, abs=1e-4
    )


def test_one_level_only_is_null_with_a_reason():
    same = evaluate([3, 3, 3], [3, 3, 3])
    assert (same["score"], same["reason"]) == (None, "every rating is the same")
    assert evaluate([3, 3, 3], [3, 3, 4])["score"] == 0


def test_a_missing_rating_is_left_out():
    found = evaluate([1, 1, 2, None, 3, 3], [0.2, 0.4, 0.3, 0.1, 0.9, 0.8], metric="spearman")
    assert (found["score"], found["targets"]["y"]["n"]) == (pytest.approx(0.7906, abs=1e-4), 5)


def test_close_scores_keep_their_order():
    assert evaluate([1, 2, 3], [4.001, 4.005, 4.010], metric="spearman")["score"] == pytest.approx(
        1
    )


def test_tasks_are_scored_apart_and_constant_predictions_count_as_zero():
    found = evaluate([0, 1, 2, 3], [0, 1, 2, 2], task=list("aabb"), metric="spearman")
    assert found["score"] == pytest.approx(0.5)
    assert found["targets"]["y"]["tasks"]["b"]["reason"] == "every prediction is the same"


def test_intervals_cover_the_truth_where_rows_come_in_groups():
    random, covered = np.random.default_rng(0), []
    truth = 6 / np.pi * np.arcsin(0.5**0.5 / 2)  # Spearman of normals with Pearson sqrt(1/2)
    for _ in range(120):
        score, noise = np.repeat(random.normal(size=(2, 60)), 5, axis=1)
        low, high = evaluate(score + noise, score, group=np.repeat(np.arange(60), 5))["interval"]
        covered.append(low <= truth <= high)
    assert 0.9 <= np.mean(covered) <= 0.995


def test_rows_are_matched_by_id_and_the_unmatched_are_counted(tmp_path, command):
    (tmp_path / "p.csv").write_text("key,y\n3.0,good\n1,poor\n2,fair\n9,poor\n")
    (tmp_path / "t.csv").write_text("y,key\npoor,1\nfair,2\ngood,3\ngood,4\n")
    code, out, notes = command(
        "evaluate", tmp_path / "p.csv", "--truth", tmp_path / "t.csv", "--target", "y", "--json"
    )
    assert (code, json.loads(out)["score"], json.loads(out)["n"]) == (0, pytest.approx(1), 3)
    assert notes.count("1 rows of") == 2


def test_ratings_are_never_scored_against_themselves():
    with pytest.raises(ordinate.OrdinateError, match='prediction="y=COLUMN"'):
        ordinate.evaluate(pl.DataFrame({"y": [1, 2]}), targets="y")


def test_any_row_of_an_item_may_hold_its_one_prediction():
    table = pl.DataFrame(
        {"id": [1, 1, 2, 2], "who": list("abab"), "y": [1, 1, 2, 2], "p": [None, 1, 2, 2]}
    )
    options = {"targets": "y", "prediction": "p", "id": "id", "rater": "who"}
    assert ordinate.evaluate(table, **options)["n"] == 2
    with pytest.raises(ordinate.OrdinateError, match="differs from another prediction"):
        ordinate.evaluate(table.fill_null(2), **options)


def test_numbers_that_are_not_a_named_scales_are_refused():
    with pytest.raises(ordinate.OrdinateError, match="poor = 0, fair = 1, good = 2"):
        evaluate(["poor", "fair", "good"], [1, 2, 3])


def test_a_low_mark_in_a_small_task_is_no_slip_where_other_tasks_have_its_like():
    marks = [70, 71, 72, 73, 74, 45, *range(40, 96, 5)]
    table = pl.DataFrame({"task": ["a"] * 6 + ["b"] * 12, "mark": marks, "judge": marks})
    options = {"targets": "mark", "prediction": "judge", "task": "task"}
    assert ordinate.evaluate(table, **options)["n"] == 18
    with pytest.raises(ordinate.OrdinateError, match="far from every other rating of its task"):
        ordinate.evaluate(table.with_columns(pl.col("mark").replace(71, 999)), **options)


@pytest.mark.parametrize("metric", ["qwk", "spearman"])
def test_a_tasks_figures_owe_nothing_to_another_tasks_weights(metric):
    marks, judge = np.random.default_rng(0).integers(1, 6, (2, 60))
    one = pl.DataFrame({"mark": marks, "judge": judge})
    table = pl.concat(one.with_columns(task=task, w=w) for task, w in [(1, 1e9), (2, 1e-8)])
    options = {"targets": "mark", "prediction": "judge", "metric": metric}
    both = ordinate.evaluate(table, task="task", weight="w", **options)
    second = both["targets"]["mark"]["tasks"]["2"]
    assert second["score"] == pytest.approx(ordinate.evaluate(one, **options)["score"])
    assert both["raw"] == both["score"]
