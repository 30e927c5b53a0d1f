"""Presets fitted without a set's first fold, and their shipped models scored on it.

A run that is already in --runs is reused.
"""

from pathlib import Path

import polars as pl
from sets import SETS, parser
from timing import uncached_unless_asked

import ordinate


def report(label, each, rated, held_out, out, **options):
    if not (out / "metrics.json").exists():
        with uncached_unless_asked():
            ordinate.fit(rated, out=out, **each.options | {"fold": None} | options)
    run = ordinate.Run(out)
    metrics = ordinate.evaluate(run.predict(held_out), held_out, **each.scoring)
    print(
        f"{label}: undecoded {metrics['raw']:.4f}, decoded {metrics['score']:.4f}; "
        f"fitted in {run.metrics['seconds']:.0f} s",
        flush=True,
    )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--presets", nargs="+", default=["balanced", "best"])
    arguments.add_argument("--sets", nargs="+", default=["quest", "ellipse"], choices=SETS)
    arguments.add_argument("--runs", type=Path, default=Path("runs"))
    given = arguments.parse_args()
    for name in given.sets:
        each = SETS[name]
        parts = each.split(pl.read_csv(given.data / each.file))
        for preset in given.presets:
            out = given.runs / f"{name}-holdout-{Path(preset).stem}"
            report(f"{name}, {preset}", each, *parts, out, recipe=preset)


if __name__ == "__main__":
    main()
