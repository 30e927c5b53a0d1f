"""Verdicts, raters, subgroups, intervals, flags, reviews and explanations."""

import json

import numpy as np
import polars as pl
import pytest
from logs import course
from sklearn.metrics import cohen_kappa_score

import ordinate
from ordinate import OrdinateError


def judged(truth, predicted, **columns):
    table = pl.DataFrame({"mark": truth, "judge": predicted, **columns})
    options = {"subgroup": "kind"} if "kind" in columns else {"text": list(columns)}
    return ordinate.evaluate(table, targets="mark", prediction="judge", **options)["targets"][
        "mark"
    ]


def test_rsmtools_figures_are_matched(data):
    folder = data / "rsmtool"
    table = folder / "predictions_scaled_with_subgroups.csv"

    def expected(name):
        return pl.read_csv(folder / f"expected/{name}.csv").rows(named=True)

    got = ordinate.evaluate(table, targets="h1", prediction="score", subgroup="L1")["targets"]["h1"]
    scale, _, rounded = expected("eval")
    for ours, theirs in {"qwk": "wtkappa", "pearson": "corr", "rmse": "RMSE", "smd": "SMD"}.items():
        assert got[ours] == pytest.approx(scale[theirs], abs=1e-6)
    assert [100 * got["exact"], 100 * got["adjacent"]] == pytest.approx(
        [rounded["exact_agr"], rounded["adj_agr"]]
    )
    for row in expected("eval_by_L1")[1:]:
        of_group = got["subgroups"]["L1"][row[""]]
        for ours, theirs in {
            "smd": "DSM",
            "qwk": "wtkappa",
            "rmse": "RMSE",
            "pearson": "corr",
        }.items():
            assert of_group[ours] == pytest.approx(row[f"{theirs}.scale_trim"], abs=1e-6)
    both = ordinate.evaluate(table, targets="h=h1,h2", prediction="score")["targets"]["h"]
    assert both["human_qwk"] == pytest.approx(expected("consistency")[0]["wtkappa"], abs=1e-6)
    assert both["prmse"] == pytest.approx(expected("true_score_eval")[0]["PRMSE true"], abs=1e-6)


def test_rater_figures_are_the_same_in_wide_and_long_tables():
    random = np.random.default_rng(0)
    true = random.normal(3, 1, 4000)
    a, b = (np.round(true + random.normal(0, 0.6, 4000)).astype(int) for _ in range(2))
    wide = pl.DataFrame(
        {"id": range(4000), "a": a, "b": b, "judge": true + random.normal(0, 0.5, 4000)}
    )
    long = wide.unpivot(["a", "b"], index=["id", "judge"], value_name="mark").sample(
        fraction=1, shuffle=True, seed=0
    )
    first = ordinate.evaluate(wide, targets="mark=a,b", prediction="judge")["targets"]["mark"]
    second = ordinate.evaluate(long, targets="mark", prediction="judge", id="id", rater="variable")[
        "targets"
    ]["mark"]
    kappa = cohen_kappa_score(a, b, labels=range(-5, 12), weights="quadratic")
    assert first["human_qwk"] == pytest.approx(kappa) == second["human_qwk"]
    assert first["prmse"] == pytest.approx(1 - 0.5**2, abs=0.03)
    assert first["single_rater_qwk"] < first["qwk"]


def test_verdicts():
    random = np.random.default_rng(0)
    truth = random.integers(1, 6, 600)
    rare = np.where(np.arange(600) < 11, 2, 1)
    cases = [
        (truth, truth),
        (truth, random.permutation(truth)),
        (truth[:20], truth[:20]),
        (rare, rare),
    ]
    assert [judged(*case)["verdict"].split()[0] for case in cases] == [
        "usable",
        "weak",
        "too",
        "too",
    ]


def test_a_subgroup_of_one_level_is_undefined_and_small_ones_are_marked():
    truth, kind = [3] * 6 + [1, 2, 4, 5] * 15, ["same"] * 3 + ["off"] * 3 + ["rest"] * 60
    groups = judged(truth, [3, 3, 3, 3, 3, 4, *truth[6:]], kind=kind)["subgroups"]["kind"]
    assert (groups["same"]["qwk"], groups["same"]["reason"]) == (None, "every rating is the same")
    assert [groups["off"]["qwk"], groups["off"]["small"], groups["rest"]["small"]] == [
        0,
        True,
        False,
    ]


def test_a_judge_that_favours_long_texts_is_shown_to():
    random = np.random.default_rng(0)
    truth, words = random.integers(1, 5, 500), random.integers(5, 100, 500)
    texts = [f"{row} " + "word " * count for row, count in enumerate(words)]
    bands = judged(truth, truth + (words > 75), text=texts)["by_length"]
    assert bands[-1]["smd_interval"][0] > 0.3 > 0 > bands[0]["smd"]


def test_a_subgroup_is_never_an_input(fit, simulate):
    with pytest.raises(OrdinateError, match="must not see"):
        fit(simulate(), feature="noise", subgroup="noise")


@pytest.fixture(scope="module")
def noisy(simulate, encoder, tmp_path_factory):
    """A run on a continuous rating, of which every twentieth is wrong, and new rows of its kind."""
    table = simulate(2400).with_columns(
        mark=pl.col("quality") + np.random.default_rng(1).normal(0, 0.4, 2400)
    )
    table = table.with_columns(
        pl.when(pl.row_index() % 20 == 0).then(9 - pl.col("mark")).otherwise("mark").alias("mark")
    )
    out = tmp_path_factory.mktemp("noisy")
    return ordinate.fit(
        table[:800], text="answer", targets="mark", out=out, encoder=encoder
    ), table[800:]


def test_intervals_cover_new_ratings_at_their_rate(noisy):
    run, new = noisy
    for coverage in (0.5, 0.9):
        rated = run.predict(new, interval=coverage)
        assert new["mark"].is_between(
            rated["mark_low"], rated["mark_high"]
        ).mean() == pytest.approx(coverage, abs=0.045)


def test_too_few_rows_for_an_interval_give_the_whole_scale(fit, simulate, capfd):
    table = simulate(60).with_columns(
        pl.col("quality").replace_strict({1: "low", 2: "low", 3: "medium", 4: "high", 5: "high"})
    )
    rated = fit(table).predict(table, interval=0.99)
    assert set(rated.select("quality_low", "quality_high").rows()) == {("low", "high")}
    assert "needs 99 rated rows" in capfd.readouterr().err


def test_the_review_leads_with_the_wrong_ratings(noisy):
    review = pl.read_csv(noisy[0].path / "review.csv")
    assert review.columns == ["id", "target", "human", "model", "surprise", "text"]
    assert review["surprise"].is_sorted(descending=True)
    assert (review["id"][:25] % 20 == 0).mean() > 0.9


def test_flags(noisy):
    run, new = noisy
    odd = [
        "",
        "good bad " * 5000,
        "xq zzvk wplm qqrt",
        "Es regnet heute den ganzen Tag.",
        "the water " * 9,
    ]
    flags = [
        each.split() for each in run.predict(pl.DataFrame({"answer": odd}), flags=True)["flags"]
    ]
    assert ("empty" in flags[0], "unfamiliar" in flags[0], "cut" in flags[1]) == (True, False, True)
    assert all("unfamiliar" in each for each in flags[1:])
    assert run.predict(new, flags=True)["flags"].str.contains("unfamiliar").mean() < 0.05


def test_sending_doubtful_rows_to_people_helps_more_than_random_ones(event_run):
    last = event_run.metrics["referral"][-1]
    assert last["score"] > last["at_random"] >= event_run.metrics["score"]
    assert [point["rows"] for point in event_run.metrics["learning_curve"]["points"]] == [
        20,
        40,
        80,
    ]


def test_new_kinds_of_event_are_unfamiliar(event_run):
    table, log = course(60, seed=1)
    for events, share in ((log, 0), (log.with_columns(what=pl.lit("new")), 1)):
        flags = event_run.predict(table, events=events, flags=True)["flags"]
        assert flags.str.contains("unfamiliar").mean() == pytest.approx(share, abs=0.1)


def test_explain_finds_the_sentence_that_counts(command, noisy, tmp_path):
    text = "water river. good good good good. stone light house."
    pl.DataFrame({"answer": [text, ""]}).write_parquet(tmp_path / "t.parquet")
    assert (
        command("explain", noisy[0].path, tmp_path / "t.parquet", "--out", tmp_path / "why.json")[0]
        == 0
    )
    first, empty = json.loads((tmp_path / "why.json").read_text())["rows"]
    assert ("".join(part["part"] for part in first["parts"]), empty["parts"]) == (text, [])
    assert max(first["parts"], key=lambda part: part["effects"]["mark"])["part"].startswith("good")


def test_explain_finds_the_kind_of_event_that_counts(event_run):
    table, log = course()
    (row,) = event_run.explain(table.filter(grade=4)[0], events=log)["rows"]
    kinds = [part for part in row["parts"] if part["column"] == "what"]
    assert max(kinds, key=lambda part: part["effects"]["grade"])["part"] == "quiz"


def test_min_gates_on_the_worse_end_of_the_interval(command, tmp_path):
    truth = np.random.default_rng(0).integers(1, 6, 80)
    pl.DataFrame({"mark": truth, "judge": np.where(np.arange(80) % 4, truth, 3)}).write_csv(
        tmp_path / "t.csv"
    )
    words = ("evaluate", tmp_path / "t.csv", "--target", "mark", "--prediction", "judge")
    low, high = json.loads(command(*words, "--json")[1])["interval"]
    assert [command(*words, "--min", bar)[0] for bar in (low - 0.01, (low + high) / 2)] == [0, 1]
    assert (
        command(*words, "--min", 0.1, "--missing", 3)[0] == command(*words, "--min", 0.99)[0] == 1
    )
    assert [command(*words, "--metric", "rmse", "--min", bar)[0] for bar in (2, 0.1)] == [0, 1]
