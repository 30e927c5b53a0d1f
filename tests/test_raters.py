"""Raters who differ: their severity is recovered, and the model learns from fair ratings."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import ordinate
from ordinate.controls import Controls
from ordinate.dataset.dataset import load_dataset
from ordinate.features.store import FeatureStore
from ordinate.features.toolkit import Toolkit
from ordinate.fitting.units import Unit
from ordinate.members.linear import Linear
from ordinate.settings.requests import Request

SEVERITY = {"Ann": 0.75, "Bob": 0.0, "Cat": -0.75}
FEATURES = [f"x{place}" for place in range(20)]
COLUMNS = {"id": "id", "rater": "who", "targets": "mark"}


def marked(rows=240, twice=0.2, severity=SEVERITY, by_class=False, seed=0):
    """Simulated work with a row for each mark. `by_class` deals the weakest third to Ann."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(rows, len(FEATURES)))
    quality = 3 + 0.6 * features.sum(axis=1) / len(FEATURES) ** 0.5
    first = quality.argsort().argsort() * 3 // rows if by_class else random.integers(3, size=rows)
    again = np.flatnonzero(random.random(rows) < twice)
    item = np.append(np.arange(rows), again)
    who = np.append(first, (first[again] + random.integers(1, 3, len(again))) % 3)
    fair = quality[item] + random.normal(0, 0.25, len(item))
    table = pl.DataFrame(features[item], FEATURES)
    return table.with_columns(
        id=item,
        who=np.array(list(severity))[who],
        quality=quality[item],
        mark=fair - np.array(list(severity.values()))[who],
    )


def severities(table):
    raters = ordinate.evaluate(table, prediction="quality", **COLUMNS)["raters"]
    return {name: each["severity"] for name, each in raters.items()}


def learned_from(table, **inputs):
    """The dataset, and the training set of the fold without every fifth item."""
    request = Request.of(fold="fold", **(inputs or {"feature": FEATURES}), **COLUMNS)
    dataset = load_dataset(table.with_columns(fold=pl.col("id") % 5), None, request)
    store = FeatureStore(dataset.inputs, dataset.targets, Toolkit({}))
    return dataset, Unit(None, 0).training_set(dataset, store, Controls(0))


@pytest.mark.parametrize(("twice", "by_class"), [(0.2, False), (0.2, True), (1, True)])
def test_severities_are_recovered(twice, by_class):
    table = marked(twice=twice, by_class=by_class)
    assert severities(table) == pytest.approx(SEVERITY, abs=0.12)


def test_whoever_got_the_weakest_class_is_not_called_harsh():
    alike = dict.fromkeys(SEVERITY, 0.0)
    assert severities(marked(severity=alike, by_class=True)) == pytest.approx(alike, abs=0.08)
    apart = marked(severity=alike, by_class=True, twice=0)
    assert severities(apart) == dict.fromkeys(alike)
    dataset, examples = learned_from(apart)
    assert np.array_equal(examples.targets, dataset.ratings.mean[examples.rows])


def test_a_gap_between_piles_stays_where_a_feature_explains_it_and_the_text_does_not():
    random = np.random.default_rng(0)
    wording, is_strong = random.integers(3, size=150), np.arange(150) % 2
    judge = 2 * is_strong + random.normal(0, 0.5, 150)
    table = pl.DataFrame({"id": range(150), "who": is_strong, "judge": judge}).with_columns(
        text=np.array(["awful", "plain", "great"])[wording],
        mark=wording + judge + random.normal(0, 0.3, 150),
    )
    table = table.with_columns(pl.format("{} {}", "text", pl.Series(random.permutation(150))))
    dataset, examples = learned_from(table, text="text", feature="judge")
    assert np.array_equal(examples.targets, dataset.ratings.mean[examples.rows])


@pytest.mark.parametrize("twice", [0, 0.2])
def test_review_lists_slips_before_the_marks_of_harsh_and_lenient_raters(quick_fit, twice):
    table = marked(twice=twice)
    slips = table.filter(pl.col("id").is_unique(), who="Bob")["id"][:5].to_list()
    table = table.with_columns(pl.col("mark") + pl.col("id").is_in(slips))
    run = quick_fit(table, feature=FEATURES, metric="rmse", **COLUMNS)
    assert len(set(pl.read_csv(run.path / "review.csv")["id"][:10]) & set(slips)) >= 4


def test_small_corrections_stay_small_among_the_ranks_of_tied_ratings(monkeypatch):
    dataset, examples = learned_from(marked())
    given = np.where(examples.rows % 5 == 1, 4.0, 2.0)[:, None]
    nudges = np.random.default_rng(0).normal(0, 0.01, given.shape)
    monkeypatch.setattr(Linear, "train_scaled", lambda _, store, each: {"ranks": each.targets})
    store = FeatureStore(dataset.inputs, dataset.targets, Toolkit({}))
    corrected = replace(examples, targets=given + nudges, given=given)
    ranks = Linear(kind="linear", rank_targets=True).train(store, corrected, dataset.scales)[
        "ranks"
    ]
    assert 0 < np.ptp(ranks[given == 2]) < 0.05


def test_severity_is_told_only_from_shared_rows_that_have_weight_and_within_teams():
    assert severities(marked(twice=0)) == dict.fromkeys(SEVERITY)
    table = marked(twice=1).with_columns(w=1)
    others = table.with_columns(pl.col("id") + 1000, pl.col("who") + "e")
    junk = table.with_columns(pl.col("id") + 2000, pl.col("mark") * (pl.col("who") != "Bob"), w=0)
    table = pl.concat([table, others, junk])
    raters = ordinate.evaluate(table, prediction="quality", weight="w", **COLUMNS)["raters"]
    assert raters["Bob"]["severity"] == pytest.approx(0, abs=0.1)
    assert raters["Ann"]["team"] == raters["Bob"]["team"] != raters["Bobe"]["team"]


def test_one_odd_mark_does_not_make_its_rater_harsh():
    table = marked(severity=dict.fromkeys(SEVERITY, 0.0), twice=1)
    once = table[:1].with_columns(who=pl.lit("Dan"), mark=pl.col("mark") - 0.6)
    assert abs(severities(pl.concat([table, once]))["Dan"]) < 0.15


@pytest.mark.parametrize("twice", [0, 0.2])
def test_a_fold_learns_from_fair_marks_and_nothing_of_its_held_out_rows(twice):
    table = marked(twice=twice)
    dataset, examples = learned_from(table)
    quality = table["quality"].to_numpy()[examples.rows]
    assert np.std(dataset.ratings.mean[examples.rows, 0] - quality) > 0.55
    assert np.std(examples.targets[:, 0] - quality) < 0.3
    anns_held_out = (pl.col("id") % 5 == 0) & (pl.col("who") == "Ann") & (pl.col("mark") > 2)
    _, again = learned_from(table.with_columns(pl.col("mark") - 0.3 * anns_held_out))
    assert np.array_equal(again.targets, examples.targets)


def test_a_fit_reports_its_raters_and_scores_against_the_marks_that_were_given(quick_fit):
    table = marked(120)
    run = quick_fit(table, feature=FEATURES, metric="rmse", **COLUMNS)
    given = table.group_by("id").agg(pl.col("mark").mean()).sort("id")["mark"].to_numpy()
    errors = run.oof["mark"].to_numpy() - given
    assert run.metrics["score"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    ann = run.metrics["raters"]["Ann"]
    own = table.filter(who="Ann")
    assert ann["count"] == len(own)
    assert ann["shared"] == (table["id"].is_duplicated() & (table["who"] == "Ann")).sum()
    above = run.oof["mark_raw"].gather(own["id"]) - own["mark"]
    assert ann["model_difference"] == pytest.approx(above.mean())
    assert 'rater "Ann" gives 1.' in str(run)
    assert "<td>Ann</td>" in (run.path / "report.html").read_text()
    worst = pl.read_csv(run.path / "review.csv").row(0, named=True)
    marks = table.filter(id=worst["id"]).sort("who").select("who", "mark").rows()
    assert worst["raters"] == "; ".join(f"{who}: {mark:.4g}" for who, mark in marks)


def test_agreement_is_qwk_with_the_other_raters():
    from sklearn.metrics import cohen_kappa_score

    random = np.random.default_rng(0)
    first = random.integers(1, 6, 80)
    second = (first + random.integers(-1, 2, 80)).clip(1, 5)
    judge = (first + random.integers(-2, 3, 80)).clip(1, 5)
    table = pl.DataFrame({"a": first, "b": second, "judge": judge})
    rater = ordinate.evaluate(table, targets="mark=a,b", prediction="judge")["raters"]["a"]
    assert rater["agreement"] == pytest.approx(
        cohen_kappa_score(first, second, weights="quadratic")
    )
    with_judge = cohen_kappa_score(first, judge, weights="quadratic")
    assert rater["model_agreement"] == pytest.approx(with_judge)


def test_a_column_for_each_rater_or_names_in_any_case_give_the_same_severities():
    table = marked()
    wide = table.pivot("who", index=["id", "quality"], values="mark")
    raters = ordinate.evaluate(wide, targets="mark=Ann,Bob,Cat", prediction="quality")["raters"]
    assert {name: each["severity"] for name, each in raters.items()} == pytest.approx(
        severities(table)
    )
    shouted = pl.when(pl.row_index() % 3 == 0).then(pl.col("who").str.to_lowercase())
    mixed = table.with_columns(who=shouted.otherwise("who"))
    assert severities(mixed) == pytest.approx(severities(table))
