"""What `predict` and `decode` write, and what they never write over."""

import datetime as dt
import gzip
import json
import shutil
import subprocess
import sys
import time

import polars as pl
import pytest
import xlsxwriter
from serving import client

import ordinate
from ordinate import OrdinateError
from ordinate.model import new_rows

ROW = {"question": "the river", "answer": "good water"}
KEPT = [0.5, True, [1, 2], {"a": 1}, "0.5", None, 7, 2**70, "é"]


@pytest.mark.parametrize("batch", [1, 100])
def test_kept_json_values_are_unchanged(run, tmp_path, monkeypatch, batch):
    monkeypatch.setattr(new_rows, "_BATCH_ROWS", batch)
    rows = [ROW | {"extra": value} for value in KEPT]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for suffix in ("jsonl", "parquet", "xlsx", "csv"):
        ordinate.predict(run, tmp_path / "in.jsonl", keep="extra", out=tmp_path / f"out.{suffix}")
    written = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    with client(run) as http:
        served = http.post("/predict", json={"rows": rows, "keep": ["extra"]}).json()["predictions"]
    for found in (written, served):
        assert repr([row["extra"] for row in found]) == repr(KEPT)
    assert pl.read_csv(tmp_path / "out.csv")["extra"][:4].to_list() == [
        "0.5",
        "true",
        "[1, 2]",
        '{"a": 1}',
    ]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx"])
def test_kept_durations_and_bytes_are_spelt_out(run, tmp_path, suffix):
    extras = {"took": dt.timedelta(seconds=90), "bytes": b"\xff\xff\x00", "list": [b"abc"]}
    out = tmp_path / f"out.{suffix}"
    ordinate.predict(run, pl.DataFrame([ROW | extras]), keep=list(extras), out=out)
    read = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "xlsx": pl.read_excel}[suffix]
    assert read(out).select("took", "bytes").row(0) == ("PT1M30S", "ffff00")


def test_emoji_that_a_cell_cannot_hold_are_refused_and_not_cut(run, tmp_path):
    def write(count):
        table = pl.DataFrame([ROW | {"extra": "😀" * count}])
        ordinate.predict(run, table, keep="extra", out=tmp_path / "out.xlsx")

    with pytest.raises(OrdinateError, match="40,000 is over the limit"):
        write(20_000)
    write(16_000)
    assert pl.read_excel(tmp_path / "out.xlsx")["extra"][0] == "😀" * 16_000


@pytest.mark.parametrize("name", ["1.txt", "1.tab", "1.jsonl.gz", "1.parquet.gz", "1.zip"])
def test_no_shard_is_passed_over(run, tmp_path, name):
    (tmp_path / "0.jsonl").write_text(json.dumps(ROW))
    (tmp_path / "README.txt").write_text("Two shards.")
    (tmp_path / name).write_text(pl.DataFrame([ROW]).write_csv(separator="\t"))
    if "json" in name:
        (tmp_path / name).write_bytes(gzip.compress(json.dumps(ROW).encode()))
    if name in ("1.parquet.gz", "1.zip"):
        with pytest.raises(OrdinateError, match=f"{name} may hold rows"):
            run.predict(tmp_path)
    else:
        assert len(run.predict(tmp_path)) == 2


def test_only_earlier_predictions_are_written_over(quick_fit, simulate, tmp_path):
    """The rated table here is a corrected output, and so looks just like predictions."""
    table = simulate(30).select("id", "answer", mark="quality", mark_raw="noise")
    table.write_csv(tmp_path / "rated.csv")
    run = quick_fit(tmp_path / "rated.csv", text="answer", folds=2)
    table.select("id", "mark").write_excel(tmp_path / "people.xlsx")
    run.predict(table).with_columns(comment=1).write_csv(tmp_path / "annotated.csv")
    with xlsxwriter.Workbook(tmp_path / "sheets.xlsx") as book:
        for frame in (run.predict(table), table.select("id", "mark")):
            frame.write_excel(book)
    for name in ("rated.csv", "people.xlsx", "annotated.csv", "sheets.xlsx"):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(OrdinateError, match="holds more than earlier predictions"):
            ordinate.predict(run, table, out=tmp_path / name, ratings_only=True)
        assert (tmp_path / name).read_bytes() == before
    for options in ({"keep": "answer"}, {}, {"ratings_only": True}, {"ratings_only": True}, {}):
        ordinate.predict(run, table, out=tmp_path / "out.csv", **options)


def test_predictions_that_somebody_corrected_are_not_written_over(run, simulate, tmp_path):
    ordinate.predict(run, simulate(5), out=(out := tmp_path / "out.csv"))
    pl.read_csv(out).with_columns(quality=6 - pl.col("quality")).write_csv(out)
    corrected = out.read_bytes()
    with pytest.raises(OrdinateError, match="or other ratings"):
        ordinate.predict(run, simulate(5), out=out)
    assert out.read_bytes() == corrected


def test_no_command_writes_over_a_runs_files(command, run, simulate, tmp_path):
    other = shutil.copytree(run.path, tmp_path / "other")
    simulate().write_csv(table := tmp_path / "t.csv")
    truth = "--truth", table, "--target", "quality"
    for words in (
        (
            "decode",
            other / "oof.csv",
            *truth,
            "--apply",
            other / "oof.csv",
            "--out",
            other / "review.csv",
        ),
        ("evaluate", other / "oof.csv", *truth, "--report", other / "report.html"),
        ("predict", run.path, table, "--out", other / "oof.csv"),
        ("explain", run.path, table, "--out", other / "model/encoders/0/config.json"),
    ):
        code, _, message = command(*words)
        assert (code, "is part of a run" in message) == (2, True)


def test_a_killed_prediction_leaves_nothing_for_good(run, simulate, tmp_path):
    pl.concat([simulate()] * 1000).write_csv(tmp_path / "t.csv")
    (out := tmp_path / "out").mkdir()
    words = sys.executable, "-m", "ordinate", "predict", run.path, tmp_path / "t.csv"
    for stop, left in (("terminate", 0), ("kill", 1)):
        with subprocess.Popen([*words, "--out", out / "rated.csv"]) as process:
            while not any(out.iterdir()) and process.poll() is None:
                time.sleep(0.01)
            getattr(process, stop)()
        assert len(list(out.iterdir())) == left
    ordinate.predict(run, simulate(3), out=out / "rated.csv")
    assert [file.name for file in out.iterdir()] == ["rated.csv"]
