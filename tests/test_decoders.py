"""Decoders, blends and `decode`."""

import json
from itertools import combinations_with_replacement

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.stats import spearmanr

from ordinate import OrdinateError, decode, fit_decoder
from ordinate.calibration import published
from ordinate.calibration.blend import Evidence, stacked_blends
from ordinate.calibration.sample import Sample
from ordinate.scale import Scale

METHODS = ["auto", "optimal", "round", "dbscan", "anchor", "clip", "none"]
ROWS = st.lists(
    st.tuples(st.integers(0, 7), st.integers(0, 3), st.integers(1, 3)), min_size=2, max_size=14
)


def kappa(truth, predicted, weights=None):
    """From its definition: observed over expected squared disagreement."""
    weights = np.ones(len(truth)) if weights is None else weights
    expected = np.average((truth[:, None] - predicted) ** 2, weights=np.outer(weights, weights))
    return 1 - np.average((truth - predicted) ** 2, weights=weights) / expected


def rare(rows, seed, cut=1.8):
    random = np.random.default_rng(seed)
    scores = random.normal(size=rows)
    return scores, np.clip(np.ceil(scores + random.normal(0, 0.6, rows) - cut), 0, 2)


@given(ROWS)
def test_optimal_cuts_equal_brute_force(rows):
    scores, truth, weights = np.array(rows, float).T
    assume(np.ptp(truth))
    every = combinations_with_replacement(np.arange(9) - 0.5, 3)
    best = max(kappa(truth, np.digitize(scores, cuts), weights) for cuts in every)
    decoder = fit_decoder(
        scores, truth, metric="qwk", method="optimal", levels=range(4), weights=weights
    )
    assert kappa(truth, decoder(scores), weights) == pytest.approx(best, abs=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_optimal_cuts_never_lose_to_nelder_mead(seed):
    scores, truth = rare(300, seed, cut=0)
    search = minimize(
        lambda cuts: -kappa(truth, np.digitize(scores, np.sort(cuts))),
        [0.2, 1],
        method="Nelder-Mead",
    )
    assert kappa(truth, fit_decoder(scores, truth, method="optimal")(scores)) >= -search.fun - 1e-12


@pytest.mark.parametrize("metric", ["qwk", "spearman", "rmse"])
@pytest.mark.parametrize("method", METHODS)
@given(st.integers(1, 300), st.integers(0, 50), st.sampled_from([0, 1, 8]))
def test_every_decoder_is_a_rising_map_onto_the_scale(method, metric, rows, seed, digits):
    scores, truth = rare(rows, seed, cut=seed % 3)
    decoder = fit_decoder(
        100 * scores.round(digits), truth, metric=metric, method=method, levels=[0, 1, 2]
    )
    new = np.linspace(-900, 900, 301)
    rated = decoder(new)
    assert (np.diff(rated) >= 0).all()
    assert set(rated) <= {0, 1, 2} if metric == "qwk" else 0 <= rated[0] <= rated[-1] <= 2
    assert decoder(new[160]) == rated[160]


@pytest.mark.parametrize(
    ("method", "gain"), [("optimal", 0.1), ("anchor", 0.05), ("clip", 0.05), ("dbscan", 0)]
)
def test_ties_raise_spearman_on_new_rows_where_most_ratings_tie(method, gain):
    scores, truth = rare(3000, 1)
    rated = fit_decoder(*rare(3000, 0), metric="spearman", method=method)(scores)
    assert spearmanr(rated, truth)[0] > spearmanr(scores, truth)[0] + gain


def test_the_default_leaves_a_continuous_target_in_order():
    scores, noise = np.random.default_rng(0).normal(size=(2, 2000))
    assert spearmanr(fit_decoder(scores, scores + noise)(noise), noise)[0] == pytest.approx(1)


def test_a_thin_target_keeps_a_tail_of_four_times_its_share():
    rated = fit_decoder(np.arange(1000), np.arange(1000) >= 990, metric="spearman")(np.arange(1000))
    assert np.count_nonzero(rated) == 40


def test_published_decoders_on_worked_examples():
    def sample(scores, truth):
        return Sample.of(np.array(scores), np.array(truth, float), np.ones(len(truth)), Scale(0, 1))

    scores = np.array([0.10, 0.11, 0.13, 0.5, 0.9, 0.91])
    medians = published.dbscan(sample(scores, [0] * 6), quantile=0.6)(scores)
    assert medians == pytest.approx([0.11, 0.11, 0.11, 0.5, 0.905, 0.905])
    assert published.dbscan(sample([0.2] * 30 + [0.7], [0] * 31), 0.95)(scores) == pytest.approx(
        scores
    )
    assert published.clip(sample(scores, [0, 0, 0, 0, 1, 0]))(scores).tolist() == [
        0,
        0,
        0,
        0,
        0,
        0.91,
    ]
    assert published.anchor(sample(scores, [0, 0, 0, 0.5, 1, 1]))(scores).tolist() == [
        0,
        0,
        0,
        0.5,
        1,
        1,
    ]


def evidence_of(truth, members):
    return Evidence.of(np.column_stack(members), truth, np.ones(len(truth)), 0)


def test_the_blend_follows_the_evidence():
    truth, noise, more = np.random.default_rng(0).normal(size=(3, 5000))
    evidence = evidence_of(truth, [truth + 0.1 * more, noise, -truth])
    assert stacked_blends([evidence])[0].weights == pytest.approx([1, 0, 0], abs=0.03)


def test_on_few_rows_members_that_know_nothing_get_no_weight_by_luck():
    for seed in range(10):
        signal, error, *noise = np.random.default_rng(seed).normal(size=(10, 100))
        [blend] = stacked_blends([evidence_of(signal + error, [signal, *noise])])
        assert blend.weights[0] > 0.5
        assert not any(blend.weights[1:])


def test_a_weak_member_keeps_its_weight_once_the_rows_show_it_even_for_one_target_of_many():
    strong, weak, *errors = np.random.default_rng(0).normal(size=(32, 1000))
    truths = [strong + error / 2 for error in errors]
    truths[0] += weak / 4
    blends = stacked_blends([evidence_of(truth, [strong, weak]) for truth in truths])
    assert blends[0].weights == pytest.approx([1, 0.25], abs=0.05)


@pytest.mark.parametrize("arrays", [([1, 2], [1]), ([], []), ([1, np.inf], [1, 2]), (["a"], [1])])
def test_bad_arrays_are_refused(arrays):
    with pytest.raises(OrdinateError, match="must be"):
        fit_decoder(*arrays)


def test_decode_scores_out_of_fold_and_applies_to_new_scores(tmp_path, command):
    scores, truth = rare(600, 0, cut=0)
    ids = np.arange(600)
    pl.DataFrame({"id": ids, "y": truth}).write_csv(tmp_path / "truth.csv")
    pl.DataFrame({"id": ids, "y": 50 * scores}).reverse().write_parquet(tmp_path / "oof.parquet")
    pl.DataFrame({"id": ["a", "b"], "y": [-500, 500]}).write_csv(tmp_path / "new.csv")
    code, out, _ = command(
        *("decode", tmp_path / "oof.parquet", "--truth", tmp_path / "truth.csv", "--target", "y"),
        *("--id", "id", "--apply", tmp_path / "new.csv", "--out", tmp_path / "out.csv", "--json"),
    )
    fitted = kappa(truth, fit_decoder(scores, truth, method="optimal")(scores))
    assert code == 0
    assert fitted - 0.05 < json.loads(out)["score"] < fitted
    assert (tmp_path / "out.csv").read_text() == "id,y\na,0\nb,2\n"


def test_scores_in_other_units_or_the_other_way_round_are_refused():
    truth = pl.DataFrame({"id": range(100), "y": np.arange(100) % 5})
    scores = truth.with_columns(pl.col("y") / 5)
    with pytest.raises(OrdinateError, match="same units"):
        decode(scores, truth, targets="y").apply(scores.with_columns(pl.col("y") * 100))
    with pytest.raises(OrdinateError, match="other way round"):
        decode(scores.with_columns(-pl.col("y")), truth, targets="y")
