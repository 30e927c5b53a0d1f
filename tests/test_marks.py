"""Ratings as other programs export them: nested, listed, long, out of ten, or unreadable."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import ordinate
from ordinate import OrdinateError
from ordinate.io.read import read_batches, read_table
from ordinate.ratings.ratings import collect_ratings
from ordinate.ratings.targets import expected_columns
from ordinate.settings.requests import Request
from ordinate.settings.sections import Reading

NAN = pytest.approx(np.nan, nan_ok=True)


def ratings(table, **options):
    request = Request.of(**{"targets": "mark"} | options)
    read = read_table(table, request.reading, expected_columns(request.columns))
    return collect_ratings(read, request.columns)


def means(*cells, **options):
    return ratings({"mark": list(cells)}, **options).mean[:, 0].tolist()


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (["8.00 / 10", "7,5/10", "9 out of 10", "6", "-"], [8, 7.5, 9, 6, NAN]),
        (["40.00 %", "55%", "0", "62.5"], [40, 55, 0, 62.5]),
        (["8.00 (80.00 %)", "7.00 (70.00 %)", "\N{EN DASH}"], [8, 7, NAN]),
        (["A-", "b+", "B", "D", "F", "-"], [5, 4, 3, 1, 0, NAN]),
        (["['1' '2']", "[4 5]", "[3. nan]"], [1.5, 4.5, 3]),
        (["A\N{MINUS SIGN}", "A-", "C"], [2, 2, 0]),
        (["[5, 5, 2]", "[3]", "[]", "4"], [4, 3, NAN, 4]),
        ([["good", "poor"], ["fair", None]], [1, 1]),
    ],
)
def test_a_mark_is_read_as_its_writer_meant(cells, wanted):
    assert means(*cells) == wanted


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["8/10", "7/10", "15/20"], 'row 3.*"15/20" is not out of 10'),
        (["8/10", "7/10", "70 %"], "is not out of 10"),
        (["4/5", "7"], '"7" is not out of 5'),
        (["40%", "55%", "0.35"], '"0.35" is not out of 100'),
        (["0", "1/2", "1"], "a part of a point"),
        (["4", "3", "I cannot rate this."], "skip_unreadable"),
        (["A", "B", "C"] * 4 + ["Excused"], '"Excused" is not one of C, B, A'),
        ([[{"value": 4}], [{"value": 5}]], "mark.value"),
    ],
)
def test_a_doubtful_mark_is_refused(cells, message):
    with pytest.raises(OrdinateError, match=message):
        means(*cells)


def test_each_task_may_be_out_of_its_own_number():
    table = {"mark": ["8/10", "7/10", "15/20", "9/20"], "quiz": list("aabb")}
    assert ratings(table, task="quiz").mean[:, 0].tolist() == [8, 7, 15, 9]


@pytest.mark.parametrize("cells", [["4", "4/5", "2"], ["good", "good", "poor"]])
def test_refusals_count_as_unrated_only_when_asked(cells):
    found = means(*cells, *["I cannot rate this."] * 5, skip_unreadable=True)
    assert found[0] == found[1] == found[2] + 2
    assert np.isnan(found[3:]).all()


def test_a_judge_s_refusals_are_counted_and_left_out():
    people = [1, 2, 3, 4, 5] * 4
    judge = [f"{each}/5" if each > 3 else str(each) for each in people[:-1]] + ["Sorry, I can't."]
    table = {"mark": people, "judge": judge}
    metrics = ordinate.evaluate(table, targets="mark", prediction="judge", skip_unreadable=True)
    assert metrics["score"] == pytest.approx(1)
    assert any("1 cells such as" in note for note in metrics["notes"])


TASKS = [
    {
        "data": {"Text": "a"},
        "annotations": [{"result": [{"rating": 5}]}, {"result": [{"rating": 2}]}],
    },
    {"data": {"Text": "b"}, "annotations": [{"result": [{"rating": 1}]}]},
    {"data": {"Text": "c"}, "annotations": []},
]


@pytest.fixture(params=["a.json", "a.parquet", "a.csv", "pandas", "polars", "list"])
def nested(request, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(TASKS))
    pl.DataFrame(TASKS).write_parquet(tmp_path / "a.parquet")
    pd.DataFrame(TASKS).to_csv(tmp_path / "a.csv")
    held = {"pandas": pd.DataFrame(TASKS), "polars": pl.DataFrame(TASKS), "list": TASKS}
    return held.get(request.param, tmp_path / request.param)


def test_dots_reach_into_objects_and_lists_in_every_container(nested):
    every = ratings(nested, targets="annotations.result.rating", text="data.text")
    assert every.items.texts("data.text") == ["a", "b", "c"]
    assert every.mean[:, 0].tolist() == [3.5, 1, NAN]
    assert every.targets[0].raters is None  # a place in a list is nobody
    assert ratings(nested, targets="annotations.0.result.0.rating").mean[:2, 0].tolist() == [5, 1]
    assert ratings(nested, targets="annotations.*").names == ("annotations.result.rating",)
    with pytest.raises(OrdinateError, match=r'Did you mean "annotations\.result\.rating"'):
        ratings(nested, targets="annotations.result.ratng")


def test_a_value_picks_a_list_s_items_and_a_list_is_no_criterion():
    tone, style = {"from_name": "Tone", "rating": 2}, {"from_name": "style", "rating": 5}
    rows = [{"id": 1, "result": [tone, style]}, {"id": 2, "result": [style, tone | {"rating": 3}]}]
    assert ratings(rows, targets="result.tone.rating").mean[:, 0].tolist() == [2, 3]
    with pytest.raises(OrdinateError, match="and no criterion"):
        ratings(rows, targets="result.rating", id="id", criterion="result.from_name")


def test_a_field_that_only_late_rows_have_is_a_column_of_every_batch():
    rows = [{"a": {}}, {"a": None}, {"a": {"http://x.y/z": 3}}, {}]
    name = "a.http://x.y/z"
    batches = read_batches(rows, Reading(), [name], batch_rows=1)
    assert [batch.numbers(name)[0] for batch in batches] == [NAN, NAN, 3, NAN]


@pytest.fixture
def wide(simulate):
    table = simulate(60).with_columns(system=pl.row_index() % 2)
    return table.with_columns(judge=(pl.col("quality") + pl.col("noise") - 2).clip(1, 5))


def long(table, **columns):
    return table.unpivot(["quality", "noise"], index=["id", "answer", "system"], **columns)


def test_a_long_table_fits_as_the_wide_one_does(wide, quick_fit):
    options = {"text": "answer", "id": "id"}
    run = quick_fit(long(wide), targets="value", criterion="variable", **options)
    assert run.oof.equals(quick_fit(wide, targets=["quality", "noise"], **options).oof)
    with pytest.raises(OrdinateError, match="criterion"):
        quick_fit(long(wide), targets="value", **options)


def test_a_long_table_may_be_typed_loosely():
    table = {
        "id": [1, 1, 2, 2],
        "what": ["Style", "grammar", "style.", " Grammar"],
        "mark": [1, 2, 3, 4],
    }
    texts = {"essay": ["a b", "a\xa0b", "c d", "c  d"]}
    found = ratings(table | texts, id="id", criterion="what", text="essay")
    assert (found.names, found.mean.tolist()) == (("Style", "grammar"), [[1, 2], [3, 4]])


def test_long_predictions_score_as_wide_ones_do(wide):
    judged = wide.with_columns(quality="judge")
    both = long(wide).with_columns(judge=long(judged)["value"])
    of_wide = {"targets": ["quality", "noise"], "id": "id"}
    of_long = {"targets": "value", "criterion": "variable", "id": "id"}
    wanted = ordinate.evaluate(judged, wide, **of_wide)["targets"]
    assert ordinate.evaluate(both, prediction="judge", **of_long)["targets"] == wanted
    for predictions in (judged, long(judged).reverse()):
        assert ordinate.evaluate(predictions, long(wide), **of_long)["targets"] == wanted
    for truth in (None, wide[:30]):
        wanted = ordinate.summarise(judged, truth, by="system", **of_wide)["targets"]
        sample = None if truth is None else long(truth)
        assert ordinate.summarise(long(judged), sample, by="system", **of_long)["targets"] == wanted


def test_a_rater_s_second_rating_is_averaged_with_their_first():
    table = {"id": list("aaabbcc"), "who": list("xxyxyxy"), "mark": [1, 2, 5, 3, 3, 4, 2]}
    found = ratings(table, id="id", rater="who")
    assert found.mean[:, 0].tolist() == [3.25, 3, 3]
    assert found.targets[0].scales[0].levels == (1, 2, 3, 4, 5)
    with pytest.raises(OrdinateError, match="what tells such rows apart"):
        ratings(table | {"who": ["x"] * 7}, id="id", rater="who")


def test_two_columns_can_name_an_item(wide, quick_fit):
    table = wide.drop("id").with_columns(doc=pl.row_index() // 2)
    options = {"targets": "quality", "id": "doc,system"}
    run = quick_fit(table, text="answer", **options)
    rated = run.predict(table.reverse())
    assert rated.columns[:3] == ["doc", "system", "quality"]
    assert run.oof.columns[:3] == ["doc", "system", "fold"]
    assert ordinate.evaluate(run.oof.reverse(), table, **options)["score"] == run.metrics["score"]
    assert ordinate.compare(run, run)["n"] == len(table)


def test_any_scorers_tables_are_compared_on_the_rows_that_all_have(wide, run, simulate):
    options = {"truth": wide, "targets": "quality", "prediction": "judge"}
    first, second = wide.select("id", "judge"), wide.select("id", judge="quality")[5:].reverse()
    found = ordinate.compare(first, second, **options)
    alone = ordinate.evaluate(first[5:], **options)["score"]
    assert (found["n"], found["runs"][0]["verdict"]) == (55, "better")
    assert found["runs"][0]["difference"] == pytest.approx(1 - alone)
    found = ordinate.compare(run, simulate(), truth=simulate(), targets="quality")
    assert found["baseline"]["score"] == pytest.approx(run.metrics["targets"]["quality"]["score"])
    with pytest.raises(OrdinateError, match="`truth`"):
        ordinate.compare(first, second)


def test_decode_takes_scores_from_a_named_column(wide):
    named = ordinate.decode(wide, wide, targets="quality", prediction="judge")
    renamed = wide.select("id", quality="judge")
    wanted = ordinate.decode(renamed, wide, targets="quality")
    assert named.metrics["score"] == wanted.metrics["score"]
    assert named.apply(wide).equals(wanted.apply(renamed))
