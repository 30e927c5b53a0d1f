"""Saved runs: those of every released format, and any that a fit can save."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from saved_runs import options_of

import ordinate
from ordinate.fitting import fit as fitting
from ordinate.model.folder import FORMAT
from ordinate.recipe import load_recipe

FIRST_FORMATS = {"heads": 1, "network": 1, "events": 1, "student": 1, "pairs": 2, "weekly": 2}


@pytest.mark.parametrize(
    ("version", "kind"),
    [(n, kind) for kind, first in FIRST_FORMATS.items() for n in range(first, FORMAT + 1)],
)
def test_a_saved_run_opens_whole_and_predicts_as_it_did(version, kind):
    folder = Path(__file__).with_name(f"format_{version}")
    run, wanted = ordinate.Run(folder / kind), pl.read_csv(folder / f"{kind}.csv")
    rated = run.predict(folder / "rows.parquet", **options_of(run.path))
    raw = pl.selectors.matches("_raw$|_score$|_p_")  # processors round these differently
    assert_frame_equal(rated.select(raw), wanted.select(raw), abs_tol=0.02)
    assert rated.columns == wanted.columns
    assert (
        rated.select(~raw).cast(pl.String).to_numpy()
        == wanted.select(~raw).cast(pl.String).to_numpy()
    ).mean() > 0.95
    assert len(run.oof) == 40 * (len(run.model.schema.moments) or 1)
    assert load_recipe(run.path / "recipe.toml") == run.model.recipe
    assert "verdict" in str(run)
    assert ordinate.compare(run, run)["runs"][0]["difference"] == 0


def test_a_model_of_format_1_says_why_it_has_no_chances():
    folder = Path(__file__).with_name("format_1")
    with pytest.raises(ordinate.OrdinateError, match="Refit it"):
        ordinate.load(folder / "heads").predict(folder / "rows.parquet", probabilities=True)


@settings(max_examples=8)
@given(
    name=st.text("aé=*,<\"'字 ", min_size=1, max_size=5).map("t{}t".format),
    levels=st.sampled_from(
        [[1, 2, 3, 4, 5], [0, 0.5, 1, 1.5, 4], [-2.13, 0.7, 1e3, 1.1e3, 2e3], list("vwxyz")]
    ),
    metric=st.sampled_from(["qwk", "spearman", "rmse"]),
    decoder=st.sampled_from(["auto", "optimal", "dbscan", "anchor", "clip", "none"]),
)
def test_what_is_loaded_from_anywhere_is_what_was_saved(
    simulate, tmp_path_factory, name, levels, metric, decoder
):
    folder, saved, save = tmp_path_factory.mktemp("saved"), [], fitting.save_model
    table = simulate(40).with_columns(
        pl.col("quality")
        .replace_strict([1, 2, 3, 4, 5], pl.Series(levels, strict=False))
        .alias(name)
    )
    (folder / "r.toml").write_text("folds = 2\nmembers = [{kind = 'ngrams'}, {kind = 'kernel'}]")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "save_model", lambda model: (saved.append(model), save(model)))
        ordinate.fit(
            table,
            text="answer",
            targets=name,
            levels=levels,
            metric=metric,
            decoder=decoder,
            recipe=folder / "r.toml",
            out=folder / "run",
        )
    loaded = ordinate.load(shutil.move(folder / "run/model", folder / "moved"))._runtime.saved
    assert loaded.spec == saved[0].spec
    for (ours,), (theirs,) in zip(loaded.states, saved[0].states, strict=True):
        assert {k: v.tolist() for k, v in ours.items()} == {
            k: v.tolist() for k, v in theirs.items()
        }
