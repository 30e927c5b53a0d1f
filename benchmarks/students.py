"""What `compress` keeps of a `balanced` run, and the speed of both from the command line."""

from pathlib import Path

import polars as pl
from sets import SETS, parser
from timing import timed

import ordinate

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument(
        "--sets", nargs="+", default=["asap-sas", "opinsummeval", "emobank"], choices=SETS
    )
    arguments.add_argument("--runs", type=Path, default=Path("runs"))
    given = arguments.parse_args()
    for name in given.sets:
        table, teacher, student = (
            given.data / SETS[name].file,
            *(given.runs / f"{name}-{kind}" for kind in ("balanced", "student")),
        )
        if not (teacher / "metrics.json").exists():
            ordinate.fit(table, out=teacher, preset="balanced", **SETS[name].options)
        if not (student / "metrics.json").exists():
            ordinate.compress(teacher, table, out=student)
        found = ordinate.Run(student).metrics["compression"]
        rows = pl.read_csv(table) if table.suffix == ".csv" else pl.read_parquet(table)
        rows = rows.unique(SETS[name].options["id"], maintain_order=True)
        rows.sample(min(len(rows), 2000), seed=0).write_csv(given.runs / "sample.csv")
        slow, fast = (
            timed("predict", run, given.runs / "sample.csv")[0] for run in (teacher, student)
        )
        print(
            f"{name}: {found}; whole commands {slow:.0f} s and {fast:.0f} s, {slow / fast:.1f} "
            "times",
            flush=True,
        )
