"""Kill a fit at random moments, and check that it resumes to the result of an unbroken one."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import ORDINATE, timed

import ordinate

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from logs import course
from tiny import WORDS, write_encoder

KILLS = 20
RECIPE = """folds = 3
members = [
    {kind='linear', encoder='x'}, {kind='ngrams'}, {kind='network', encoder='x'},
    {kind='trees'}, {kind='history', epochs=3},
]
[columns]
targets = 'grade'
text = 'answer'
entity = 'who'
time = 'when'
as_of = 'at'
event = ['what', 'mark']
"""


def result(run):
    metrics = json.loads((run / "metrics.json").read_text()) | {"seconds": 0}
    return metrics, (run / "oof.csv").read_bytes(), (run / "model/model.json").read_bytes()


def main():
    folder, random, (table, log) = Path(tempfile.mkdtemp()), np.random.default_rng(0), course(150)
    table.with_columns(
        answer=pl.Series([" ".join(random.choice(WORDS, 30)) for _ in range(150)])
    ).write_csv(folder / "table.csv")
    log.write_csv(folder / "log.csv")
    (folder / "recipe.toml").write_text(RECIPE)
    encoder = write_encoder(folder / "encoder", "bert")
    fit = [
        "fit",
        folder / "table.csv",
        "--events",
        folder / "log.csv",
        "--recipe",
        folder / "recipe.toml",
        "--encoder",
        encoder,
        "--out",
    ]
    whole = min(timed(*fit, folder / name)[0] for name in ("first", "whole"))
    kills = runs = 0
    while kills < KILLS:
        out, runs = folder / f"run-{runs}", runs + 1
        os.environ["ORDINATE_VECTORS"] = f"{out}-vectors"  # so that kills fall in the encoding too
        while not (out / "metrics.json").exists():
            with subprocess.Popen(
                [*ORDINATE, *fit, out], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            ) as process:
                try:
                    assert process.wait(random.uniform(0.3, whole) if kills < KILLS else None) == 0
                except subprocess.TimeoutExpired:
                    process.send_signal(signal.SIGKILL if kills % 4 else signal.SIGINT)
                    kills += 1
                assert b"Traceback" not in process.stderr.read()
            if (out / "model").exists():
                ordinate.load(out)
        assert result(out) == result(folder / "whole")
    print(
        f"{kills} kills in {runs} fits of {whole:.0f} s: each resumed to the same figures, "
        "predictions and model"
    )


if __name__ == "__main__":
    main()
