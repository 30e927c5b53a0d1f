"""Raters with no transformer: fastText, and model2vec's static vectors for a ridge."""

import re
import tempfile
from functools import cache
from itertools import product
from pathlib import Path

import fasttext
import numpy as np
from few_ratings import levels
from model2vec import StaticModel
from peers import ENCODER
from sklearn.decomposition import PCA

from ordinate.encoders.fetch import fetch_encoder
from ordinate.encoders.frozen import FrozenEncoder

FASTTEXT = {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "dim": 50, "bucket": 200_000}
"""Near its tutorial's advice. Its defaults learn next to nothing from so few rows."""
FASTTEXT_THREADS = 10
"""With fewer, version 0.9.3 leaves some of its weights unset."""


@cache
def static_model():
    """model2vec's method: each token through the encoder, 256 components, and Zipf's weights.

    Its own `distill` would hold transformers to an older release than Ordinate needs.
    """
    encoder = fetch_encoder(ENCODER)
    words = encoder.tokenizer.get_vocab_size()
    vectors = np.empty((words, encoder.facts.width), np.float32)
    backend = FrozenEncoder(encoder, "cpu").lower_layers(encoder.facts.layers)
    for places, batch in backend.run([encoder.template.wrap([[word]]) for word in range(words)]):
        vectors[places] = batch[:, 0].mean(axis=1)
    shares = 1 / np.arange(2, words + 2)
    weights = 1e-4 / (1e-4 + shares / shares.sum())
    vectors = PCA(256, random_state=0).fit_transform(vectors) * weights[:, None]
    return StaticModel(vectors.astype(np.float32), encoder.tokenizer, normalize=True)


def as_lines(columns):
    """Each row's texts as fastText reads them: in one line, lower case, with marks set apart."""
    rows = (" ".join(row).lower() for row in zip(*columns, strict=True))
    return np.array([" ".join(re.findall(r"\w+|[^\w\s]", row)) for row in rows], object)


def trained_fasttext(lines, ratings):
    """It classifies, so ratings are cut into levels, and its score is the expected rating."""
    level = levels(ratings)
    means = np.bincount(level, ratings) / np.bincount(level)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "train.txt")
        labelled = map("__label__{} {}\n".format, level, lines, strict=True)
        file.write_text("".join(labelled), encoding="utf-8")
        model = fasttext.train_supervised(str(file), **FASTTEXT, thread=FASTTEXT_THREADS, verbose=0)

    def rate(new):
        names, chances = model.predict(list(new), k=-1)
        places = [[int(name.removeprefix("__label__")) for name in row] for row in names]
        return (means[places] * chances).sum(axis=1)

    return rate


def fasttext_out_of_fold(dataset):
    """With a model for each task and target."""
    lines, ratings, task = as_lines(dataset.inputs.texts), dataset.ratings.mean, dataset.inputs.task
    scores = np.empty(ratings.shape)
    for each, fold in product(np.unique(task), np.unique(dataset.fold)):
        train, test = (
            (task == each) & (dataset.fold != fold),
            (task == each) & (dataset.fold == fold),
        )
        for target in range(ratings.shape[1]):
            scores[test, target] = trained_fasttext(lines[train], ratings[train, target])(
                lines[test]
            )
    return scores
