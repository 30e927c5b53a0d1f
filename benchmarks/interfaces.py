"""Every command and the Python API, on simulated texts and events of three sizes."""

import argparse
import logging
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sets import DataSet
from timing import seconds, timed

import ordinate
from ordinate.demo.replies import TABLE
from ordinate.limits import EXPLAINED_ROWS

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from logs import FLAGS, course

IN_PYTHON = 1000


def texts(rows):
    """Distinct runs of about eight words from the demo, with a rating that follows some of them."""
    random = np.random.default_rng(rows)
    words = " ".join(pl.read_csv(TABLE)["reply"]).split()
    made = [
        " ".join(words[a : a + 4] + words[b : b + 4])
        for a, b in random.integers(len(words), size=(rows, 2))
    ]
    grade = np.clip(
        np.round([text.count("e") / 2 for text in made] + random.normal(0, 0.5, rows)), 1, 4
    )
    return pl.DataFrame(
        {
            "id": range(rows),
            "text": made,
            "grade": grade,
            "system": random.choice(list("abcde"), rows),
        }
    )


def show(label, rows, words, call):
    """The command, and on the smaller tables the same in Python."""
    took, megabytes = timed(*words)
    in_python = f"; Python {seconds(call):.3f} s" if rows <= IN_PYTHON else ""
    print(f"{label:18}{rows:>8,}: {took:.2f} s, {megabytes:.0f} MB{in_python}", flush=True)


class Simulated:
    """A table and any log, both in memory and as files."""

    def __init__(self, kind, rows, folder):
        self.kind, self.rows, self.folder = kind, rows, folder
        self.table, self.log = (texts(rows), None) if kind == "texts" else course(rows, seed=rows)
        self.file = folder / f"{kind}-{rows}.csv"
        self.run = self.file.with_suffix("")
        self.table.write_csv(self.file)
        self.words = [self.file]
        if self.log is not None:
            self.log.write_parquet(self.file.with_suffix(".parquet"))
            self.words += ["--events", self.file.with_suffix(".parquet")]

    def new(self, name):
        return Path(tempfile.mkdtemp(dir=self.folder), name)


def learning(data):
    options = {"text": "text"} if data.log is None else FLAGS | {"event": ["what", "mark"]}
    options |= {"targets": "grade", "preset": "fast"}
    words = ["fit", *data.words, *DataSet("", options).flags(), "--out", data.run]
    call = partial(ordinate.fit, data.table, events=data.log, out=data.new("run"), **options)
    show(f"fit, {data.kind}", data.rows, words, call)
    if data.log is None:
        words = ["compress", data.run, data.file, "--out", data.new("run")]
        call = partial(ordinate.compress, data.run, data.table, out=data.new("run"))
        show("compress", data.rows, words, call)


def rating(data, run, model):
    for name, out in (("predict", "out.parquet"), ("explain", "out.html")):
        if name == "predict" or data.rows <= EXPLAINED_ROWS:
            call = partial(getattr(model, name), data.table, events=data.log)
            words = [name, run, *data.words, "--out", data.new(out)]
            show(f"{name}, {data.kind}", data.rows, words, call)


def scoring(data):
    rated = ordinate.Run(data.run).oof.with_columns(data.table["system"])
    rated.write_csv(file := data.new("rated.csv"))
    for name, options in (
        ("evaluate", {"report": str(data.new("report.html"))}),
        ("decode", {}),
        ("summarise", {"by": "system"}),
    ):
        options |= {"targets": "grade"}
        words = [name, file, "--truth", data.file, *DataSet("", options).flags()]
        show(name, data.rows, words, partial(getattr(ordinate, name), rated, data.table, **options))
    runs = data.run, data.run
    show("compare", data.rows, ["compare", *runs], partial(ordinate.compare, *runs))


def one_kind(kind, sizes, folder):
    """Rows are rated by the model of the first size."""
    tables = [Simulated(kind, rows, folder) for rows in sizes]
    for data in tables:
        learning(data)
        if data is tables[0]:
            model = ordinate.load(data.run)
            model._runtime.warm_up()
            rating(Simulated(kind, 1, folder), data.run, model)
        rating(data, tables[0].run, model)
        if data.log is None:
            scoring(data)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--kinds", nargs="+", default=["texts", "events"])
    arguments.add_argument("--sizes", nargs="+", type=int, default=[1000, 10_000, 100_000])
    given = arguments.parse_args()
    logging.getLogger("ordinate").setLevel("WARNING")
    for kind in given.kinds:
        with tempfile.TemporaryDirectory() as scratch:
            one_kind(kind, given.sizes, Path(scratch))
