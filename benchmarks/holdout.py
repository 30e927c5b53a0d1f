"""A preset fitted on QUEST's folds 1 to 4, and its shipped model scored on fold 0."""

from pathlib import Path

import polars as pl
from sets import QUEST_TARGETS, SETS, parser

import ordinate


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--preset", default="best")
    arguments.add_argument("--runs", type=Path, default=Path("runs"))
    given = arguments.parse_args()
    table, out = (
        pl.read_csv(given.data / SETS["quest"].file),
        given.runs / f"quest-holdout-{given.preset}",
    )
    options = SETS["quest"].options | {"fold": None}  # the fit makes its own five
    if not (out / "metrics.json").exists():
        ordinate.fit(table.filter(pl.col("fold") != 0), out=out, preset=given.preset, **options)
    run, held = ordinate.Run(out), table.filter(fold=0)
    metrics = ordinate.evaluate(
        run.predict(held), held, targets=QUEST_TARGETS, id="qa_id", group="question_title"
    )
    print(
        f"{given.preset} on fold 0: undecoded {metrics['raw']:.4f}, decoded "
        f"{metrics['score']:.4f}; fitted in {run.metrics['seconds']:.0f} s"
    )


if __name__ == "__main__":
    main()
