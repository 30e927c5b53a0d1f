"""Agreement from 100 ratings, from 400 and from all, beside two peers.

Each figure is a mean over the targets and three folds. The rated rows are drawn from outside a
fold, and the fold is scored. A score that is already in --runs is reused.
"""

import logging
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from peers import ENCODER, sentence_transformers, tuned_ridge
from scipy.stats import spearmanr
from sets import SETS, parser
from trial import trial

from ordinate.dataset.dataset import load_dataset
from ordinate.settings.requests import Request

NAMES = ["ellipse", "asap-sas", "mohler", "summeval"]
SIZES = [100, 400, None]
FOLDS = 3
SETFIT = {"num_iterations": 20, "batch_size": 16}
"""As in its paper."""
MOST_STEPS = 2000


def default_fit(each, table, dataset, train, test):
    rated, _ = trial(table[train], table[test], **each.options)
    return rated.select(f"{target}_raw" for target in dataset.targets).to_numpy()


def with_ridge(each, table, dataset, train, test):
    rows = np.append(train, test)
    inputs, ratings = dataset.inputs.take(rows), dataset.ratings.mean[rows]
    learned, scored = np.split(np.arange(len(rows)), [len(train)])
    gram = sentence_transformers(inputs.texts)(slice(None), learned)
    return tuned_ridge(gram, ratings, dataset.group[rows], learned, scored)


def setfit(each, table, dataset, train, test):
    """It classifies, so ratings are cut into levels, and its score is the expected rating.

    One body learns the targets' mean, and each target gets SetFit's own kind of head.
    """
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments
    from sklearn.base import clone

    # The rated text goes first, so that it is never the part that is cut off.
    texts = np.array(["\n".join(row[::-1]) for row in zip(*dataset.inputs.texts, strict=True)])
    ratings = dataset.ratings.mean[train]
    examples = {"text": texts[train].tolist(), "label": levels(ratings.mean(axis=1)).tolist()}
    steps = 2 * SETFIT["num_iterations"] * len(train) // SETFIT["batch_size"]
    model = SetFitModel.from_pretrained(ENCODER)
    with tempfile.TemporaryDirectory() as out:
        quiet = {"show_progress_bar": False, "save_strategy": "no", "report_to": "none"}
        speed = {"max_steps": min(steps, MOST_STEPS), "use_amp": model.device.type == "cuda"}
        settings = TrainingArguments(out, **SETFIT, **speed, **quiet)
        Trainer(model, settings, Dataset.from_dict(examples)).train()
    learned, scored = (model.encode(texts[rows].tolist()) for rows in (train, test))
    scores = []
    for target in ratings.T:
        level = levels(target)
        chances = clone(model.model_head).fit(learned, level).predict_proba(scored)
        scores.append(chances @ (np.bincount(level, target) / np.bincount(level)))
    return np.column_stack(scores)


def levels(ratings):
    """Up to five, of about equal size."""
    edges = np.quantile(ratings, [0.2, 0.4, 0.6, 0.8])
    ranked = np.searchsorted(edges, ratings) + np.searchsorted(edges, ratings, "right")
    return np.unique(ranked, return_inverse=True)[1]


SYSTEMS = {"ordinate": default_fit, "ridge": with_ridge, "setfit": setfit}


def curve(data, name, system, runs):
    """For each size, the number of rated rows and the score."""
    each = SETS[name]
    table = pl.read_csv(data / each.file)
    if task := each.options.get("task"):
        table = table.filter(pl.col(task) == pl.col(task).min())
    dataset = load_dataset(table, None, Request.of(**each.options))
    figures = []
    for size, fold in product(SIZES, range(FOLDS)):
        test = np.flatnonzero(dataset.fold == fold)
        others = np.random.default_rng(fold).permutation(np.flatnonzero(dataset.fold != fold))
        train = np.sort(others[:size])
        file = runs / f"{name}-{system}-{size or 'all'}-{fold}.txt"
        if not file.exists():
            scores = SYSTEMS[system](each, table, dataset, train, test)
            pairs = zip(scores.T, dataset.ratings.mean[test].T, strict=True)
            file.write_text(str(np.mean([spearmanr(*pair)[0] for pair in pairs])))
        figures.append([len(train), float(file.read_text())])
    return np.reshape(figures, (len(SIZES), FOLDS, 2)).mean(axis=1).T


def needed(wanted, rows, scores):
    """The ratings at which a curve reaches a score, between its points on a logarithmic scale."""
    if scores.max() < wanted:
        return f"over {rows[-1]:,.0f}"
    if scores[0] >= wanted:
        return f"at most {rows[0]:,.0f}"
    return f"{np.exp(np.interp(wanted, np.maximum.accumulate(scores), np.log(rows))):,.0f}"


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=NAMES, choices=NAMES)
    arguments.add_argument("--systems", nargs="+", default=list(SYSTEMS), choices=SYSTEMS)
    arguments.add_argument("--runs", type=Path, default=Path("runs/few-ratings"))
    given = arguments.parse_args()
    given.runs.mkdir(parents=True, exist_ok=True)
    logging.getLogger("ordinate").setLevel(logging.ERROR)
    for name in given.sets:
        curves = {system: curve(given.data, name, system, given.runs) for system in given.systems}
        for system, (rows, scores) in curves.items():
            line = ", ".join(map("{:.3f} from {:,.0f}".format, scores, rows, strict=True))
            if system != "ordinate" and "ordinate" in curves:
                line += f"; matches our 100 with {needed(curves['ordinate'][1, 0], rows, scores)}"
            print(f"{name:9} {system:9} {line}", flush=True)


if __name__ == "__main__":
    main()
