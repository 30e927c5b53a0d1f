"""What each size of student keeps of its teacher, and the smallest's speed as a whole command.

A run that is already in --runs is reused.
"""

from pathlib import Path

import polars as pl
from sets import SETS, parser
from timing import timed

import ordinate

MOST_ROWS = 20_000


def measure(data, name, preset, runs):
    each = SETS[name]
    table = data / each.file
    teacher, student = runs / f"{name}-{preset}", runs / f"{name}-{preset}-student"
    if not (teacher / "metrics.json").exists():
        ordinate.fit(table, out=teacher, preset=preset, **each.options)
    if not (student / "metrics.json").exists():
        ordinate.compress(teacher, table, share=0, out=student)
    found = ordinate.Run(student).metrics["compression"]
    print(f"{name}: the teacher scores {found['teacher']:.3f}")
    for size in found["sizes"]:
        print("  {encoder:25} {score:.3f}, {kept:.1%}, {speed_up:.1f} times".format(**size))
    rows = pl.read_csv(table) if table.suffix == ".csv" else pl.read_parquet(table)
    rows = rows.unique(each.options["id"], maintain_order=True).head(MOST_ROWS)
    rows.write_csv(runs / "rows.csv")
    slow, fast = (timed("predict", run, runs / "rows.csv")[0] for run in (teacher, student))
    print(
        f"  {len(rows):,} rows: {slow:.1f} s and {fast:.1f} s, {slow / fast:.1f} times", flush=True
    )


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument(
        "--sets", nargs="+", default=["asap-sas", "mohler", "opinsummeval"], choices=SETS
    )
    arguments.add_argument("--preset", default="fast", help="the teacher's")
    arguments.add_argument("--runs", type=Path, default=Path("runs"))
    given = arguments.parse_args()
    for name in given.sets:
        measure(given.data, name, given.preset, given.runs)
