"""The decoders: Spearman on QUEST by half-splits, and QWK beside Nelder-Mead threshold search."""

import time

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.stats import spearmanr
from sets import parser
from sklearn.metrics import cohen_kappa_score

import ordinate

METHODS = ["none", "dbscan", "anchor", "clip", "optimal"]


def half_splits(data):
    """Fit on half of the questions and score the other, both ways, for four seeds."""
    truth = pl.read_csv(data / "quest/train.csv").sort("qa_id")
    files = [
        pl.read_csv(file).sort("qa_id").drop("qa_id")
        for file in sorted(data.glob("quest/oof/*.csv"))
    ]
    scores, ratings = np.mean(files, axis=0), truth.select(files[0].columns).to_numpy().round(9)
    question = truth["question_title"].rank("dense").to_numpy() - 1
    results = {method: [] for method in METHODS}
    for seed in range(4):
        first = (np.random.default_rng(seed).permutation(question.max() + 1) % 2 == 0)[question]
        for fit in (first, ~first):
            for x, y in zip(scores.T, ratings.T, strict=True):
                for method, found in results.items():
                    decoder = ordinate.fit_decoder(x[fit], y[fit], metric="spearman", method=method)
                    rated = decoder(x[~fit])
                    defined = np.ptp(rated) and np.ptp(y[~fit])
                    found.append(spearmanr(rated, y[~fit]).statistic if defined else 0)
    for method, found in results.items():
        print(f"{method:8} {np.mean(found):.4f}")


def kappa(ratings, rated):
    return cohen_kappa_score(ratings, rated, labels=range(5), weights="quadratic")


def nelder_mead(scores, ratings):
    def loss(cuts):
        return -kappa(ratings, np.digitize(scores, np.sort(cuts)))

    return np.digitize(scores, np.sort(minimize(loss, np.arange(4) + 0.5, method="Nelder-Mead").x))


def optimal(scores, ratings):
    return ordinate.fit_decoder(scores, ratings, metric="qwk", method="optimal")(scores)


def threshold_search(rows):
    """On simulated scores for ratings from 0 to 4."""
    random = np.random.default_rng(0)
    scores = random.normal(2.3, 0.8, rows)
    ratings = np.clip(np.round(scores + random.normal(0, 0.8, rows)), 0, 4).astype(int)
    seconds = []
    for search in (nelder_mead, optimal):
        start = time.perf_counter()
        rated = search(scores, ratings)
        seconds.append(time.perf_counter() - start)
        print(
            f"{rows:,} rows, {search.__name__}: QWK {kappa(ratings, rated):.5f}, "
            f"{seconds[-1]:.3f} s"
        )
    print(f"optimal is {seconds[0] / seconds[1]:.0f} times as fast")


if __name__ == "__main__":
    half_splits(parser(__doc__).parse_args().data)
    threshold_search(1_000)
    threshold_search(100_000)
