"""What correcting for severity gains: with simulated markers, and with POPQUORN's raters."""

import logging

import numpy as np
import polars as pl
from scipy.stats import spearmanr
from sets import parser
from trial import trial

SEEDS = 3
ESSAYS = 400
HELD_OUT = 500
SEVERITY = np.array([0.75, 0, -0.75])
NOISE = 0.3


def fitted(table, held_out, **options):
    """The Spearman of `mark` on other texts, and the run's metrics."""
    rated, metrics = trial(table, held_out, text="text", targets="mark", id="id", **options)
    return spearmanr(rated["mark_raw"], held_out["mark"])[0], metrics


def averaged(table, column="mark"):
    """As a fit that is told nothing of the raters sees them."""
    return table.group_by("id", "text", maintain_order=True).agg(mark=pl.col(column).mean())


def marked(essays, twice, by_class, random):
    """Three markers, each with a random third of the essays or with a class of one standard."""
    standard = essays["mark"].to_numpy() + random.normal(0, 0.4, len(essays))
    order = standard if by_class else random.random(len(essays))
    first = order.argsort().argsort() * 3 // len(essays)
    again = np.flatnonzero(random.random(len(essays)) < twice)
    who = np.append(first, (first[again] + random.integers(1, 3, len(again))) % 3)
    table = essays[np.append(np.arange(len(essays)), again)]
    fair = table["mark"] + random.normal(0, NOISE, len(table))
    return table.with_columns(who=who, fair=fair, mark=fair - SEVERITY[who])


def simulated_markers(data):
    essays = pl.read_csv(data / "ellipse/train.csv")
    traits = essays.columns[essays.columns.index("cohesion") :][:6]
    essays = essays.select(id="text_id", text="full_text", mark=pl.mean_horizontal(traits))
    for twice, by_class in ((0.2, False), (0.2, True), (0, False), (0, True)):
        figures = []
        for seed in range(SEEDS):
            some = essays.sample(ESSAYS + HELD_OUT, shuffle=True, seed=seed)
            held_out = some[ESSAYS:]
            table = marked(some[:ESSAYS], twice, by_class, np.random.default_rng(seed))
            corrected, metrics = fitted(table, held_out, rater="who")
            plain, fair = (fitted(averaged(table, name), held_out)[0] for name in ("mark", "fair"))
            found = np.array([metrics["raters"][who]["severity"] for who in "012"], float)
            figures.append([plain, corrected, fair, np.abs(found - SEVERITY).max()])
        means = "uncorrected {:.3f}, corrected {:.3f}, fair marks {:.3f}"
        means += "; the worst severity is off by {:.2f}" * (twice > 0)
        piles = "classes" if by_class else "random piles"
        print(
            f"{piles}, {twice:.0%} marked twice: {means.format(*np.mean(figures, 0))}", flush=True
        )


def popquorn(data):
    ratings = pl.read_csv(data / "popquorn/ratings.csv").rename({"offensiveness": "mark"})
    for count in (1, 3):
        scores = []
        for seed in range(SEEDS):
            shuffled = ratings.sample(fraction=1, shuffle=True, seed=seed)
            is_held_out = pl.col("id").rank("dense") % SEEDS == seed
            held_out = averaged(shuffled.filter(is_held_out))
            table = shuffled.filter(~is_held_out).group_by("id", maintain_order=True).head(count)
            corrected = fitted(table, held_out, rater="rater", metric="spearman")
            scores.append([fitted(averaged(table), held_out, metric="spearman")[0], corrected[0]])
        means = "uncorrected {:.3f}, corrected {:.3f}".format(*np.mean(scores, axis=0))
        print(f"POPQUORN, {count} of each text's ratings: {means}", flush=True)


if __name__ == "__main__":
    logging.getLogger("ordinate").setLevel(logging.ERROR)
    folder = parser(__doc__).parse_args().data
    simulated_markers(folder)
    popquorn(folder)
