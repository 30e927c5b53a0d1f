"""Ordinate inside scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils import get_tags

from ordinate.estimators import RatingDecoder, TextRater


def test_a_decoder_in_a_pipeline_beats_rounding_and_scores_as_scikit_learn_does():
    random = np.random.default_rng(0)
    features = random.normal(size=(2000, 3))
    ratings = np.clip(np.round(3 + 0.6 * features[:, 0] + random.normal(size=2000)), 1, 5)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), RatingDecoder(Ridge())),
        {"ratingdecoder__method": ["none", "auto"]},
    )
    search.fit(features, ratings)
    assert search.best_params_ == {"ratingdecoder__method": "auto"}
    kappa = cohen_kappa_score(ratings, search.predict(features), weights="quadratic")
    assert search.score(features, ratings) == pytest.approx(kappa)


def test_a_text_model_is_cross_validated_in_a_pipeline(simulate, encoder):
    table = simulate()
    pipeline = make_pipeline(
        FunctionTransformer(np.strings.lower), TextRater(encoder=encoder, folds=2)
    )
    assert (
        cross_val_score(
            pipeline, np.array(table["answer"].to_list()), table["quality"].to_numpy(), cv=2
        ).min()
        > 0.85
    )


def test_frames_named_levels_and_pickling(simulate, encoder):
    table = pd.DataFrame(simulate().to_dict(as_series=False))
    texts, names = (
        table[["question", "answer"]],
        table["quality"].map(lambda q: "good" if q > 3 else "poor"),
    )
    fitted = TextRater(encoder=encoder, folds=2, levels=["poor", "good"]).fit(
        texts, names, groups=table["question"]
    )
    wanted, copy = fitted.decision_function(texts), pickle.loads(pickle.dumps(fitted))
    del fitted
    assert np.array_equal(copy.decision_function(texts), wanted)
    assert (copy.predict(texts) == names).mean() > 0.9
    assert copy.score(texts, names) > 0.8
    with pytest.raises(ValueError, match="same order"):
        copy.predict(texts[["answer", "question"]])
    assert len(copy.predict(texts[:0])) == 0


def test_the_tags_say_what_each_takes():
    assert get_tags(RatingDecoder(Ridge())).input_tags.sparse
    assert not get_tags(RatingDecoder()).input_tags.sparse
    assert get_tags(TextRater()).input_tags.string
    assert get_tags(TextRater()).target_tags.multi_output
