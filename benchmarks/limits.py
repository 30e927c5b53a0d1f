"""How soon an input just past each limit is refused, with memory capped at 2 GB."""

import resource
import subprocess
import tempfile
import time
from pathlib import Path

import polars as pl
from timing import ORDINATE

from ordinate import limits


def refused(label, *words):
    start = time.perf_counter()
    done = subprocess.run(
        [*ORDINATE, "fit", *words, "--out", folder / "run"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30)),
    )
    assert done.returncode == 2, done.stderr
    assert "limit" in done.stderr or "at most" in done.stderr, done.stderr
    print(f"{label}: {time.perf_counter() - start:.1f} s", flush=True)


def saved(row, count, suffix):
    file = folder / f"{count}.{suffix}"
    frame = pl.concat(
        [pl.DataFrame(row).sample(100_000, with_replacement=True).lazy()] * (count // 100_000 + 1)
    )
    getattr(frame, f"sink_{suffix}")(file)
    return file


with tempfile.TemporaryDirectory() as scratch:
    folder, text = Path(scratch), ["--text", "text", "--target", "mark*"]
    for suffix in ("csv", "ndjson", "parquet"):
        refused(
            f"rated rows, {suffix}",
            saved({"text": "a short answer", "mark": 1}, limits.RATED_ROWS, suffix),
            *text,
        )
        long = pl.DataFrame({"text": ["a" * (limits.TEXT_CHARACTERS + 1), "b"], "mark": [1, 2]})
        getattr(long, f"write_{suffix}")(folder / f"long.{suffix}")
        refused(f"characters, {suffix}", folder / f"long.{suffix}", *text)
    pl.DataFrame(
        {"text": "a"} | {f"mark{n}": range(200) for n in range(limits.TARGETS + 1)}
    ).write_csv(folder / "wide.csv")
    refused("targets", folder / "wide.csv", *text)
    pl.DataFrame({"who": range(20), "mark": [1, 2] * 10}).write_csv(folder / "table.csv")
    events = [
        folder / "table.csv",
        "--target",
        "mark",
        "--entity",
        "who",
        "--time",
        "t",
        "--event",
        "e",
        "--as-of",
        "end",
        "--events",
    ]
    event = {"who": 1, "t": 1_700_000_000, "e": 1}
    refused("events of one entity", *events, saved(event, 30 * limits.EVENTS_OF_ONE, "parquet"))
    refused("events in a log", *events, saved(event, limits.EVENTS, "parquet"))
