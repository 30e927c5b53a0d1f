"""Ordinate beside AutoGluon's TabularPredictor, which runs in an environment of its own.

Both learn from four grouped folds and are scored on the fifth. AutoGluon's time limit is the time
that Ordinate took, and at least a minute. Its scores get the same decoder, on its validation rows.
Its forests are left out, because on n-grams they run on for many times the limit.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import uncached

from ordinate.settings.requests import Request

CASES = {"asap-sas": "Score1", "opinsummeval": "readability=readability_1,readability_2"}


def peer(folder, limit):
    import pandas as pd
    from autogluon.tabular import TabularPredictor

    train, test = (pd.read_csv(f"{folder}/{name}.csv") for name in ("peer-train", "peer-test"))
    start = time.perf_counter()
    predictor = TabularPredictor("label", "regression", path=f"{folder}/peer", verbosity=0).fit(
        train, time_limit=limit, excluded_model_types=["RF", "XT"]
    )
    fitted = time.perf_counter()
    scores = predictor.predict(test).tolist()
    times = fitted - start, time.perf_counter() - fitted
    held = predictor.predict_multi(models=[predictor.model_best])[predictor.model_best]
    print(
        json.dumps(
            {"scores": scores, "held": held.tolist(), "rows": held.index.tolist(), "times": times}
        )
    )


def main():
    import numpy as np
    import polars as pl
    from sets import SETS, parser
    from timing import seconds

    import ordinate
    from ordinate.dataset.dataset import load_dataset

    arguments = parser(__doc__)
    arguments.add_argument("python", help="the Python of an environment with autogluon.tabular")
    given = arguments.parse_args()
    for name, target in CASES.items():
        table, options = (
            pl.read_csv(given.data / SETS[name].file),
            SETS[name].options | {"targets": target},
        )
        dataset, folder = (
            load_dataset(table, None, Request.of(**options)),
            Path(tempfile.mkdtemp()),
        )
        held, label, task = dataset.fold == 0, dataset.ratings.mean[:, 0], dataset.ratings.task
        with uncached():
            run = ordinate.fit(table.filter(~held), preset="fast", out=folder / "run", **options)
        new, rated = table.filter(held), []
        took = seconds(lambda: rated.append(run.predict(new)))  # noqa: B023
        plain = table.select(options["text"]).with_columns(
            label=label, task=pl.Series([f"t{t}" for t in task])
        )
        plain.filter(~held).write_csv(folder / "peer-train.csv")
        plain.filter(held).drop("label").write_csv(folder / "peer-test.csv")
        limit = max(run.metrics["seconds"], 60)
        theirs = json.loads(
            subprocess.check_output(
                [given.python, __file__, "peer", folder, str(limit)]
            ).splitlines()[-1]
        )
        scores, rows = np.array(theirs["scores"]), np.flatnonzero(~held)[theirs["rows"]]
        for each in np.unique(task):
            own = task[rows] == each
            decoder = ordinate.fit_decoder(
                np.array(theirs["held"])[own], label[rows][own], metric=dataset.metric
            )
            scores[task[held] == each] = decoder(scores[task[held] == each])
        decoded = rated[0].select(options["id"], pl.Series(dataset.targets[0], scores))
        ours, peers = (
            ordinate.evaluate(each, new, **options)["score"] for each in (rated[0], decoded)
        )
        print(
            f"{name}, Ordinate: {dataset.metric} {ours:.3f}, fit {run.metrics['seconds']:.0f} s, "
            f"predict {took:.1f} s"
        )
        print(
            f"{name}, AutoGluon: {peers:.3f}, fit {theirs['times'][0]:.0f} s, predict "
            f"{theirs['times'][1]:.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["peer"]:
        peer(sys.argv[2], float(sys.argv[3]))
    else:
        main()
