"""Out-of-fold scores of a preset on the public sets. A run that is already in --runs is reused."""

from pathlib import Path

import polars as pl
from sets import SETS, parser
from timing import uncached_unless_asked

import ordinate


def check_submission(run, data):
    """QUEST's submission must have the sample's columns and ids, vary, and lie in [0, 1]."""
    submission = run.predict(data / "quest/test.csv", ratings_only=True)
    sample = pl.read_csv(data / "quest/sample_submission.csv")
    ratings = submission.drop("qa_id").to_numpy()
    assert submission.columns == sample.columns
    assert submission["qa_id"].cast(pl.Int64).equals(sample["qa_id"])
    assert ((ratings >= 0) & (ratings <= 1)).all()
    assert (ratings.std(axis=0) > 0).all()
    print(f"{'':15} valid submission of {len(submission)} rows")


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--preset", default="fast")
    arguments.add_argument("--sets", nargs="+", default=list(SETS), choices=SETS)
    arguments.add_argument("--runs", type=Path, default=Path("runs"))
    given = arguments.parse_args()
    for name in given.sets:
        each, out = SETS[name], given.runs / f"{name}-{given.preset}"
        if not (out / "metrics.json").exists():
            with uncached_unless_asked():
                ordinate.fit(given.data / each.file, out=out, preset=given.preset, **each.options)
        run = ordinate.Run(out)
        score, raw, length = (run.metrics[key] for key in ("score", "raw", "baseline"))
        print(
            f"{name:15} {run.metrics['metric']:8} {score:.4f}, undecoded {raw:.4f}, "
            f"length alone {length:.4f}, {run.metrics['seconds']:.0f} s",
            flush=True,
        )
        if each.test:
            test = given.data / each.test
            metrics = ordinate.evaluate(run.predict(test), test, **each.scoring)
            print(f"{'':15} {metrics['score']:.4f} on {each.test}", flush=True)
        if name == "quest" and given.preset == "fast":
            check_submission(run, given.data)


if __name__ == "__main__":
    main()
