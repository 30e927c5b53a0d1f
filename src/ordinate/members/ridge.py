"""Ridge regression for many targets, each with its own rated rows and its own penalty.

One Lanczos run gives the solution at every penalty from products with the feature matrix alone.
Dense and sparse features therefore share a solver, and no rows x rows matrix is ever built.
Missing ratings and inner folds are zeros in a column's row weights, so they share those products.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from ordinate.arrays import Floats, Ints, Matrix, ceiling
from ordinate.members.training_set import inner_folds_needed

PENALTIES = np.logspace(-2, 3, 21)
_SHARED = 0.3
"""The weight of the other targets' evidence, which steadies the penalty of a rare one."""

_BASIS_CELLS = 50_000_000


@dataclass(frozen=True)
class _Path:
    """Every ridge solution of some columns, as combinations of a short basis."""

    duals: Floats  # [columns, steps, rows]
    fitted: Floats  # [columns, steps, rows]: what each dual vector predicts, centred
    mix: Floats  # [columns, penalties, steps]
    means: Floats  # [columns]


def fit_ridge(
    features: Matrix, targets: Floats, weights: Floats, inner_fold: Ints, steps: int = 40
) -> tuple[Floats, Floats]:
    """Return coefficients [features, targets] and intercepts [targets].

    The rows of `features` have about unit length. `weights` is [rows, targets], and zero where a
    target is unrated. Penalties are judged on held-out inner folds, of which only as many are used
    as it takes to choose well. A pair has two: it is scored where both are held out, and learned
    from where neither is.
    """
    rows, count = targets.shape
    if scipy.sparse.issparse(features):  # so that products jump about on the shorter side
        features = features.tocsc() if features.shape[1] > rows else features.tocsr()
    weights = weights / weights[weights > 0].mean()
    used = inner_folds_needed(int(np.count_nonzero(weights, axis=0).min()))
    held = inner_fold.reshape(rows, -1) == np.arange(-1, used)[:, None, None]
    held[0] = False
    at_once = max(1, _BASIS_CELLS // (steps * rows * len(held)))
    chunks = np.array_split(np.arange(count), ceiling(count, at_once))
    by_chunk = [_best_duals(features, targets.T[c], weights.T[c], held, steps) for c in chunks]
    duals = np.concatenate(by_chunk)
    coefficients = np.asarray(features.T @ duals.T)
    residuals = targets - features @ coefficients
    return coefficients, _mean(residuals.T, weights.T).astype(np.float32)


def _best_duals(
    features: Matrix, targets: Floats, weights: Floats, held: Any, steps: int
) -> Floats:
    splits, rows, _ = held.shape
    in_splits = (weights[:, None] * ~held.any(axis=2)).reshape(-1, rows)
    path = _solve(features, np.repeat(targets, splits, axis=0), in_splits, steps)
    errors = np.zeros((len(targets), len(PENALTIES)))
    for target, split in np.ndindex(len(targets), splits - 1):
        column = target * splits + split + 1
        out = held[split + 1].all(axis=1)
        predicted = path.mix[column] @ path.fitted[column][:, out] + path.means[column]
        errors[target] += (predicted - targets[target, out]) ** 2 @ weights[target, out]
    squares = (targets - path.means[::splits, None]) ** 2
    variances = np.maximum(_mean(squares, weights), 1e-30)
    # Heavy tails make errors noisy: a target of a few rare ratings is worth only a few rows.
    kurtosis = np.maximum(_mean(squares**2, weights) / variances**2, 3)
    surprise = errors / (2 * variances * kurtosis / 3)[:, None]
    surprise += _SHARED * surprise.mean(axis=0)
    # Average the penalties by their likelihood. Picking the best would jump from fold to fold.
    likely = np.exp(surprise.min(axis=1, keepdims=True) - surprise)
    likely /= likely.sum(axis=1, keepdims=True)
    mix = np.einsum("tp,tps->ts", likely, path.mix[::splits]).astype(np.float32)
    return np.einsum("ts,tsr->tr", mix, path.duals[::splits])


def _solve(features: Matrix, targets: Floats, weights: Floats, steps: int) -> _Path:
    columns, rows = targets.shape
    weights = weights.astype(np.float32)
    root = np.sqrt(weights)
    means = _mean(targets, weights)
    vector, size = _unit((root * (targets - means[:, None])).astype(np.float32))
    previous = np.zeros_like(vector)
    duals, fitted = np.empty((2, columns, steps, rows), np.float32)
    diagonal, below = np.zeros((2, steps, columns), np.float32)
    for step in range(steps):
        dual = root * vector
        dual -= weights * _mean(dual / np.maximum(weights, 1e-30), weights)[:, None]
        predicted = np.ascontiguousarray(dual @ features @ features.T)
        predicted -= _mean(predicted, weights)[:, None]
        duals[:, step] = dual
        fitted[:, step] = predicted
        following = root * predicted - below[step - 1, :, None] * previous
        diagonal[step] = np.einsum("cr,cr->c", following, vector)
        following -= diagonal[step, :, None] * vector
        previous = vector
        vector, below[step] = _unit(following)
    tridiagonal = np.zeros((columns, steps, steps))
    index = np.arange(steps)
    tridiagonal[:, index, index] = diagonal.T
    tridiagonal[:, index[1:], index[:-1]] = below[:-1].T
    values, vectors = np.linalg.eigh(tridiagonal)
    shrunk = vectors[:, :1] / (np.maximum(values, 0)[:, None] + PENALTIES[:, None])
    mix = shrunk @ vectors.transpose(0, 2, 1) * size[:, None, None]
    return _Path(duals, fitted, mix.astype(np.float32), means)


def _mean(values: Floats, weights: Floats) -> Floats:
    return np.einsum("cr,cr->c", values, weights) / np.maximum(weights.sum(axis=1), 1e-30)


def _unit(vectors: Floats) -> tuple[Floats, Floats]:
    """Normalise each row. One that is only rounding noise has converged, and becomes zero."""
    sizes = np.linalg.norm(vectors, axis=1)
    sizes[sizes < 1e-5] = 0
    return vectors / np.where(sizes > 0, sizes, np.inf)[:, None], sizes
