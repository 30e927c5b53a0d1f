"""Properties of scales, target specs and crops, on generated inputs."""

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from ordinate.encoders.crop import kept_spans
from ordinate.ratings.levels import declared_scale
from ordinate.ratings.targets import expand_targets
from ordinate.scale import Scale
from ordinate.tables.names import plain
from ordinate.tables.table import Table


@given(st.integers(-5, 5), st.sampled_from([0.25, 0.5, 1]), st.sets(st.integers(2, 19)))
def test_an_inferred_scale_is_the_declared_one_whichever_levels_were_used(low, step, used):
    ratings = low + step * np.array([0.0, 1, *used])
    assert Scale.infer(ratings) == declared_scale(f"{low}..{ratings.max():g}:{step}")


@given(st.sets(st.integers(-50, 50), min_size=2, max_size=9), st.floats(-100, 100))
def test_snapping_gives_the_nearest_level(levels, score):
    (snapped,) = Scale.of_levels(sorted(levels)).snap(np.array([score]))
    assert snapped in levels
    assert abs(snapped - score) <= min(abs(level - score) for level in levels) + 1e-9


@given(
    st.lists(
        st.text("abÉ*=,.[ ", min_size=1, max_size=4).map(str.strip).filter(bool),
        min_size=1,
        max_size=6,
        unique_by=plain,
    )
)
def test_a_columns_own_name_means_that_column_in_any_case(names):
    table = Table("t", pl.DataFrame({name: [1] for name in names}), np.array([2]))
    assert expand_targets([f" {name.swapcase()}" for name in names], table) == {
        name: [name] for name in names
    }


@given(st.permutations(["a1", "a2", "b1", "b2", "c"]), st.integers(0, 4), st.integers(0, 4))
def test_ranges_and_globs_follow_the_tables_order(names, first, more):
    table, wanted = (
        Table("t", pl.DataFrame({name: [1] for name in names}), np.array([2])),
        names[first : first + more + 1],
    )
    assert list(expand_targets([f"{wanted[0]}..{wanted[-1]}"], table)) == wanted
    assert expand_targets(["mean=a*"], table) == {
        "mean": [name for name in names if name[0] == "a"]
    }


@given(st.integers(0, 60), st.integers(2, 40), st.sampled_from(["start", "end", "middle", "ends"]))
def test_a_crop_keeps_all_that_fits_in_order_and_the_ends_that_it_names(length, budget, crop):
    kept = [place for span in kept_spans(length, budget, crop) for place in range(length)[span]]
    assert (len(kept), kept) == (min(length, budget), sorted(set(kept)))
    assert not length or crop not in ("start", "ends") or kept[0] == 0
    assert not length or crop not in ("end", "ends") or kept[-1] == length - 1
