"""Target specs, scales, raters, groups and folds."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ordinate import OrdinateError
from ordinate.io.read import read_table
from ordinate.ratings.ratings import collect_ratings
from ordinate.ratings.targets import expand_targets
from ordinate.scale import Scale
from ordinate.settings.sections import Columns, Reading


def table(missing=(), **columns):
    return read_table(pl.DataFrame(columns, strict=False), Reading(missing=missing))


def ratings(cells, missing=(), **options):
    return collect_ratings(table(missing, y=cells), Columns(targets="y", **options))


@pytest.mark.parametrize(
    ("spec", "expanded"),
    [
        ("B1", {"b1": ["b1"]}),
        ("a..b2", {"a": ["a"], "b1": ["b1"], "b2": ["b2"]}),
        ("b*", {"b1": ["b1"], "b2": ["b2"]}),
        ("b=b1, b2", {"b": ["b1", "b2"]}),
        ("b=b?", {"b": ["b1", "b2"]}),
        ("c=d..e", {"c=d..e": ["c=d..e"]}),
    ],
)
def test_target_specs(spec, expanded):
    assert (
        expand_targets([spec], table(**{name: [1] for name in ("a", "b1", "b2", "c=d..e")}))
        == expanded
    )


@pytest.mark.parametrize(
    ("given_", "levels", "short"),
    [
        ([1, 2, 4, 5], [1, 2, 3, 4, 5], True),
        ([1, 3, 5], [1, 2, 3, 4, 5], True),
        ([1, 2.5, 3], [1, 1.5, 2, 2.5, 3], True),
        ([0, 50, 75], [0, 25, 50, 75], True),
        (
            [0, 1 / 3, 0.5, 0.6666666666666666, 0.6666666666666667] * 4,
            [0, 1 / 3, 0.5, 2 / 3],
            False,
        ),
        ([0.123, 0.5, 7.77], [], False),
    ],
)
def test_a_scale_is_read_from_the_ratings(given_, levels, short):
    scale = Scale.infer(np.array(given_, float))
    assert scale.levels == pytest.approx(levels)
    assert scale.is_short == short


@given(st.lists(st.floats(-1e3, 1e3), min_size=2, unique=True))
def test_squeezing_keeps_order_and_range(scores):
    squeezed = Scale(1, 5).squeeze(np.sort(scores))
    assert (np.diff(squeezed) >= 0).all()
    assert ((squeezed > 1) & (squeezed < 5)).all()


@pytest.mark.parametrize(
    ("cells", "levels", "values"),
    [
        (["Good ", "poor", "GOOD"], (), [2, 0, 2]),
        (["1 - Weak", "4 - Strong", "2 - Fair"], (), [1, 4, 2]),
        (["None", "Full", "some"], ["None", "Some", "Full"], [0, 2, 1]),
        (["1,5", "5", "NA"], "y=1..5:0.5", [1.5, 5, np.nan]),
    ],
)
def test_levels_in_words_and_declared(cells, levels, values):
    np.testing.assert_equal(ratings(cells, levels=levels).mean[:, 0], values)


@pytest.mark.parametrize(
    ("cells", "levels", "message"),
    [
        (["red", "blue"], (), 'levels="poor'),
        (
            ["good", "god"],
            "poor,fair,good",
            'row 2, column "y": "god" is not one of poor, fair, good',
        ),
        ([1, 6], "1..5", '"6" is not one of 1, 2, 3, 4, 5'),
        ([4, 5, 3, -999], (), '(?s)row 4, .*"-999".*`missing`'),
        ([1, 2, 4, 5, 9], (), '"9" is far from every other'),
        (['[{"rating":4}]'], (), "list or an object"),
        (
            ["How good?", '{"ImportId":"Q1"}', "4", "5", "3"],
            (),
            "row 1, .* is not a number. 1 more",
        ),
        ([1, 2], "5..1", "do not lead"),
        ([1, 2], "z=1..5", '"z" is not a target'),
    ],
)
def test_a_bad_rating_is_named(cells, levels, message):
    with pytest.raises(OrdinateError, match=message):
        ratings(cells, levels=levels)


def test_a_declared_code_is_left_out():
    assert np.nanmean(ratings([4.0, 5.0, 3.0, -999.0], missing="-999").mean) == 4


def test_a_mark_that_lost_its_point_is_named():
    cells = np.append(np.random.default_rng(0).normal(55, 12, 200).round(1), [655])
    with pytest.raises(OrdinateError, match=r"655.* is far from every other rating"):
        ratings(cells)


def test_a_long_tail_is_no_stray_code():
    cells = np.random.default_rng(0).lognormal(0, 3, 500)
    assert ratings(cells).targets[0].scales[0].high == pytest.approx(cells.max())


def test_raters_are_averaged_and_the_scale_is_the_individual_one():
    long = table(item=["b", "a", "b", "a"], who=[1, 1, 2, 2], y=[1, 3, 2, None])
    wide = table(y1=[1, 3], y2=[2, None])
    for found in (
        collect_ratings(long, Columns(targets="y", id="item", rater="who")),
        collect_ratings(wide, Columns(targets="y=y1,y2")),
    ):
        assert found.mean[:, 0].tolist() == [1.5, 3]
        assert found.targets[0].scales[0].levels == (1, 2, 3)


def test_rows_of_one_id_must_be_ratings_of_one_item():
    rows = table(id=[1, 1], who=[1, 2], text=["a", "b"], y=[1, 2])
    with pytest.raises(OrdinateError, match="add `rater`"):
        collect_ratings(rows, Columns(targets="y", id="id"))
    with pytest.raises(OrdinateError, match="differs from an earlier row"):
        collect_ratings(rows, Columns(targets="y", id="id", rater="who", text="text"))


def test_each_task_has_its_own_scale():
    found = collect_ratings(
        table(task=list("aaBb"), y=[0, 1, 1, 3]), Columns(targets="y", task="task")
    )
    assert [scale.levels for scale in found.targets[0].scales] == [(0, 1), (1, 2, 3)]
