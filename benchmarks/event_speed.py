"""Packed histories against the dense grid, and the time and memory to read 11 million events."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sets import OULAD, OULAD_LOG

from ordinate.dataset.dataset import load_dataset
from ordinate.features.toolkit import Toolkit
from ordinate.members.history.kind import History
from ordinate.settings.requests import Request

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
EVENTS = 11_000_000
OPTIONS = {
    "targets": "group",
    "entity": "player",
    "time": "time",
    "session": "session",
    "event": ["title", "code", "correct"],
    "feature": "title",
}


def simulate(events):
    """A shuffled log of the Data Science Bowl's shape, in which every player has a rated row."""
    random = np.random.default_rng(0)
    session = np.cumsum(random.random(events) < 1 / 37)
    player = np.cumsum(random.random(session[-1] + 1) < 1 / 50)[session]
    log = pl.DataFrame(
        {
            "player": player,
            "session": session,
            "time": 1_564_000_000_000 + 500 * np.arange(len(session)),
            "title": random.integers(44, size=session[-1] + 1)[session],
            "code": 2000 + 10 * random.integers(42, size=len(session)),
            "correct": pl.Series(random.choice([0, 1, np.nan], len(session)), nan_to_null=True),
        }
    ).with_columns(
        pl.format("p{}", "player").alias("player"),
        pl.format("s{}", "session").alias("session"),
        pl.format("title {}", "title").alias("title"),
        pl.from_epoch("time", "ms").dt.strftime("%Y-%m-%dT%H:%M:%S%.3fZ"),
    )
    table = log.group_by("player", maintain_order=True).tail(1).select("player", "session", "title")
    return table.with_columns(group=pl.row_index() % 4), log.sample(
        fraction=1, shuffle=True, seed=0
    )


def training(name, dataset):
    import torch
    from dense_grid import as_grid

    from ordinate.controls import Controls
    from ordinate.features.store import FeatureStore
    from ordinate.members.history.learner import HistoryLearner
    from ordinate.members.training_set import TrainingSet

    member = History(kind="history", absent="blank", epochs=1)
    learner = HistoryLearner(member, FeatureStore(dataset.inputs, ["mark"], Toolkit({})))
    rows = np.random.default_rng(0).permutation(len(dataset.fold))[:128]
    state = learner.train(
        TrainingSet(rows, rows[:, None] % 2, np.ones((128, 1)), rows, Controls(0))
    )
    network, seconds = learner.network(state), []
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    for dense in (False, True):
        seconds.append(0)
        for some in np.split(rows, 8):
            grid = as_grid(learner.batch(some, state))  # only packing is charged for
            start = time.perf_counter()
            network.logits(network(grid if dense else learner.batch(some, state))).sum().backward()
            optimiser.step()
            seconds[-1] += time.perf_counter() - start
    print(
        f"{name}: packed {seconds[0]:.2f} s, dense {seconds[1]:.2f} s, "
        f"{seconds[1] / seconds[0]:.1f} times",
        flush=True,
    )


def read(table, log):
    start = time.perf_counter()
    histories = load_dataset(table, log, Request.of(**OPTIONS)).inputs.histories
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(
        f"{Path(log).name}: {len(histories.events):,} events, {time.perf_counter() - start:.0f} "
        f"s, {peak:.1f} GB",
        flush=True,
    )


def write(folder):
    table, log = simulate(EVENTS)
    table.write_csv(Path(folder, "table.csv"))
    log.write_csv(Path(folder, "log.csv"))
    log.write_parquet(Path(folder, "log.parquet"))


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("data", type=Path)
    data = arguments.parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        table = f"{folder}/table.csv"
        # Each in its own process, so that the peak of memory is its own.
        for call in (
            f"write({folder!r})",
            *(f"read({table!r}, {f'{folder}/log.{kind}'!r})" for kind in ("parquet", "csv")),
        ):
            subprocess.run(
                [sys.executable, "-c", f"from event_speed import *; {call}"],
                cwd=Path(__file__).parent,
                check=True,
            )
    training(
        "OULAD",
        load_dataset(data / OULAD.file, data / OULAD_LOG, Request.of(**OULAD.options)),
    )
    training("simulated game", load_dataset(*simulate(500_000), Request.of(**OPTIONS)))


if __name__ == "__main__":
    main()
