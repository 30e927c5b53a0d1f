"""What the default fit scores on random ratings, and what it costs to find the groups."""

import argparse
import logging
import tempfile

import numpy as np
import polars as pl
from timing import seconds

import ordinate
from ordinate.dataset.dataset import load_dataset
from ordinate.folds.groups import Ties
from ordinate.folds.split import choose_split
from ordinate.settings.requests import Request

WORDS = [
    "the",
    "a",
    "of",
    "and",
    "to",
    "in",
    "is",
    "that",
    "it",
    "for",
    "water",
    "river",
    "stone",
    "light",
    "house",
    "paper",
    "window",
    "green",
    "slow",
    "quick",
    "music",
    "table",
    "garden",
    "winter",
    "cell",
    "energy",
    "plant",
    "heat",
    "moves",
    "grows",
    "because",
    "when",
    "more",
    "less",
    "teacher",
    "city",
    "market",
    "road",
    "history",
    "number",
    "story",
    "animal",
    "money",
    "question",
    "idea",
    "answer",
    "change",
]


def simulated_texts(rows, words, random):
    return [" ".join(random.choice(WORDS, length)) for length in random.integers(*words, rows)]


def noise_table(kind, rows, random):
    marks = random.integers(1, 6, rows)
    if kind == "texts":
        return {"text": simulated_texts(rows, (5, 20), random), "mark": marks}, {"text": "text"}
    marks = marks if kind == "a feature" else random.normal(size=rows)
    return {"x": random.normal(size=rows), "mark": marks}, {"feature": "x"}


def scores(tables):
    for kind in ("a feature", "a feature, continuous marks", "texts"):
        for rows in (40, 150):
            figures = []
            for seed in range(tables):
                columns, options = noise_table(kind, rows, np.random.default_rng([seed, rows]))
                with tempfile.TemporaryDirectory() as out:
                    run = ordinate.fit(pl.DataFrame(columns), targets="mark", out=out, **options)
                figures.append([run.metrics["score"], *run.metrics["interval"]])
            score, low, high = np.array(figures).T
            print(
                f"{kind}, {rows} rows: mean {score.mean():+.3f} (standard error "
                f"{score.std() / tables**0.5:.3f}); {np.mean((low <= 0) & (high >= 0)):.1%} of the "
                "intervals hold 0",
                flush=True,
            )


def groups(_):
    """Short texts are the hardest case, since they are the quickest to encode."""
    options, random = {"text": "text", "targets": "mark"}, np.random.default_rng(0)
    recipe = Request.of(**options)
    for rows in (10_000, 100_000):
        texts = simulated_texts(rows, (8, 9), random)
        table = pl.DataFrame({"text": texts, "mark": random.integers(1, 6, rows)})
        dataset = load_dataset(table, None, recipe)
        ratings = dataset.ratings
        finding = seconds(Ties.of, ratings.items, dataset.inputs, recipe.columns)
        finding += seconds(choose_split, ratings, dataset.ties, recipe)
        print(f"{rows:,} texts: groups and folds take {finding:.1f} s", flush=True)
    with tempfile.TemporaryDirectory() as out:
        whole = seconds(ordinate.fit, table, out=out, **options)
    print(f"The fit takes {whole:.0f} s, of which that is {finding / whole:.1%}")


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("what", choices=["scores", "groups"])
    arguments.add_argument("--tables", type=int, default=200)
    given = arguments.parse_args()
    logging.getLogger("ordinate").setLevel(logging.WARNING)
    globals()[given.what](given.tables)
