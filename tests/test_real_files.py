"""Gradebooks and survey exports give the clean file's ratings, or a message with the cause."""

import datetime as dt

import polars as pl
import pytest

import ordinate
from ordinate import OrdinateError
from ordinate.dataset.dataset import load_dataset
from ordinate.io.read import read_table
from ordinate.ratings.ratings import collect_ratings
from ordinate.settings.requests import Request
from ordinate.settings.sections import Columns, Reading
from ordinate.tables.spelling import to_numbers

MARKS = [1, 2, 2, 3, 3, 3, 4, 5] * 4


def target(cells, **columns):
    table = read_table(pl.DataFrame({"y": [str(cell) for cell in cells]}), Reading())
    return collect_ratings(table, Columns(targets="y", **columns)).targets[0]


@pytest.mark.parametrize(
    ("used", "scale"),
    [
        ("negative,positive", "negative,positive"),
        ("disagree,agree,strongly agree", "disagree,agree,strongly agree"),
        ("agree,Neither agree nor disagree,disagree", "disagree,Neither agree nor disagree,agree"),
        ("never,sometimes", "never,rarely,sometimes"),
    ],
)
def test_a_scale_of_words_gains_no_midpoint_that_may_never_have_been_offered(used, scale):
    assert target(used.split(",")).scales[0].names == tuple(scale.split(","))


@pytest.mark.parametrize("levels", [(), "1..5"])
@pytest.mark.parametrize("ends", [1, 5])
def test_a_scale_with_only_its_ends_labelled_is_one_of_numbers(levels, ends):
    read = target(["1 - Poor", "5 (best)"] * ends + [2, 4, 4], levels=levels)
    assert read.ratings.tolist() == [1, 5] * ends + [2, 4, 4]
    assert read.scales[0].levels == (1, 2, 3, 4, 5)


@pytest.mark.parametrize(
    "cells",
    [
        *([*MARKS, *codes] for codes in ([-9], [-1], [8, 9], ["6 - Not applicable"])),
        [0, 1, 1, 9],
        [*range(30, 100), -99],
        ["1 - Poor", "2 - Fair", "3 - Good", "99 - Skipped"],
    ],
)
def test_a_code_for_no_answer_is_refused(cells):
    with pytest.raises(OrdinateError, match="`missing`"):
        target(cells)


@pytest.mark.parametrize(
    "cells", [[-1, 0, 1, 2], [-1, 1], [1, 5, 9], [1, 2, 3, 6, 9], [-9, -4, 0, 3]]
)
def test_a_real_scale_is_not_taken_for_one_with_a_code(cells):
    assert target(cells).ratings.tolist() == cells


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("", "Overall average,,3.02\n"),
        ("    Points Possible,,10\n", ""),
        ("", "Average,,3\nSD,,1\n"),
        ("", ",,2.88\n"),
    ],
)
def test_a_gradebooks_summary_is_no_rating(tmp_path, above, below):
    rows = "".join(f"p{n},answer {n},{mark}\n" for n, mark in enumerate(MARKS))
    (tmp_path / "a.csv").write_text(f"pupil,text,y\n{above}{rows}{below}")
    with pytest.raises(OrdinateError, match=r"row of totals|average of the rows"):
        collect_ratings(read_table(tmp_path / "a.csv", Reading()), Columns(targets="y"))


def test_a_row_with_nothing_but_its_unnamed_index_is_unrated(tmp_path):
    (tmp_path / "a.csv").write_text(",text,y\n0,a,1\n1,,\n2,b,2\n")
    ratings = collect_ratings(
        read_table(tmp_path / "a.csv", Reading(), ["y"]), Columns(targets="y")
    )
    assert ratings.targets[0].items.tolist() == [0, 2]


def test_a_point_among_decimal_commas_marks_thousands():
    assert to_numbers(pl.Series(["950,5", "1.200"])).to_list() == [950.5, 1200]
    assert to_numbers(pl.Series(["3,5", "2.5", "1.125"])).to_list() == [3.5, 2.5, 1.125]


def test_predictions_are_never_matched_to_ratings_by_the_target():
    with pytest.raises(OrdinateError, match="`id`"):
        ordinate.evaluate(
            pl.DataFrame({"y": [3, 2, 1]}), pl.DataFrame({"y": [1, 2, 3]}), targets="y"
        )


def test_a_targets_name_may_hold_an_equals_sign():
    name = "Rating (1=bad, 5=good)"
    table = pl.DataFrame({name: MARKS, "judge": MARKS})
    assert ordinate.evaluate(table, targets=name, prediction={name: "judge"})["score"] == 1


def test_durations_are_seconds_and_groups_ignore_case():
    names = [name for letter in "abcdefgh" for name in (letter, letter.upper())] * 2
    table = pl.DataFrame({"y": MARKS, "who": names, "took": dt.timedelta(minutes=2)})
    recipe = Request.of(**{"targets": "y", "feature": "took", "group": "who"})
    dataset = load_dataset(table, None, recipe)
    assert (dataset.inputs.numbers == 120).all()
    assert dataset.group.max() + 1 == 8


@pytest.mark.parametrize(
    ("who", "when", "cause"),
    [("S0", "1710430000000", "spell them alike"), ("s0", "1.71043E+12", "rounded")],
)
def test_a_log_that_a_spreadsheet_has_spoilt_is_refused(who, when, cause):
    table = pl.DataFrame({"who": [f"s{n}" for n in range(len(MARKS))], "y": MARKS})
    log = pl.DataFrame({"who": ["s0", who], "when": ["1710430000000", when], "what": "quiz"})
    options = {"targets": "y", "entity": "who", "time": "when", "event": "what", "as_of": "end"}
    with pytest.raises(OrdinateError, match=cause):
        load_dataset(table, log, Request.of(**options))
