"""The saved model and its predictions."""

import json
import shutil
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ordinate
from ordinate import OrdinateError
from ordinate.model import new_rows


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run.path / "model", tmp_path / "moved")


def test_new_rows_are_rated_on_the_scale_in_order(run, simulate):
    table = simulate(seed=5).reverse()
    rated = run.predict(table, keep="answer")
    assert rated.columns == [
        "id",
        "answer",
        "quality",
        "quality_raw",
        "noise",
        "noise_raw",
        "flags",
    ]
    assert rated["id"].equals(table["id"])
    assert (rated["quality"] == table["quality"]).mean() > 0.85
    assert run.predict(table, ratings_only=True).columns == ["id", "quality", "noise"]


def test_a_row_is_rated_the_same_alone_and_in_any_batch(run, simulate, monkeypatch):
    table = simulate(12, seed=5).with_columns(
        question=pl.col("question").str.replace("the", "the " * 90)
    )
    together = run.predict(table)
    monkeypatch.setattr(new_rows, "_BATCH_ROWS", 1)
    assert_frame_equal(run.predict(table), together, abs_tol=1e-3)


def test_the_back_ends_agree_within_two_percent_of_the_spread(run, simulate, monkeypatch):
    table = simulate(seed=5)
    usual = run.predict(table)["quality_raw"]
    monkeypatch.setenv("ORDINATE_BACKEND", "torch")
    other = ordinate.load(run.path).predict(table)["quality_raw"]
    assert (usual - other).abs().max() < 0.02 * table["quality"].std()


def test_a_moved_model_needs_no_network_and_no_cache(run, simulate, copy, tmp_path, monkeypatch):
    expected = run.predict(simulate(9))
    monkeypatch.setenv("ORDINATE_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr("socket.socket", None)
    assert_frame_equal(ordinate.load(copy).predict(simulate(9)), expected)


def test_a_pandas_frame_comes_back_as_one_on_its_index(run, simulate):
    frame = pd.DataFrame(simulate(3).drop("id").to_dict(as_series=False), index=[7, 8, 9])
    rated = run.predict(frame)
    assert (rated.index.tolist(), rated["row"].tolist()) == ([7, 8, 9], [1, 2, 3])


def test_a_table_of_no_rows_gives_the_header(run, simulate):
    assert run.predict(simulate(3)[:0]).schema == run.predict(simulate(3)).schema


def test_a_kept_column_cannot_hide_a_prediction(run, simulate):
    with pytest.raises(OrdinateError, match='two columns named "quality"'):
        run.predict(simulate(3), keep="quality")


def test_the_model_holds_no_training_text(run, simulate):
    saved = b"".join(file.read_bytes() for file in (run.path / "model").rglob("*.*"))
    assert not any(text.encode() in saved for text in simulate()["answer"])


@pytest.mark.parametrize(
    "file", ["model.json", "members/0-0.safetensors", "encoders/0/model.safetensors"]
)
def test_a_damaged_model_is_named(copy, file):
    (copy / file).write_bytes((copy / file).read_bytes()[:-9])
    with pytest.raises(OrdinateError, match="damaged"):
        ordinate.load(copy)


def test_a_changed_figure_in_a_model_is_noticed(copy):
    file = copy / "model.json"
    file.write_text(file.read_text().replace('"weights":[', '"weights":[7,', 1))
    with pytest.raises(OrdinateError, match="not the file that was saved"):
        ordinate.load(copy)


def test_a_newer_model_asks_for_an_upgrade(copy):
    (copy / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(OrdinateError, match="Upgrade"):
        ordinate.load(copy)


def test_a_model_cannot_link_outside_its_folder(copy, tmp_path):
    file = copy / "encoders/0/config.json"
    file.symlink_to(file.rename(tmp_path / "elsewhere.json"))
    with pytest.raises(OrdinateError, match="outside the model"):
        ordinate.load(copy)


def test_prediction_and_scoring_load_no_torch(run, simulate, tmp_path):
    simulate().write_csv(tmp_path / "t.csv")
    code = (
        "import sys, ordinate, ordinate.cli.main; run, table = sys.argv[1:];"
        "rated = ordinate.load(run, device='cpu').predict(table);"
        "ordinate.evaluate(rated, table, targets='quality'); ordinate.decode(rated, table, "
        "targets='quality');"
        "print('torch' in sys.modules)"
    )
    assert (
        subprocess.check_output(
            [sys.executable, "-c", code, run.path, tmp_path / "t.csv"], text=True
        )
        == "False\n"
    )
