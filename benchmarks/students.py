"""The students of a `fast` teacher, with and without unlabelled rows, beside three peers.

Two of a set's five folds are the rated rows, on which all are cross-validated, and the other
three the unlabelled ones. A run that is already in --runs is reused.
"""

import logging
from pathlib import Path

import numpy as np
import polars as pl
from light_peers import as_lines, fasttext_out_of_fold, static_model, trained_fasttext
from peers import ENCODER, encoded, model, of_vectors, out_of_fold, score, sentence_transformers
from predict_speed import in_int8, in_one_window
from sets import SETS, parser
from timing import seconds, timed

import ordinate
from ordinate.dataset.dataset import load_dataset
from ordinate.encoders.fetch import fetch_encoder
from ordinate.settings.requests import Request

NAMES = ["asap-sas", "mohler", "opinsummeval", "ellipse"]
MOST_CHARACTERS = 4_200_000
"""Of the rated text. A larger set is sampled."""


def tables(data, name, folder):
    """Write the rated rows, the unlabelled ones, and all of them."""
    each = SETS[name]
    table = pl.read_csv(data / each.file)
    characters = table[each.options["text"][-1]].str.len_chars().sum()
    table = table.sample(fraction=min(1, MOST_CHARACTERS / characters), seed=0)
    is_rated = load_dataset(table, None, Request.of(**each.options)).fold < 2
    parts = {"rated": table.filter(is_rated), "more": table.filter(~is_rated), "all": table}
    folder.mkdir(parents=True, exist_ok=True)
    for part, rows in parts.items():
        rows.write_csv(folder / f"{part}.csv")
    print(f"{name}: {is_rated.sum():,} rated rows, and {(~is_rated).sum():,} unlabelled")


def student(folder, name, **options):
    """The smallest that it teaches."""
    if not (folder / name / "metrics.json").exists():
        given = folder / "teacher", folder / "rated.csv"
        ordinate.compress(*given, share=0, out=folder / name, **options)
    return ordinate.Run(folder / name)


def scores(name, folder):
    """Print them, and return the smallest student that is as good as sentence-transformers."""
    options = SETS[name].options
    if not (folder / "teacher/metrics.json").exists():
        ordinate.fit(folder / "rated.csv", out=folder / "teacher", preset="fast", **options)
    runs = student(folder, "alone"), student(folder, "with-more", unlabelled=folder / "more.csv")
    alone, with_more = (run.metrics["compression"] for run in runs)
    print(f"  the teacher: {alone['teacher']:.3f}")
    for size, more in zip(alone["sizes"], with_more["sizes"], strict=True):
        own = "{encoder}: {score:.3f}, keeping {kept:.1%}, {speed_up:.1f} times".format(**size)
        print(f"  {own}; with unlabelled rows {more['score']:.3f}", flush=True)
    dataset = load_dataset(folder / "rated.csv", None, Request.of(**options))
    texts = dataset.inputs.texts
    static = of_vectors(encoded(static_model().encode, texts))
    peer = score(dataset, out_of_fold(dataset, sentence_transformers(texts)))
    print(f"  sentence-transformers with ridge: {peer:.3f}")
    print(f"  model2vec's method with ridge: {score(dataset, out_of_fold(dataset, static)):.3f}")
    print(f"  fastText: {score(dataset, fasttext_out_of_fold(dataset)):.3f}", flush=True)
    sign = -1 if dataset.metric == "rmse" else 1
    size = next(each for each in alone["sizes"] if sign * each["score"] >= sign * peer)
    is_smallest = size["encoder"] == alone["encoder"]
    return runs[0] if is_smallest else student(folder, "equal", encoder=size["encoder"])


def speeds(name, folder, equal):
    """On all the rows. The peers have loaded their models, and do without their ridge."""
    file, options = folder / "all.csv", SETS[name].options
    dataset = load_dataset(file, None, Request.of(**options))
    texts = dataset.inputs.texts

    def command(run, turns=3):
        return np.median([timed("predict", run, file)[0] for _ in range(turns)])

    smallest, teacher = command(folder / "alone"), command(folder / "teacher", turns=1)
    print(f"  predict: {smallest:.2f} s, and the teacher {teacher / smallest:.1f} times as long")
    encoder = fetch_encoder(ENCODER)
    cut = [in_one_window(encoder, column, model().max_seq_length) for column in texts]
    peer = seconds(encoded, in_int8(encoder), cut)
    size = equal.metrics["compression"]["encoder"]
    print(f"  sentence-transformers' encoder in int8: {peer:.1f} s")
    print(f"  which is {peer / command(equal.path):.1f} times as long as the student on {size}")
    loaded, table = ordinate.load(folder / "alone"), pl.read_csv(file)
    loaded.predict(table[:1])
    rate = trained_fasttext(as_lines(texts)[:1000], dataset.ratings.mean[:1000, 0])
    work = {
        "the smallest, loaded": lambda: loaded.predict(table),
        "the same with no flags": lambda: loaded.predict(table, flags=False),
        "model2vec": lambda: encoded(static_model().encode, texts),
        "fastText": lambda: list(map(rate, [as_lines(texts)] * len(dataset.targets))),
    }
    for label, each in work.items():
        print(f"  {label}: {min(seconds(each) for _ in range(3)):.2f} s", flush=True)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=NAMES, choices=NAMES)
    arguments.add_argument("--runs", type=Path, default=Path("runs/students"))
    arguments.add_argument("--untimed", action="store_true", help="give only the scores")
    given = arguments.parse_args()
    logging.getLogger("ordinate").setLevel(logging.WARNING)
    for name in given.sets:
        folder = given.runs / name
        tables(given.data, name, folder)
        equal = scores(name, folder)
        if not given.untimed:
            speeds(name, folder, equal)


if __name__ == "__main__":
    main()
