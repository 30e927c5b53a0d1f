"""The levels' chances on held-out rows, beside multinomial logistic regression on our features."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from sets import OULAD, OULAD_LOG, SETS, parser
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import ordinate
from ordinate.dataset.dataset import load_dataset
from ordinate.encoders.vector_cache import vectors_of_fits
from ordinate.features.dense import dense_matrix, learn_dense
from ordinate.features.store import FeatureStore
from ordinate.fitting.executor import LocalExecutor
from ordinate.metrics.chances import calibration_error, log_loss
from ordinate.model.folder import load_model
from ordinate.settings.requests import Request

PENALTIES = np.geomspace(1e-4, 1, 9)


def features(run, dataset, rows, scratch):
    """Those of the run's first member: the aggregates, or the texts' vectors and counts."""
    saved = load_model(run.path)
    blocks = saved.spec.recipe.members[0].all_blocks
    with vectors_of_fits(scratch) as cache:
        toolkit = LocalExecutor("cpu").toolkit(saved.encoders, cache)
        store = FeatureStore(dataset.inputs, dataset.targets, toolkit)
        state = learn_dense(blocks(store), store, rows, {})
        matrix = dense_matrix(blocks(store), store, np.arange(len(dataset.fold)), state)
    return StandardScaler().fit(matrix[rows]).transform(matrix)


def regression(matrix, level, learned, held, levels):
    """Its chances at each penalty. A level that it never saw gets half a row's."""
    model = LogisticRegression(max_iter=300, warm_start=True)
    chances = np.full((len(PENALTIES), held.sum(), levels), 0.5 / learned.sum())
    for each, penalty in zip(chances, PENALTIES, strict=True):
        model.set_params(C=penalty).fit(matrix[learned], level[learned])
        each[:, model.classes_] = model.predict_proba(matrix[held])
    return chances / chances.sum(axis=2, keepdims=True)


def compare(name, table, options, log=None):
    """The peer gets the penalty that is best on the held-out rows, which flatters it."""
    dataset = load_dataset(table, log, Request.of(**options))
    held, task = dataset.fold == 0, dataset.ratings.task
    options = options | {"fold": None}
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "run")
        run = ordinate.fit(table.filter(~held), events=log, preset="fast", out=out, **options)
        rated = run.predict(table.filter(held), events=log, probabilities=True, interval=0.8)
        matrix = features(run, dataset, np.flatnonzero(~held), Path(scratch))
    figures = []
    for target, truth in zip(dataset.ratings.targets, dataset.ratings.mean.T, strict=True):
        scale = max(target.scales, key=lambda each: len(each.levels))
        names = [f"{target.name}_p_{scale.label(each)}" for each in scale.levels]
        ours = np.column_stack([rated.get_column(n, default=np.zeros(len(rated))) for n in names])
        level, weights = scale.nearest(truth), np.ones(held.sum())
        theirs = np.empty((len(PENALTIES), *ours.shape))
        for own in (task == each for each in np.unique(task)):
            theirs[:, own[held]] = regression(matrix, level, own & ~held, own & held, len(names))
        best = min(theirs, key=lambda each: log_loss(each, level[held], weights))
        apart = np.abs(ours @ scale.levels - rated[f"{target.name}_raw"].to_numpy()).mean()
        losses = [log_loss(each, level[held], weights) for each in (ours, best)]
        errors = [calibration_error(each, level[held], weights)[0] for each in (ours, best)]
        figures.append([*losses, *errors, apart / scale.span])
    print(
        "{}: log loss {:.4f} (the peer {:.4f}), calibration error {:.4f} ({:.4f}); their mean is "
        "{:.1%} of the scale from the estimate".format(name, *np.mean(figures, axis=0)),
        flush=True,
    )


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=["oulad", "asap-sas", "ellipse"])
    given = arguments.parse_args()
    for name in given.sets:
        each = OULAD if name == "oulad" else SETS[name]
        table = pl.read_csv(given.data / each.file, infer_schema=False)
        compare(name, table, each.options, given.data / OULAD_LOG if each is OULAD else None)
