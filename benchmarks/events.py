"""Event models: the score on OULAD, a log whose only signal is order, and what each part gains."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import tomli_w
from sets import OULAD, OULAD_LOG, parser

import ordinate
from ordinate.recipe import load_recipe

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from logs import FLAGS, ordered

LEVELS = OULAD.options["levels"].split(",")
NETWORK = {"kind": "history", "absent": "blank", "epochs": 8, "batch": 64}
CHANGES = {
    "untied outcomes": {"tie_outcomes": False},
    "attention among events": {"event_attention": True},
    "noisy labels": {"noisy_labels": True, "teacher_epochs": 4},
}


def fit(table, log, options, members=None, out=None):
    with tempfile.TemporaryDirectory() as scratch:
        if members:
            recipe = Path(scratch, "recipe.toml")
            recipe.write_text(tomli_w.dumps({"members": members}))
            options = options | {"recipe": recipe}
        run = ordinate.fit(table, events=log, out=out or Path(scratch, "run"), **options)
        return run.metrics, run.oof


def oulad(data):
    table, log = (
        pl.read_csv(data / OULAD.file, try_parse_dates=True),
        pl.read_parquet(data / OULAD_LOG),
    )
    active = table.join(log, "enrolment").filter(pl.col("time") < pl.col("as_of"))["enrolment"]
    trees, network = (
        each.model_dump(mode="json", exclude_none=True)
        for each in load_recipe("balanced").members[:2]
    )
    among = table.filter(pl.col("enrolment").is_in(active.implode()))
    scored = {key: OULAD.options[key] for key in ("targets", "levels", "id")}
    for seed in range(3):
        for name, members in {"balanced": None, "trees": [trees], "network": [network]}.items():
            options = OULAD.options | {"seed": seed} | ({} if members else {"preset": name})
            metrics, oof = fit(table, log, options, members)
            place = pl.col("final_result").cast(pl.Enum(LEVELS)).to_physical()
            pearson = np.corrcoef(oof["final_result_raw"], table.select(place).to_series())[0, 1]
            print(
                f"seed {seed}, {name}: QWK {metrics['score']:.4f}, with a history "
                f"{ordinate.evaluate(oof, among, **scored)['score']:.4f}, "
                f"Pearson {pearson:.4f}, {metrics['seconds']:.0f} s",
                flush=True,
            )


def order(_):
    for kind in ("trees", "history"):
        metrics, _ = fit(*ordered(2000), FLAGS | {"event": "what"}, [{"kind": kind}])
        print(f"{kind} on a simulated log of order alone: QWK {metrics['score']:.3f}", flush=True)


def parts(data):
    """No enrolment has an earlier result, so each mark, cut into four levels, stands for one."""
    mark = pl.col("score").cut([19.5, 39.5, 84.5], labels=LEVELS).cast(pl.String)
    log = pl.read_parquet(data / OULAD_LOG).with_columns(final_result=mark)
    options = OULAD.options | {
        "decoder": "optimal",
        "event": [*OULAD.options["event"], "final_result"],
    }
    base = None
    for name, change in {"base": {}, **CHANGES}.items():
        runs = [
            fit(data / OULAD.file, log, options | {"seed": seed}, [NETWORK | change])[0]
            for seed in range(3)
        ]
        scores = np.array([each["score"] for each in runs])
        base = scores if base is None else base
        seconds = np.mean([each["seconds"] for each in runs])
        print(
            f"{name}: {scores.mean():.4f}, gains {(scores - base).round(4)}, {seconds:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("what", choices=["oulad", "order", "parts"])
    given = arguments.parse_args()
    globals()[given.what](given.data)
