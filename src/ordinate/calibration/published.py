"""The decoders of three medal-winning QUEST entries, fitted as maps. See docs/published.md."""

import numpy as np

from ordinate.arrays import Floats, Ints
from ordinate.calibration.decoder import Decoder
from ordinate.calibration.sample import Sample
from ordinate.metrics.agreement import mid_ranks

_CLIP_FROM = 0.8


def dbscan(sample: Sample, quantile: float) -> Decoder:
    """Scores within a radius of a neighbour form a cluster, and take its median."""
    scores = np.sort(sample.scores[sample.place])
    gaps = np.diff(scores)
    radius = np.quantile(gaps, quantile) if len(gaps) else 0.0
    if radius == 0:
        return Decoder(sample.scale)
    breaks = np.flatnonzero(gaps > radius) + 1
    first, last = np.concatenate([[0], breaks]), np.concatenate([breaks, [len(scores)]]) - 1
    first, last = first[last > first], last[last > first]
    medians = (scores[(first + last) // 2] + scores[(first + last + 1) // 2]) / 2
    edges = np.column_stack([scores[first] - radius / 2, scores[last] + radius / 2]).ravel()
    values = np.full(len(edges) + 1, np.nan)
    values[1::2] = medians
    return Decoder.of_stretches(sample.scale, edges, values)


def anchor(sample: Sample) -> Decoder:
    """A bin runs from its first score to epsilon above it. Epsilon is searched for."""
    mass = sample.total()
    signal = sample.total(mid_ranks(sample.ratings, sample.weights) - 0.5)

    def correlation(cuts: Ints) -> float:
        starts = np.concatenate([[0], cuts])
        sizes = np.add.reduceat(mass, starts)
        rank = np.cumsum(sizes) - sizes / 2 - 0.5
        return float(rank @ np.add.reduceat(signal, starts) / np.sqrt(sizes @ rank**2 + 1e-12))

    epsilons = np.ptp(sample.scores) * np.geomspace(0.005, 0.7, 60)
    return sample.tie(max((_walk(sample.scores, each) for each in epsilons), key=correlation))


def clip(sample: Sample) -> Decoder:
    """Where most ratings sit at one end, put the same share of the scores there."""
    low, high = sample.end_shares()
    return sample.flatten(low * (low > _CLIP_FROM), high * (high > _CLIP_FROM >= low))


def _walk(scores: Floats, epsilon: float) -> Ints:
    cuts = [0]
    while cuts[-1] < len(scores):
        cuts.append(int(scores.searchsorted(scores[cuts[-1]] + epsilon, side="right")))
    return np.array(cuts[1:-1], np.int64)
