"""No rating without a basis, and no figure from a cell that was misread."""

import datetime as dt
import json

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import FLAGS, course
from scipy.stats import binom
from serving import client
from texts import prose

import ordinate
from ordinate import OrdinateError
from ordinate.io.read import read_table
from ordinate.model import new_rows
from ordinate.settings.sections import Reading
from ordinate.tables.missing_codes import refuse_feature_codes

SEVEN = np.random.default_rng(0).integers(1, 8, 200)


def in_german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,")).removesuffix(",00")


@pytest.fixture(scope="module")
def by_hours(quick_fit):
    """Marks rise by one with each thousand hours, which are spelt like 2.500 and 1.200,50."""
    hours = np.linspace(600, 5400, 97) + np.arange(97) % 2 / 2
    table = pl.DataFrame(
        {
            "hours": list(map(in_german, hours)),
            "mark": (hours / 1000).round(),
        }
    )
    return quick_fit(table, feature="hours")


def post(run, **question):
    with client(run) as http:
        return http.post("/predict", json=question)


def save_sheet(path, rows):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for place, row in enumerate(rows):
            sheet.write_row(place, 0, row)
    return path


def test_a_blank_text_gets_no_rating_unless_such_texts_were_rated(quick_fit, capfd):
    table = pl.DataFrame(
        {"answer": prose(77, 8) + [""] * 3, "task": [0] * 40 + [1] * 40, "mark": [4, 5] * 40}
    )
    run = quick_fit(table, text="answer", task="task")
    new = pl.DataFrame({"answer": [None, " \n", "\u200b", "", "w1 w2"], "task": [0, 0, 0, 1, 0]})
    rated = run.predict(new, interval=0.8)
    for column in ("mark", "mark_raw", "mark_low", "mark_high"):
        assert rated[column].is_null().to_list() == [True, True, True, False, False]
    assert rated["flags"].str.contains("empty").to_list() == [True] * 4 + [False]
    assert post(run, rows=new[:1].to_dicts()).json()["predictions"][0]["mark"] is None
    assert run.explain(new)["rows"][0]["ratings"]["mark"]["rating"] is None
    submission = run.predict(new, ratings_only=True)
    assert (submission.columns, submission["mark"].null_count()) == (["row", "mark"], 0)
    assert "3 rows are rated with no basis" in capfd.readouterr().err


def test_flags_are_on_unless_they_are_turned_off(command, by_hours, tmp_path):
    (tmp_path / "t.csv").write_text("hours\n2000\n")
    words = "predict", by_hours.path, tmp_path / "t.csv"
    choices = (), ["--no-flags"], ["--ratings-only"], ["--ratings-only", "--flags"]
    headers = [command(*words, *each)[1].split()[0] for each in choices]
    assert headers == ["row,mark,mark_raw,flags", "row,mark,mark_raw", "row,mark", "row,mark,flags"]


def test_a_number_is_read_as_the_fit_read_it(by_hours):
    for cells in (["4.800"], ["4.800", "1.200,50"], ["4.800", "3.5"], [4800.0]):
        assert by_hours.predict(pl.DataFrame({"hours": cells}))["mark"][0] == 5


@pytest.mark.parametrize(
    ("fitted", "new"),
    [(["2.5", "3"], ["1,250"]), (["2,5", "3"], ["1.250"]), (["2000", "3000"], ["1.250"])],
)
def test_a_number_with_two_readings_that_the_fit_did_not_settle_is_refused(quick_fit, fitted, new):
    run = quick_fit(pl.DataFrame({"hours": fitted * 6, "mark": [1, 2] * 6}), feature="hours")
    with pytest.raises(OrdinateError, match="thousands or decimals"):
        run.predict(pl.DataFrame({"hours": new}))


def test_a_point_that_could_mark_thousands_in_every_cell_is_refused(quick_fit):
    table = pl.DataFrame({"hours": ["950", "1.200", "2.500"] * 4, "mark": [1, 2, 3] * 4})
    with pytest.raises(OrdinateError, match="thousands or decimals"):
        quick_fit(table, feature="hours")


def test_dates_at_prediction_are_not_read_by_their_neighbours(event_run):
    table, log = course(5)
    written = log.with_columns(pl.col("when").dt.strftime("%d/%m/%Y %H:%M"))
    with pytest.raises(OrdinateError, match="day or the month first"):
        event_run.predict(table, events=written)
    assert event_run.predict(table, events=written, time_format="day-first").equals(
        event_run.predict(table, events=log)
    )


def test_a_model_of_dated_moments_is_not_run_at_the_end(event_run):
    table, log = course(5)
    with pytest.raises(OrdinateError, match="how long each entity has been absent"):
        event_run.predict(table, events=log, as_of="end")


CELLS = ["1.250", "4.800", "1.200,50", "3.5", "950", "2 000,5", "", 1.125, 4800, 2500.5]


@settings(max_examples=40)
@given(
    cells=st.lists(st.sampled_from(CELLS), min_size=2, max_size=6),
    format=st.sampled_from(["csv", "tsv", "jsonl", "parquet", "xlsx", "frame", "http"]),
    batch=st.integers(1, 4),
)
def test_no_rows_prediction_changes_with_its_neighbours(
    by_hours, tmp_path_factory, cells, format, batch
):
    path = tmp_path_factory.mktemp("rows") / f"t.{format}"

    def rated(cells):
        rows = [{"id": 1, "Hours" if cell == "950" else "hours": cell} for cell in cells]
        frame = pl.DataFrame({"id": 1, "hours": list(map(str, cells))})
        if format == "http":
            return pl.DataFrame(post(by_hours, rows=rows).json()["predictions"])
        if format == "jsonl":
            path.write_text("\n".join(map(json.dumps, rows)))
        elif format == "xlsx":
            save_sheet(path, [["id", "hours"], *([1, cell] for cell in cells)])
        elif format == "parquet":
            frame.write_parquet(path)
        elif format != "frame":
            frame.write_csv(path, separator="," if format == "csv" else "\t")
        return by_hours.predict(frame if format == "frame" else path)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(new_rows, "_BATCH_ROWS", batch)
        together = rated(cells)
    alone = pl.concat(rated([cell]) for cell in cells)
    assert together["mark_raw"].to_list() == pytest.approx(alone["mark_raw"].to_list(), abs=1e-4)
    assert together["flags"].equals(alone["flags"])


@settings(max_examples=8)
@given(st.lists(st.integers(0, 11), min_size=2, max_size=8, unique=True), st.integers(1, 4))
def test_no_texts_or_historys_prediction_changes_with_its_neighbours(
    run, event_run, simulate, rows, batch
):
    table, log = course(12, seed=3)
    texts = simulate(12, seed=3)
    texts = texts.with_columns(texts["answer"].scatter([0, 1], ["", "good " * 200]))
    for model, whole, events in ((run, texts, None), (event_run, table, log)):
        wanted = model.predict(whole, events=events)[rows]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(new_rows, "_BATCH_ROWS", batch)
            found = model.predict(whole[rows], events=events)
        raw = pl.selectors.ends_with("_raw")
        np.testing.assert_allclose(found.select(raw), wanted.select(raw), atol=2e-3)
        assert found["flags"].equals(wanted["flags"])


def test_a_typed_number_is_never_read_as_thousands(by_hours, tmp_path):
    (tmp_path / "t.jsonl").write_text('{"hours": 1.125}\n{"hours": "1.125"}')
    wanted = by_hours.predict(pl.DataFrame({"hours": [1.125, 1125]}))["mark_raw"]
    for file in (
        tmp_path / "t.jsonl",
        save_sheet(tmp_path / "t.xlsx", [["hours"], [1.125], ["1.125"]]),
    ):
        assert by_hours.predict(file)["mark_raw"].equals(wanted)


def test_keys_in_another_case_are_one_column_and_a_misspelt_one_is_refused(by_hours, tmp_path):
    def both_ways(rows):
        (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return post(by_hours, rows=rows), tmp_path / "t.jsonl"

    reply, file = both_ways([{"hours": 1000}, {"Hours": 5000}])
    assert [row["mark"] for row in reply.json()["predictions"]] == [1, 5]
    assert by_hours.predict(file)["mark"].to_list() == [1, 5]
    reply, file = both_ways([{"hours": 1000}, {"huors": 5000}])
    assert 'row 2 has no column "hours", and has "huors"' in reply.json()["detail"]
    with pytest.raises(OrdinateError, match='row 2 has no column "hours"'):
        by_hours.predict(file)


def test_a_key_that_the_first_batch_lacks_is_still_a_column(by_hours, tmp_path, monkeypatch):
    monkeypatch.setattr(new_rows, "_BATCH_ROWS", 1)
    (tmp_path / "t.jsonl").write_text('{"id": 1}\n{"id": 2, "hours": 5000}')
    assert by_hours.predict(tmp_path / "t.jsonl")["mark"][1] == 5


def test_an_object_with_no_keys_is_a_mistake(by_hours):
    reply = post(by_hours, rows=[{}])
    assert (reply.status_code, 'no column "hours"' in reply.json()["detail"]) == (422, True)


def test_a_category_is_the_same_without_its_zeros_unless_the_fit_had_both(quick_fit):
    for rooms, wanted in ((["05", "06"], [1, 1]), (["05", "5"], [2, 1])):
        table = pl.DataFrame({"room_id": rooms * 20, "mark": [1, 2] * 20})
        run = quick_fit(table, feature="room_id")
        assert run.predict(pl.DataFrame({"room_id": ["5", "05"]}))["mark"].to_list() == wanted


def test_a_cell_under_a_headers_trailing_comma_is_one_too_many(tmp_path):
    (tmp_path / "t.csv").write_text("id,text,\n1,good,\n2,bad, good good\n")
    with pytest.raises(OrdinateError, match="row 3 has 3 cells where the header has 2"):
        read_table(tmp_path / "t.csv", Reading())


@pytest.mark.parametrize("error", ["#DIV/0!", "#REF!"])
def test_a_sheets_error_is_refused_as_in_csv(by_hours, tmp_path, error):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["hours", 1000])
        sheet.write_formula(2, 0, "=1/0", None, error)
    with pytest.raises(OrdinateError, match=f'row 3, column "hours": "{error}" is not a number'):
        by_hours.predict(tmp_path / "t.xlsx")


def test_a_sheets_small_numbers_and_durations_are_read_whole(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", 1e-10, 0.1 + 0.2])
        sheet.write(3, 0, dt.timedelta(minutes=3), book.add_format({"num_format": "[h]:mm:ss"}))
    assert read_table(tmp_path / "t.xlsx", Reading()).numbers("x").tolist() == [1e-10, 0.3, 180]


def test_a_column_of_paths_is_no_text(quick_fit, run):
    table = pl.DataFrame(
        {"answer": [f"essays/Pupil {n}.docx" for n in range(20)], "mark": [1, 2] * 10}
    )
    with pytest.raises(OrdinateError, match="is the path of a file"):
        quick_fit(table, text="answer")
    with pytest.raises(OrdinateError, match="is the path of a file"):
        run.predict(table.with_columns(question=pl.lit("why")))
    assert (
        len(run.predict(pl.DataFrame({"question": ["where"], "answer": ["it is in a.txt"]}))) == 1
    )


@pytest.mark.parametrize(
    ("scale", "code"), [(10, -1), (7, 9), (5, 8), (7, -2), (20, 99), (5, -999)]
)
def test_every_command_refuses_a_code_for_no_answer(quick_fit, scale, code):
    given = np.random.default_rng(0).integers(1, scale + 1, 200)
    table = pl.DataFrame({"clean": given, "coded": np.where(np.arange(200) < 12, code, given)})
    table = table.with_columns(
        id=pl.row_index(), system=pl.row_index() < 100, text=pl.Series(prose(200, 6))
    )
    calls = [
        lambda **more: ordinate.evaluate(table, targets="coded", prediction="clean", **more),
        lambda **more: ordinate.evaluate(table, targets="clean", prediction="coded", **more),
        lambda **more: ordinate.summarise(table, by="system", targets="coded", **more),
        lambda **more: ordinate.summarise(
            table, table, by="system", targets="clean", prediction="coded", **more
        ),
        lambda **more: ordinate.decode(
            table.select("id", clean="coded"), table, targets="clean", **more
        ),
        lambda **more: quick_fit(table, text="text", targets="coded", folds=2, **more),
        lambda **more: quick_fit(table, feature="coded", targets="clean", folds=2, **more),
    ]
    for call in calls:
        with pytest.raises(OrdinateError, match="`missing`"):
            call()
    assert calls[0](missing=code)["score"] == 1


def test_a_code_in_a_measurement_or_a_log_is_refused_and_an_outlier_is_not(quick_fit):
    hours = np.random.default_rng(0).lognormal(3, 1.5, 200)
    table = pl.DataFrame({"hours": hours, "mark": SEVEN})
    quick_fit(table, feature="hours", folds=2)
    for code in (-999, -32768, 999_999):
        coded = table.with_columns(table["hours"].scatter(range(10), code))
        with pytest.raises(OrdinateError, match=rf'(?s)"{code}.0" is far .*`missing`'):
            quick_fit(coded, feature="hours")
    quick_fit(coded, feature="hours", missing="nothing", folds=2)
    table, log = course(20)
    with pytest.raises(OrdinateError, match=r'(?s)"-999.0" is far .*`missing`'):
        quick_fit(table, events=log.fill_null(-999), **FLAGS)


@pytest.mark.parametrize(
    "values", [[3, 5, 7, 9], [5, 6, 7, 9], [9, 19, 29, 99], [49, 99, 199, 999], [-8, 0, 1, 2, 8]]
)
def test_a_features_real_values_are_no_codes(values):
    table = read_table(pl.DataFrame({"x": values * 30}), Reading())
    assert refuse_feature_codes(table, "x") is None


@pytest.mark.parametrize("used", [[1, 3, 5, 7, 9], [4, 5, 6, 7, 9], [2, 3, 5, 8, 9], [-1, 0, 1]])
def test_a_judges_real_ratings_are_no_codes(used):
    table = pl.DataFrame({"system": "a", "mark": used * 20})
    systems = ordinate.summarise(table, by="system", targets="mark")["targets"]["mark"]["systems"]
    assert systems["a"]["mean"] == pytest.approx(np.mean(used))


def test_means_with_three_decimals_are_read_beside_a_whole_number():
    cells = ["86.333", "66.667", "100", "72.500"]
    table = read_table(pl.DataFrame({"x": cells}), Reading())
    assert table.numbers("x").tolist() == list(map(float, cells))


def test_numbers_beside_named_levels_must_say_where_they_start():
    names = ["Poor", "Fair", "Good", "Great", "Excellent"]
    table = pl.DataFrame({"mark": names[:4] * 10, "judge": [1, 2, 3, 4] * 10, "system": "a"})
    table, options = table.with_row_index("id"), {"targets": "mark", "prediction": "judge"}
    with pytest.raises(OrdinateError, match="from 0 or from 1"):
        ordinate.summarise(table, table, by="system", levels=names, **options)
    with pytest.raises(OrdinateError, match='levels="Poor=1,Fair=2,Good=3,Great=4,Excellent=5"'):
        ordinate.evaluate(table, levels=names, **options)
    with pytest.raises(OrdinateError, match="from 0 or from 1"):
        ordinate.evaluate(table.with_columns(table["judge"].scatter(0, 0)), levels=names, **options)
    assert (
        ordinate.evaluate(table.with_columns(pl.col("judge") - 1), levels=names, **options)["exact"]
        == 1
    )
    for start in (0, 1):
        levels = ",".join(f"{name}={place}" for place, name in enumerate(names, start))
        found = ordinate.evaluate(table, levels=levels, **options)
        assert found["exact"] == start


def test_a_systems_interval_lies_inside_the_scale_and_covers_a_rare_rate():
    passes = np.arange(20)
    table = pl.DataFrame(
        {"system": np.repeat(passes, 300), "ok": (np.arange(300) < passes[:, None]).ravel() * 1}
    )
    systems = ordinate.summarise(table, by="system", targets="ok", levels="0..1")["targets"]["ok"]
    low, high = np.array([systems["systems"][str(each)]["interval"] for each in passes]).T
    assert (low.min(), low[3] > 0) == (pytest.approx(0), True)
    for rate in (0.003, 0.01, 0.015, 0.02, 0.03):
        assert binom.pmf(passes, 300, rate) @ ((low <= rate) & (rate <= high)) > 0.93


def test_a_system_gains_nothing_from_answers_that_got_no_prediction():
    human = np.array([1, 4] * 100)
    table = pl.DataFrame({"system": "a", "mark": np.where(human == 1, np.nan, 4)}).with_row_index(
        "id"
    )
    summary = ordinate.summarise(
        table, table.with_columns(mark=human)[:60], by="system", targets="mark"
    )
    assert summary["targets"]["mark"]["systems"]["a"]["mean"] == pytest.approx(2.5)
    rival = table.with_columns(system=pl.lit("b"), mark=human * 1.0)
    alone = ordinate.summarise(pl.concat([table, rival]), by="system", targets="mark")
    assert alone["targets"]["mark"]["differences"][0]["verdict"] == "no clear difference"
