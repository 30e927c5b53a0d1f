"""Reading verdicts on pairs, checking a judge's, and ranking systems by them."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from texts import prose

import ordinate
from ordinate import OrdinateError
from ordinate.io.read import read_table
from ordinate.ratings.verdicts import Verdicts, declared_verdicts
from ordinate.settings.sections import Reading


def read(cells, pair="x,y", levels=None, skip=False, **columns):
    table = read_table(
        {"winner": cells, "n": range(len(cells))} | columns, Reading(skip_unreadable=skip)
    )
    verdicts = Verdicts(tuple(pair.split(",")), declared_verdicts(levels) if levels else ())
    return np.nan_to_num(verdicts.read(table, "winner"), nan=-1).tolist()


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["A", " Tie ", "b."], {}),
        (["model_a", "tie (bothbad)", "model_b"], {}),
        (["[[A]]", "[[C]]", "[[B]]"], {}),
        (["Response 1", "Both are good", "Response 2"], {}),
        (["left", "draw", "right"], {}),
        (["A >> B", "A=B", "B is slightly better"], {}),
        (["Output (a)", "equal", "Output (b)"], {}),
        (["X", "tie", "y"], {}),
        (["b", "tie", "a"], {"pair": "answer_b,answer_a"}),
        (["0", "tie", "1"], {"pair": "response_0,response_1"}),
        ([1.0, 0.0, 2.0], {"levels": "1,0,2"}),
        ([-2, 0, 1], {"levels": "-3..3"}),
        (["p", "tie", "P"], {"x": ["p", "p", "q"], "y": ["q", "q", "p"]}),
    ],
)
def test_a_verdict_may_be_spelt_in_many_ways(cells, options):
    assert read(cells, **options) == [1, 0.5, 0]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ([0, 1, 1], {}, "could stand for either side"),
        ([0, 1, 2], {"skip": True}, "could stand for either side"),
        (["a", "b", "I cannot say"], {}, "names no winner"),
        (["a", "b"], {"x": ["B", "B"], "y": ["A", "A"]}, "could mean a side"),
    ],
)
def test_an_unclear_verdict_is_refused(cells, options, message):
    with pytest.raises(OrdinateError, match=message):
        read(cells, **options)


def test_no_verdict_is_none():
    assert read(["a", None, "N/A", "I cannot say"], skip=True) == [1, -1, -1, -1]


def test_a_judge_is_scored_without_the_peoples_ties():
    columns = {
        "first": ["a", "a", "b", "tie", "b"],
        "second": ["a", "b", "b", "tie", "b"],
        "third": ["a", "a", "b", "a", "b"],
        "judge": ["a", "tie", "a", "tie", None],
    }
    options = {"targets": "winner=first..third", "prediction": "judge", "metric": "accuracy"}
    entry = ordinate.evaluate(columns, **options)["targets"]["winner"]
    assert (entry["n"], entry["ties"], entry["unscored"]) == (4, 1, 1)
    figures = entry["accuracy"], entry["with_ties"], entry["human_accuracy"]
    assert figures == pytest.approx((1 / 3, 1 / 2, 7 / 9))
    assert entry["confusion"]["counts"] == [[1, 1, 0], [0, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize("taste", ["side", "length"])
def test_a_judges_taste_is_found(simulate_pairs, taste, tmp_path):
    table = simulate_pairs(600)
    is_longer = pl.col("a").str.len_chars() > pl.col("b").str.len_chars()
    favourite = pl.when(is_longer | (taste == "side")).then(pl.lit("a")).otherwise(pl.lit("b"))
    table = table.with_columns(
        judge=pl.when(pl.row_index() % 2 == 0).then(favourite).otherwise("winner")
    )
    options = {"pair": "a,b", "targets": "winner", "prediction": "judge"}
    figures = ordinate.evaluate(table, report=tmp_path / "report.html", **options)
    tastes = figures["targets"]["winner"]["tastes"]
    assert [name for name, each in tastes.items() if each["interval"][0] > 0] == [taste]
    assert "a clear difference" in (tmp_path / "report.html").read_text()


def test_two_judges_are_compared_in_the_peoples_order(simulate_pairs):
    table = simulate_pairs()
    options = {"truth": table, "pair": "a,b", "targets": "winner"}
    chances = table.select("id", winner=(pl.col("merit_a") - pl.col("merit_b")) / 10 + 0.5)
    found = ordinate.compare(table.select("id", winner="judge"), chances, **options)
    assert (found["runs"][0]["score"], found["runs"][0]["verdict"]) == (1, "better")
    with pytest.raises(OrdinateError, match="is on the other side"):
        ordinate.evaluate(table.with_columns(a="b", b="a"), **options)


def test_the_layout_of_verdicts_changes_no_score(simulate_pairs):
    table = simulate_pairs()
    options = {"pair": "a,b", "prediction": "judge"}
    wanted = ordinate.evaluate(table, targets="winner", **options)["score"]
    assert (
        ordinate.evaluate(table.to_dummies("winner"), targets="w=winner_*", **options)["score"]
        == wanted
    )
    turned = table.with_columns(
        pl.col("winner", "judge").replace({"a": "b", "b": "a"}), a="b", b="a"
    )
    long = pl.concat([each.with_columns(who=n) for n, each in enumerate([table, turned])])
    assert (
        ordinate.evaluate(long, targets="winner", id="id", rater="who", **options)["score"]
        == wanted
    )
    assert "sides mixed up" in str(
        ordinate.evaluate(table.with_columns(turned["judge"]), targets="winner", **options)
    )
    with pytest.raises(OrdinateError, match='has a column "winner"'):
        ordinate.evaluate(table, **options)


def test_an_interval_allows_for_texts_that_stand_in_many_pairs():
    """The judge errs on each text, and so alike on all its pairs. It is right on three in four."""
    random, texts, held = np.random.default_rng(0), np.array(prose(30, 6)), []
    a, b = np.triu_indices(30, 1)
    for _ in range(30):
        merit, error = random.normal(size=(2, 30))
        people, judge = (np.where(each[a] > each[b], "a", "b") for each in (merit, merit + error))
        table = {"a": texts[a], "b": texts[b], "winner": people, "judge": judge}
        low, high = ordinate.evaluate(table, pair="a,b", targets="winner", prediction="judge")[
            "interval"
        ]
        held.append(low < 0.75 < high)
    assert np.mean(held) >= 0.9


def test_systems_are_ranked_where_the_winner_comes_first():
    table = {"chosen_by": ["p", "p", "q", "q"], "rejected_by": ["q", "r", "r", "r"]}
    found = ordinate.summarise(table, by=["chosen_by", "rejected_by"])
    assert list(found["targets"]["winner"]["systems"]) == ["p", "q", "r"]


def games(random, truth, count):
    x, y = np.array([random.choice(len(truth), 2, replace=False) for _ in range(count)]).T
    winner = np.where(random.random(count) < expit(truth[x] - truth[y]), "a", "b")
    return pl.DataFrame({"id": range(count), "x": x, "y": y, "winner": winner})


def ranking(table, **options):
    found = ordinate.summarise(table, by="x,y", targets="winner", **options)
    return found["targets"]["winner"]["systems"]


def test_a_rankings_intervals_hold_the_true_strengths():
    random, truth = np.random.default_rng(0), np.array([-1, -0.2, 0.2, 1])
    rankings = (ranking(games(random, truth, 120)) for _ in range(50))
    ends = np.array([[each[str(n)]["interval"] for n in range(4)] for each in rankings])
    assert 0.9 < ((ends[..., 0] < truth) & (truth < ends[..., 1])).mean() < 0.995


def test_a_sample_of_peoples_verdicts_corrects_a_judges_ranking():
    people = games(np.random.default_rng(0), np.array([-1.0, 0, 1]), 3000)
    flattered = pl.when(x=0).then(pl.lit("a")).when(y=0).then(pl.lit("b")).otherwise("winner")
    judged = people.with_columns(winner=flattered)
    assert list(ranking(judged)) == ["0", "2", "1"]
    assert np.isfinite(ranking(judged)["0"]["interval"]).all()  # though it never lost
    assert list(ranking(judged, truth=people.select("id", "winner")[:300])) == ["2", "1", "0"]


def test_systems_that_never_met_are_not_ranked_together():
    table = {"x": ["p", "r", "r"], "y": ["q", "s", "t"], "winner": ["a", "b", "a"]}
    with pytest.raises(OrdinateError, match='no verdict links "p", "q"'):
        ranking(table)


def test_a_decoder_refuses_the_metric_of_pairs():
    with pytest.raises(OrdinateError, match="is for verdicts on pairs"):
        ordinate.fit_decoder([0.1, 0.5, 0.9], [1, 2, 3], metric="accuracy")
