"""Every command and the Python API, on simulated texts and events of three sizes."""

import argparse
import logging
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from timing import seconds, timed

import ordinate
from ordinate.demo.replies import TABLE

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from logs import FLAGS, course

LABELS = ["--target", "grade"]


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


def show(label, rows, words, call=None):
    took, megabytes = timed(*words)
    in_python = f"; Python {seconds(call):.3f} s" if call else ""
    print(
        f"{label:20}{rows:>8,} rows: command {took:.2f} s, {megabytes:.0f} MB{in_python}",
        flush=True,
    )


def one_kind(kind, sizes, folder):
    def files(rows):
        table, log = (texts(rows), None) if kind == "text" else course(rows, seed=rows)
        table.write_csv(folder / "table.csv")
        if log is not None:
            log.write_parquet(folder / "log.parquet")
        return (
            table,
            log,
            [
                folder / "table.csv",
                *(["--events", folder / "log.parquet"] if kind == "events" else []),
            ],
        )

    inputs = ["--text", "text"]
    if kind == "events":
        inputs = [
            "--entity",
            FLAGS["entity"],
            "--time",
            FLAGS["time"],
            "--as-of",
            FLAGS["as_of"],
            "--event",
            "what",
            "--event",
            "mark",
        ]
    for rows in sizes:
        run = folder / f"{kind}-{rows}"
        table, _, given = files(rows)
        show(f"fit, {kind}", rows, ["fit", *given, *LABELS, *inputs, "--preset=fast", "--out", run])
        if kind == "text":
            scoring(run, table, folder)
    run = folder / f"{kind}-{sizes[0]}"
    model = ordinate.load(run)
    model._runtime.warm_up()
    if kind == "text":
        show(
            "compress", sizes[0], ["compress", run, *files(sizes[0])[2], "--out", folder / "small"]
        )
    for rows in (1, *sizes):
        table, log, given = files(rows)
        call = partial(model.predict, table, events=log) if rows < 100_000 else None
        show(
            f"predict, {kind}",
            rows,
            ["predict", run, *given, "--out", folder / "out.parquet"],
            call,
        )
        if rows == 1:
            show(
                f"explain, {kind}",
                rows,
                ["explain", run, *given, "--out", folder / "out.html"],
                partial(model.explain, table, events=log),
            )


def scoring(run, table, folder):
    rows, rated, truth = (
        len(table),
        ordinate.Run(run).oof.with_columns(table["system"]),
        ["--truth", folder / "table.csv", *LABELS],
    )
    rated.write_csv(file := folder / "rated.csv")
    show(
        "evaluate --report",
        rows,
        ["evaluate", file, *truth, "--report", folder / "r.html"],
        partial(ordinate.evaluate, rated, table, targets="grade", report=folder / "r.html"),
    )
    show(
        "decode",
        rows,
        ["decode", file, *truth],
        partial(ordinate.decode, rated, table, targets="grade"),
    )
    show(
        "summarise",
        rows,
        ["summarise", file, *truth, "--by", "system"],
        partial(ordinate.summarise, rated, table, by="system", targets="grade"),
    )
    show("compare", rows, ["compare", run, run], partial(ordinate.compare, run, run))


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--kinds", nargs="+", default=["text", "events"])
    arguments.add_argument("--sizes", nargs="+", type=int, default=[1000, 10_000, 100_000])
    given = arguments.parse_args()
    logging.getLogger("ordinate").setLevel("WARNING")
    for kind in given.kinds:
        with tempfile.TemporaryDirectory() as scratch:
            one_kind(kind, given.sizes, Path(scratch))
