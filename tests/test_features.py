"""N-grams, crops, tokens, languages and the ridge solver."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import Ridge

from ordinate.encoders.crop import crop_text, share_budget
from ordinate.features.language import other_language
from ordinate.features.ngrams import character_counts, word_counts
from ordinate.features.relevance import emphasis
from ordinate.members import ridge


def test_words_and_pairs_are_counted_whatever_the_case_and_spacing():
    counts = word_counts(["The cat, the  CAT", "", "the cat"])
    assert sorted(counts[[0]].data) == [1, 1, 1, 2, 2, 2]
    assert counts[[1]].nnz == 0
    assert counts[[0]].multiply(counts[[2]]).nnz == 3


@given(st.lists(st.text("ab é字.", max_size=12), min_size=1, max_size=5))
def test_a_text_has_the_same_counts_alone_as_among_others(texts):
    for count in (word_counts, character_counts):
        assert (count(texts) != sparse.vstack([count([text]) for text in texts])).nnz == 0
    padded = f" {' '.join(texts[0].split())} "
    grams = Counter(padded[i : i + n] for n in (3, 4) for i in range(len(padded) - n + 1))
    assert sorted(character_counts(texts)[[0]].data) == sorted(grams.values())


@pytest.mark.parametrize(
    ("crop", "kept"), [("start", "abc"), ("end", "efg"), ("middle", "cde"), ("ends", "ab g")]
)
def test_crops(crop, kept):
    assert crop_text("abcdefg", 3, crop) == kept
    assert crop_text("abc", 3, crop) == "abc"


@given(st.lists(st.integers(0, 50), min_size=1, max_size=4), st.integers(0, 100))
def test_a_budget_is_spent_but_never_exceeded(lengths, budget):
    shares = share_budget(lengths, budget, whole=[0])
    assert sum(shares) == min(budget, sum(lengths))
    assert shares[0] == min(lengths[0], budget)
    assert all(0 <= share <= length for share, length in zip(shares, lengths, strict=True))


def test_the_title_stays_whole_and_the_rest_share_equally():
    assert share_budget([60, 500, 500], 100, whole=[0]) == [60, 20, 20]


def test_another_language_is_noticed_and_sloppy_english_is_not():
    english = [
        "idk",
        "u need 2 no how much vinager",
        "The experiment needs more trials.",
        "x = f(y);",
    ] * 20
    german = ["Der Versuch muss mehrmals wiederholt werden, damit das Ergebnis stimmt."] * 20
    assert other_language([english]) is None
    assert other_language([english, german]) == "de"
    assert other_language([english + ["这个实验需要重复几次才能得到准确的结果。"] * 20]) == "zh"


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_ridge_equals_scikit_learns_with_weights_and_missing_ratings(form, monkeypatch):
    monkeypatch.setattr(ridge, "PENALTIES", np.array([0.7]))
    random = np.random.default_rng(0)
    features = random.normal(0.1, 0.2, (80, 25)).astype(np.float32)
    targets, weights = random.normal(size=(80, 2)), random.integers(0, 3, (80, 2)).astype(float)
    coefficients, intercepts = ridge.fit_ridge(
        form(features), targets, weights, np.arange(80) % 4, steps=30
    )
    weights /= weights[weights > 0].mean()
    for target in range(2):
        expected = Ridge(alpha=0.7).fit(features, targets[:, target], weights[:, target])
        assert coefficients[:, target] == pytest.approx(expected.coef_, abs=1e-3)
        assert intercepts[target] == pytest.approx(expected.intercept_, abs=1e-3)


def test_each_target_gets_its_own_penalty():
    random = np.random.default_rng(0)
    features = random.normal(0, 0.2, (400, 25)).astype(np.float32)
    targets = np.column_stack([features[:, 0], random.normal(size=400)])
    coefficients, _ = ridge.fit_ridge(
        features, targets, np.ones((400, 2)), np.arange(400) % 4, steps=30
    )
    unpenalised = np.linalg.lstsq(features, targets)[0]
    signal, noise = np.linalg.norm(coefficients, axis=0) / np.linalg.norm(unpenalised, axis=0)
    assert signal > 0.9 > 0.7 > noise


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_emphasis_lifts_a_key_word_and_keeps_the_matrix_s_size(kind):
    random = np.random.default_rng(0)
    words = (random.random((300, 50)) < 0.2).astype(np.float32)
    words[:, 1] = 1  # a word in every text says nothing
    marks = words[:, :1] + random.normal(0, 0.3, (300, 1))
    gains = emphasis(kind(words), marks, np.ones(marks.shape))
    assert gains[0] > 2 * np.median(gains) > 2 * gains[1]
    assert np.linalg.norm(words * gains) == pytest.approx(np.linalg.norm(words), rel=1e-4)
