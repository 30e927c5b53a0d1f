"""Fitting the decoder that a name and a metric stand for."""

from dataclasses import replace

import numpy as np

from ordinate.arrays import Floats
from ordinate.decoders import published
from ordinate.decoders.cut_points import optimal_cuts, rescale_and_round
from ordinate.decoders.decoder import Decoder
from ordinate.decoders.sample import Sample
from ordinate.decoders.ties import optimal_ties
from ordinate.recipe import Decoding, Metric
from ordinate.scale import Scale

ROWS_PER_CUT = 500
"""With fewer rows than this for each cut, searched cuts fit noise, and `auto` rounds instead."""


def fit_map(
    scores: Floats,
    ratings: Floats,
    weights: Floats,
    scale: Scale,
    metric: Metric,
    decoding: Decoding,
) -> Decoder:
    """Fit a decoder on scores that are already in the ratings' units and inside their range."""
    snaps = bool(scale.levels) and (metric == "qwk" or bool(scale.names))
    wants_cuts = snaps and metric != "rmse"
    method = decoding.decoder
    if method == "auto":
        few_rows = len(scores) < ROWS_PER_CUT * (len(scale.levels) - 1)
        method = "round" if wants_cuts and few_rows else "optimal"
    if not len(scores) or (method == "round" and not scale.levels):
        method = "none"
    if method == "none" or (method == "optimal" and metric == "rmse"):
        return Decoder(scale, snaps=snaps)
    sample = Sample.of(scores, np.asarray(ratings, float), weights, scale)
    match method:
        case "optimal":
            decoder = optimal_cuts(sample) if wants_cuts else optimal_ties(sample)
        case "round":
            decoder = rescale_and_round(sample)
        case "dbscan":
            decoder = published.dbscan(sample, decoding.dbscan_quantile)
        case "anchor":
            decoder = published.anchor(sample)
        case _:
            decoder = published.clip(sample)
    return replace(decoder, method=method, snaps=snaps)
