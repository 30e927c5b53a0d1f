"""What a user would try first, on Ordinate's folds: n-grams, and sentence-transformers, with ridge.

Each peer gets a model for each task and a penalty for each target, chosen on held-out groups of the
training fold. For QWK its scores are rescaled and rounded, as Ordinate's would be.
"""

import logging
from functools import cache, partial

import numpy as np
import torch
from scipy import sparse
from sentence_transformers import SentenceTransformer
from sets import SETS, parser
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.model_selection import GroupShuffleSplit
from sklearn.preprocessing import StandardScaler

from ordinate.calibration.calibration import Predictions
from ordinate.calibration.cross_fitting import Calibrator
from ordinate.dataset.dataset import load_dataset
from ordinate.neural.precision import cpu_has_bf16
from ordinate.scoring.scorer import Scorer
from ordinate.settings.requests import Request
from ordinate.settings.sections import Decoding

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
PENALTIES = np.array([0.3, 1, 3, 10, 30])


def ngrams(columns):
    counts = [
        CountVectorizer(min_df=2, max_features=30_000, dtype=np.float32, **kind).fit_transform(
            texts
        )
        for texts in columns
        for kind in ({"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (3, 4)})
    ]

    def gram(rows, train):
        blocks = [
            TfidfTransformer(sublinear_tf=True).fit(c[train]).transform(c[rows]) for c in counts
        ]
        matrix = sparse.hstack(blocks, format="csc") / np.float32(np.sqrt(len(blocks)))
        common = np.diff(matrix.indptr) > len(rows) / 40  # multiplying these densely is quicker
        dense, rest = matrix[:, common].toarray(), matrix[:, ~common].tocsr()
        return dense @ dense.T + (rest @ rest.T).toarray()

    return gram


@cache
def model():
    dtype = torch.bfloat16 if cpu_has_bf16() else torch.float32
    return SentenceTransformer(ENCODER, device="cpu", model_kwargs={"dtype": dtype})


def sentence_transformers(columns):
    return of_vectors(encoded(partial(model().encode, batch_size=8), columns))


def encoded(encode, columns):
    """Each row's vectors side by side. A text that repeats is encoded once."""
    parts = []
    for texts in columns:
        distinct, place = np.unique(np.array(texts, object), return_inverse=True)
        parts.append(encode(distinct.tolist())[place])
    return np.hstack(parts)


def of_vectors(vectors):
    def gram(rows, train):
        matrix = StandardScaler().fit(vectors[train]).transform(vectors[rows])
        return matrix @ matrix.T / matrix.shape[1]

    return gram


def ridge(gram, ratings, train, test, penalty):
    among, mean = gram[np.ix_(train, train)], ratings[train].mean(axis=0)
    among[np.diag_indices_from(among)] += penalty
    factor = torch.linalg.cholesky(torch.from_numpy(among))
    duals = torch.cholesky_solve(torch.from_numpy(ratings[train] - mean), factor).numpy()
    return gram[np.ix_(test, train)] @ duals + mean


def tuned_ridge(gram, ratings, group, train, test):
    """Scores of the `test` rows, with a penalty for each target chosen on held-out groups."""
    gram, ratings = gram.astype(np.float32), ratings.astype(np.float32)
    splitter = GroupShuffleSplit(1, test_size=0.25, random_state=0)
    inner, held = (train[i] for i in next(splitter.split(train, groups=group[train])))
    errors = [
        ((ridge(gram, ratings, inner, held, p) - ratings[held]) ** 2).mean(0) for p in PENALTIES
    ]
    chosen = PENALTIES[np.argmin(errors, axis=0)]
    scores = np.empty((len(test), ratings.shape[1]))
    for penalty in np.unique(chosen):
        targets = chosen == penalty
        scores[:, targets] = ridge(gram, ratings[:, targets], train, test, penalty)
    return scores


def out_of_fold(dataset, make_gram):
    scores = np.empty(dataset.ratings.mean.shape)
    for task in range(len(dataset.ratings.tasks)):
        rows = np.flatnonzero(dataset.ratings.task == task)
        rated = dataset.ratings.mean[rows], dataset.group[rows]
        for fold in np.unique(dataset.fold):
            is_held = dataset.fold[rows] == fold
            train, test = np.flatnonzero(~is_held), np.flatnonzero(is_held)
            scores[rows[test]] = tuned_ridge(make_gram(rows, rows[train]), *rated, train, test)
    return scores


def score(dataset, scores):
    predictions = Predictions(scores, scores)
    if dataset.metric == "qwk":
        calibrator = Calibrator(dataset.ratings, "qwk", Decoding(decoder="round", blend="mean"))
        predictions = calibrator.cross_fit(scores[..., None], dataset.split)
    scorer = Scorer(dataset.ratings, dataset.group, dataset.metric)
    return scorer.metrics(predictions).as_dict()["score"]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=list(SETS), choices=SETS)
    given = arguments.parse_args()
    logging.getLogger("ordinate").setLevel(logging.WARNING)
    for name in given.sets:
        each = SETS[name]
        dataset = load_dataset(given.data / each.file, None, Request.of(**each.options))
        for peer in (ngrams, sentence_transformers):
            found = score(dataset, out_of_fold(dataset, peer(dataset.inputs.texts)))
            print(f"{name:13} {peer.__name__:22} {dataset.metric} {found:.4f}", flush=True)


if __name__ == "__main__":
    main()
