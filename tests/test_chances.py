"""A chance for each level, and the figures of a cut."""

import numpy as np
import polars as pl
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_score, recall_score, roc_auc_score

import ordinate
from ordinate import OrdinateError
from ordinate.calibration.probabilities import Chances
from ordinate.metrics.chances import calibration_error, log_loss
from ordinate.ratings.cuts import Cut
from ordinate.scale import Scale

LEVELS = ["poor", "fair", "good"]


def marked(rows, seed=0):
    random = np.random.default_rng(seed)
    skill = random.normal(size=rows)
    mark = np.digitize(skill + random.normal(0, 0.8, rows), [-0.4, 1])
    columns = {"skill": skill, "mark": np.array(LEVELS)[mark], "fine": skill**3}
    return pl.DataFrame(columns).with_row_index("id")


@pytest.fixture(scope="module")
def model(quick_fit):
    return quick_fit(marked(600), feature="skill", cut="fair", folds=3)


def test_chances_come_true_and_agree_with_the_estimate_and_the_interval(model):
    new = marked(4000, seed=1)
    rated = model.predict(new, probabilities=True, interval=0.8)
    chances = rated.select(f"mark_p_{each}" for each in LEVELS).to_numpy()
    level = new["mark"].cast(pl.Enum(LEVELS)).to_physical().to_numpy()
    assert np.allclose(chances.sum(axis=1), 1)
    assert rated["mark_p_below_fair"].equals(rated["mark_p_poor"])
    assert calibration_error(chances, level, np.ones(len(new)))[0] < 0.04
    assert np.abs(chances @ [0, 1, 2] - rated["mark_raw"].to_numpy()).mean() < 0.06
    low, high = (rated[f"mark_{e}"].cast(pl.Enum(LEVELS)).to_physical() for e in ("low", "high"))
    inside = (low.to_numpy()[:, None] <= [0, 1, 2]) & (high.to_numpy()[:, None] >= [0, 1, 2])
    assert (chances * inside).sum(axis=1).mean() == pytest.approx(0.8, abs=0.05)
    reported = model.metrics["targets"]["mark"]["calibration"]
    sides = np.column_stack([chances[:, 0], 1 - chances[:, 0]]), level.clip(max=1), np.ones(4000)
    assert reported["log_loss"] == pytest.approx(log_loss(*sides), abs=0.06)
    assert "Whether its chances come true" in (model.path / "report.html").read_text()


@pytest.mark.parametrize(("decimals", "slip"), [(0, 1), (1, 3), (4, 1)])
def test_fine_marks_get_the_chance_of_falling_below_the_pass(quick_fit, decimals, slip):
    def scored(rows, seed):
        skill, luck = np.random.default_rng(seed).normal(size=(2, rows))
        mark = (500 + 100 * skill + 60 * luck).round(decimals)
        mark[abs(mark - 460) < 10] = 450 - 1e-13
        mark[0] *= slip
        return pl.DataFrame({"skill": skill, "mark": mark})

    run = quick_fit(scored(600, 0), feature="skill", cut="450%", folds=3)
    new = scored(2000, 1)
    rated = run.predict(new, probabilities=True)
    assert [name for name in rated.columns if "_p_" in name] == ["mark_p_below_450"]
    true = scipy.stats.norm.cdf(450, 500 + 100 * new["skill"], 60)
    assert np.abs(rated["mark_p_below_450"].to_numpy() - true).mean() < 0.03
    reported = run.metrics["targets"]["mark"]["calibration"]
    assert reported["log_loss"] < 0.7 * reported["baseline_log_loss"]
    assert (reported["of"], sum(each["n"] for each in reported["bands"])) == ("below 450", 600)
    with pytest.raises(OrdinateError, match="from 0 to 1"):
        ordinate.predict(run, new, probabilities=True, where="mark_p_below_450>=50", out="-")


def test_a_cut_keeps_its_own_number_and_two_are_refused():
    scale = Scale.of_levels([0.0002, 0.0004, 41, 46.7])
    assert Cut.named("45", scale)[:2] == ("45", pytest.approx(43.85))
    assert Cut.named("0.0004", scale).level == "0.0004"
    assert Cut.named("40,45", scale) is None


def test_the_chances_of_a_known_model_are_found():
    random = np.random.default_rng(0)
    scale = Scale.of_levels([1, 2, 3, 4, 5])
    logits = np.outer(random.normal(size=5000), [0, 0.5, 2, 3, 3.5]) + np.array([0, 1, -1, 0.5, -2])
    true = scipy.special.softmax(logits, axis=1)
    ratings = 1.0 + (true.cumsum(axis=1) < random.random((5000, 1))).sum(axis=1)
    raw = true @ scale.levels
    assert np.abs(Chances.fit(raw, ratings, np.ones(5000), scale)(raw, scale) - true).mean() < 0.015


@given(st.integers(0, 10**6), st.integers(0, 60), st.integers(1, 12), st.sampled_from([0, 0.1, 9]))
def test_a_higher_estimate_never_makes_a_low_rating_likelier(seed, rows, levels, spread):
    random = np.random.default_rng(seed)
    scale = Scale.of_levels(np.arange(levels) * 10.0 ** random.integers(-2, 5))
    ratings = random.choice(scale.levels, rows)
    raw = scale.squeeze(random.choice([-1, 0, 1]) * ratings + random.normal(0, spread, rows))
    fitted = Chances.fit(raw, ratings, random.random(rows) + 0.1, scale)
    chances = fitted(np.linspace(scale.low, scale.high, 50), scale)
    assert np.allclose(chances.sum(axis=1), 1)
    assert (np.diff(chances.cumsum(axis=1), axis=0) < 1e-5).all()


def test_chances_can_be_filtered_by_and_written_over(model, command, tmp_path):
    marked(50).write_csv(tmp_path / "new.csv")
    words = "predict", model.path, tmp_path / "new.csv", "--probabilities", "--out"
    assert command(*words, tmp_path / "out.csv", "--where", "mark_p_poor>=0.5")[0] == 0
    assert 0.5 <= pl.read_csv(tmp_path / "out.csv")["mark_p_poor"].min() < 0.7
    (tmp_path / "out.csv").copy(tmp_path / "copy.csv")
    assert command(*words, tmp_path / "copy.csv")[0] == 0


def test_each_task_has_its_own_levels_and_a_continuous_target_has_none(quick_fit):
    table = marked(200).with_columns(task=pl.col("id") % 2)
    table = table.with_columns(mark=(pl.col("skill") > 0) * (pl.col("task") + 1) + pl.col("task"))
    run = quick_fit(table, feature="skill", targets=["mark", "fine"], task="task", folds=2)
    rated = run.predict(table, probabilities=True, keep="task", ratings_only=True)
    assert rated.columns == ["id", "task", "mark", *(f"mark_p_{n}" for n in range(4)), "fine"]
    assert rated.filter(task=0)["mark_p_2"].max() == rated.filter(task=1)["mark_p_0"].max() == 0
    with pytest.raises(OrdinateError, match="Fit with `cut`"):
        quick_fit(table, feature="skill", targets="fine").predict(table, probabilities=True)


def test_a_pairs_chances_mirror_and_add_up_to_its_estimate(quick_fit, simulate_pairs):
    table = simulate_pairs(90)
    run = quick_fit(table, pair="a,b", targets="winner", folds=2)
    rated = run.predict(table, probabilities=True)
    swapped = run.predict(table.with_columns(a="b", b="a"), probabilities=True)
    assert np.allclose(rated["winner_p_a"], swapped["winner_p_b"], atol=1e-5)
    assert np.allclose(rated["winner_p_a"] + rated["winner_p_tie"] / 2, rated["winner_raw"])
    assert rated["winner_p_tie"].mean() == pytest.approx((table["winner"] == "tie").mean(), abs=0.1)


def test_a_pass_or_fail_judge_gets_the_usual_figures():
    table = marked(300).with_columns(weight=1 + pl.col("id") % 3)
    passed, said = table["mark"] != "poor", table["skill"] > 0
    words = {True: "pass", False: "fail"}
    table = table.with_columns(
        human=passed.replace_strict(words),
        judge=said.replace_strict(words),
        judge_raw=scipy.special.expit(table["skill"].round(1).to_numpy()),
    )
    metrics = ordinate.evaluate(table, targets="human", prediction="judge", weight="weight")
    weights = {"sample_weight": table["weight"]}
    assert metrics["auc"] == pytest.approx(roc_auc_score(passed, table["judge_raw"], **weights))
    assert metrics["precision"] == pytest.approx(precision_score(passed, said, **weights))
    failing = metrics["targets"]["human"]["cuts"]["pass"]["below"]
    assert failing["recall"] == pytest.approx(recall_score(~passed, ~said, **weights))
    assert failing["reach"]["30"] == pytest.approx(
        (~passed[table["skill"].arg_sort()[:30]]).sum(), abs=1
    )
    assert metrics["targets"]["human"]["verdict"] == "good for sorting"
    assert f"of the {failing['n']} that are fail" in repr(metrics)


def test_an_aucs_interval_is_as_wide_as_its_spread():
    tables = [
        marked(150, seed).with_columns(y=1 * (pl.col("mark") == "good")) for seed in range(200)
    ]
    spread = np.std([roc_auc_score(each["y"], each["skill"]) for each in tables])
    entries = (ordinate.evaluate(t, targets="y", prediction="skill") for t in tables[:10])
    widths = [np.ptp(each["targets"]["y"]["intervals"]["auc"]) for each in entries]
    assert np.mean(widths) == pytest.approx(2 * 1.96 * spread, rel=0.2)


def test_any_cut_can_be_named_and_one_that_divides_nothing_is_refused():
    table = marked(200).with_columns(points=(50 + 15 * pl.col("skill")).round(), judge="fine")
    scored = {"targets": "points", "prediction": "judge"}
    assert len(ordinate.evaluate(table, **scored)["targets"]["points"]["cuts"]) == 3
    (cut,) = ordinate.evaluate(table, cut=[50, "points=40"], **scored)["targets"]["points"][
        "cuts"
    ].values()
    assert (cut["below"]["n"], cut["auc"]) == ((table["points"] < 40).sum(), pytest.approx(1))
    with pytest.raises(OrdinateError, match="does not divide"):
        ordinate.evaluate(table, cut="Pass", **scored)
