"""The saved model and its predictions."""

import json
import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
from logs import FLAGS, course
from polars.testing import assert_frame_equal

import ordinate
from ordinate import OrdinateError
from ordinate.encoders.onnx_backend import OnnxBackend
from ordinate.encoders.torch_backend import TorchBackend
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


def test_int8_floats_and_torch_predict_alike(run, simulate, monkeypatch):
    table = simulate(seed=5)
    estimates = []
    for name, kind in (("", OnnxBackend), ("float", OnnxBackend), ("torch", TorchBackend)):
        monkeypatch.setenv("ORDINATE_BACKEND", name)
        model = ordinate.load(run.path, device="cpu")
        estimates.append(model.predict(table)["quality_raw"])
        (encoder,) = model._runtime.toolkit.encoders.values()
        assert isinstance(encoder.backend, kind)
    int8, floats, by_torch = estimates
    assert (floats - by_torch).abs().max() < 0.02 * table["quality"].std()
    assert 0 < (floats - int8).abs().max() < 0.05 * table["quality"].std()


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
    "file",
    [
        "model.json",
        "members/0-0.safetensors",
        "encoders/0/model.safetensors",
        "encoders/0/ranges.safetensors",
    ],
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


def without_torch(code, cache, *arguments):
    """Run a program in which importing torch fails. `run` and `table` are its arguments."""
    start = "import sys; sys.modules['torch'] = None; import ordinate; run, table = sys.argv[1:];"
    environment = os.environ | {"ORDINATE_CACHE": str(cache)}
    words = sys.executable, "-c", start + code, *arguments
    return subprocess.run(words, env=environment, capture_output=True, text=True)


def test_the_command_imports_no_slow_library_that_trees_can_do_without(tmp_path):
    table, log = course(40)
    run = ordinate.fit(table, events=log, out=tmp_path / "run", folds=2, **FLAGS)
    table.write_csv(tmp_path / "new.csv")
    log.write_csv(tmp_path / "log.csv")
    python = sys.executable, "-X", "importtime", "-m", "ordinate"
    words = "predict", run.path, tmp_path / "new.csv", "--events", tmp_path / "log.csv"
    told = subprocess.run([*python, *words], capture_output=True, text=True, check=True).stderr
    packages = set(re.findall(r"\| +(\w+)", told))
    assert "xgboost" in packages
    assert not packages & {"torch", "onnxruntime", "joblib", "pandas"}


def test_a_copied_model_needs_neither_torch_nor_a_cache(copy, simulate, tmp_path):
    simulate(9).write_csv(table := tmp_path / "t.csv")
    code = "print(ordinate.load(run, device='cpu').predict(table)['quality'].to_list())"
    wanted = ordinate.load(copy, device="cpu").predict(table)["quality"].to_list()
    assert without_torch(code, tmp_path / "cache", copy, table).stdout == f"{wanted}\n"


def test_heads_and_the_scoring_commands_never_need_torch(fit, simulate, tmp_path):
    (tmp_path / "r.toml").write_text("members = [{kind = 'mlp'}, {kind = 'ngrams'}]")
    run = fit(simulate(40), recipe=tmp_path / "r.toml", folds=2)
    simulate(40).write_csv(table := tmp_path / "t.csv")
    code = (
        "import ordinate.cli.main; rated = ordinate.load(run, device='cpu').predict(table);"
        "ordinate.decode(rated, table, targets='quality'); ordinate.compare(run, run);"
        "print(ordinate.evaluate(rated, table, targets='quality')['n'])"
    )
    assert without_torch(code, tmp_path / "empty", run.path, table).stdout == "40\n"
