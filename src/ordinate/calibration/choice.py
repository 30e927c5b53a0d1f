"""Fitting the decoder that a name and a metric stand for."""

from dataclasses import replace

import numpy as np

from ordinate.arrays import Floats
from ordinate.calibration import published
from ordinate.calibration.cut_points import optimal_cuts, rescale_and_round
from ordinate.calibration.decoder import Decoder
from ordinate.calibration.sample import Sample
from ordinate.calibration.ties import optimal_ties
from ordinate.scale import Scale
from ordinate.settings.sections import Decoding, Metric


def fit_map(
    scores: Floats,
    ratings: Floats,
    weights: Floats,
    scale: Scale,
    metric: Metric,
    decoding: Decoding,
    ties: bool | None = None,
) -> Decoder:
    """Fit a decoder on scores that are already in the ratings' units and inside their range.

    `ties` settles whether the optimal decoder for Spearman ties any scores.
    """
    snaps = bool(scale.levels) and (metric == "qwk" or bool(scale.names))
    wants_cuts = snaps and metric != "rmse"
    method = "optimal" if decoding.decoder == "auto" else decoding.decoder
    if not len(scores) or (method == "round" and not scale.levels):
        method = "none"
    if method == "none" or (method == "optimal" and metric == "rmse"):
        return Decoder(scale, snaps=snaps)
    sample = Sample.of(scores, np.asarray(ratings, float), weights, scale)
    match method:
        case "optimal" if wants_cuts:
            decoder = optimal_cuts(sample, smooth=decoding.decoder == "auto")
        case "optimal":
            decoder = optimal_ties(sample, ties)
        case "round":
            decoder = rescale_and_round(sample)
        case "dbscan":
            decoder = published.dbscan(sample, decoding.dbscan_quantile)
        case "anchor":
            decoder = published.anchor(sample)
        case _:
            decoder = published.clip(sample)
    return replace(decoder, method=method, snaps=snaps)
