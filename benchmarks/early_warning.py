"""OULAD week by week, with the runs of 2013 teaching that of 2014: AUC, intervals and cost."""

import tempfile
from datetime import timedelta
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl
from sets import OULAD, OULAD_LOG, parser
from sklearn.metrics import roc_auc_score
from timing import seconds

import ordinate

DAYS = range(7, 127, 7)
LEVELS = OULAD.options["levels"].split(",")
ONCE = {name: each for name, each in OULAD.options.items() if name != "fold"}
ONCE["feature"] = "module"  # a run's own name does not carry over
WEEKLY = ONCE | {"as_of": None, "start": "start", "every": "7d", "until": "126d"}


def read(data):
    table = pl.read_csv(data / OULAD.file, try_parse_dates=True)
    table = table.with_columns(
        start=pl.col("as_of") - timedelta(60), year=pl.col("as_of").dt.year()
    )
    table = table.with_columns(module=pl.col("course").str.head(3))
    return table, pl.read_parquet(data / OULAD_LOG)


def on(day, table):
    return table.with_columns(as_of=pl.col("start") + timedelta(day))


def fit(table, log, options):
    with tempfile.TemporaryDirectory() as scratch:
        run = ordinate.fit(table, events=log, out=Path(scratch, "run"), **options)
        return run.model, run.metrics


def counts(table, log, day):
    """What an analyst would work out: clicks, days, recency and marks, in all and lately."""
    events = log.join(table.select("enrolment", "start"), "enrolment")
    age = day - (pl.col("time") - pl.col("start")).dt.total_days()
    events = events.with_columns(age=age).filter(pl.col("age") > 0)
    clicks, score, age = pl.col("clicks"), pl.col("score"), pl.col("age")
    figures = [clicks.sum(), age.n_unique(), age.min(), age.max(), pl.col("item").n_unique()]
    figures += [score.count(), score.mean(), score.min(), score.sort_by("time").drop_nulls().last()]
    figures += [age.filter(score.is_not_null()).min()]
    for window in (7, 14, 28):
        figures += [clicks.filter(age <= window).sum(), age.filter(age <= window).n_unique()]
    figures += [clicks.filter(pl.col("event") == k).sum() for k in log["event"].unique().sort()]
    found = events.group_by("enrolment").agg(f.alias(str(n)) for n, f in enumerate(figures))
    rows = table.select("enrolment", day=day, module=pl.col("module") == "AAA")
    return rows.join(found, "enrolment", "left", maintain_order="left").drop("enrolment").to_numpy()


def boosted(matrix, failed, rows_each=1):
    settings = {"learning_rate": 0.03, "num_leaves": 8, "subsample": 0.7, "subsample_freq": 1}
    settings |= {"colsample_bytree": 0.5, "min_child_samples": 20 * rows_each, "verbose": -1}
    return lightgbm.LGBMClassifier(n_estimators=300, n_jobs=1, **settings).fit(matrix, failed)


def failed(table):
    return table["final_result"].is_in(["Withdrawn", "Fail"]).to_numpy()


def place(levels):
    return levels.cast(pl.Enum(LEVELS)).to_physical().to_numpy()


def weekly(data):
    table, log = read(data)
    old, new = table.filter(year=2013), table.filter(year=2014)
    model, _ = fit(old, log, WEEKLY)
    balanced, _ = fit(old, log, WEEKLY | {"preset": "balanced"})
    by_day = {day: counts(old, log, day) for day in DAYS}
    pooled = boosted(np.vstack(list(by_day.values())), np.tile(failed(old), len(DAYS)), len(DAYS))
    print("day, AUC: ours, balanced, ours for each week, LightGBM, that for each week; coverage")
    rows = []
    for day in DAYS:
        rated = model.predict(on(day, new), events=log, as_of="as_of", interval=0.8)
        own = fit(on(day, old), log, ONCE | {"folds": 2})[0].predict(on(day, new), events=log)
        blended = balanced.predict(on(day, new), events=log, as_of="as_of")
        risks = [-each["final_result_raw"] for each in (rated, blended, own)]
        for peer in (pooled, boosted(by_day[day], failed(old))):
            risks.append(peer.predict_proba(counts(new, log, day))[:, 1])
        low, high = (place(rated[f"final_result_{end}"]) for end in ("low", "high"))
        truth = place(new["final_result"])
        covered = ((low <= truth) & (truth <= high)).mean()
        rows.append([*(roc_auc_score(failed(new), each) for each in risks), covered])
        print(day, np.round(rows[-1], 3), flush=True)
    print("mean", np.mean(rows, axis=0).round(4))


def forward(data):
    table, log = read(data)
    for name, events in {"with": ONCE["event"], "without": ["event", "clicks", "score"]}.items():
        _, metrics = fit(table, log, ONCE | {"forward": "year", "event": events})
        print(f"2014 at day 60, {name} the items' ids: QWK {metrics['score']:.3f}", flush=True)


def cost(data):
    table, log = read(data)
    for preset in ("auto", "balanced"):
        once = seconds(fit, on(DAYS[-1], table), log, ONCE | {"preset": preset})
        every = seconds(fit, table, log, WEEKLY | {"preset": preset})
        print(
            f"{preset}: {once:.0f} s for one moment, {every / once:.1f} times that for all",
            flush=True,
        )


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("what", choices=["weekly", "forward", "cost"])
    given = arguments.parse_args()
    globals()[given.what](given.data)
