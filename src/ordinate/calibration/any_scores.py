"""A decoder for one target's scores from any model, in any units."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ordinate.calibration.blend import Evidence, mean_blend
from ordinate.calibration.calibration import Calibration
from ordinate.calibration.choice import fit_map
from ordinate.errors import OrdinateError
from ordinate.metrics.agreement import agreement
from ordinate.progress import note
from ordinate.ratings.levels import declared_scale
from ordinate.ratings.ratings import refuse_accuracy
from ordinate.scale import Scale, default_metric
from ordinate.settings.sections import DecoderName, Decoding, Metric
from ordinate.tables.missing_codes import strays

REVERSED = "The scores fall as the ratings rise. A decoder needs them the other way round."


def fit_decoder(
    scores: ArrayLike,
    ratings: ArrayLike,
    *,
    metric: Metric | None = None,
    method: DecoderName = "auto",
    levels: str | Sequence[float] | None = None,
    weights: ArrayLike | None = None,
) -> Calibration:
    """Fit a non-decreasing map from one target's out-of-fold scores to its ratings.

    The result is a callable on new scores. Higher scores must mean higher ratings. Rows with a
    missing score or rating are left out. `levels` declares the scale; give it where `ratings` are
    means of several raters.

    >>> decoder = fit_decoder([0.1, 0.2, 0.5, 0.6, 0.9], [1, 1, 2, 2, 3], method="optimal")
    >>> decoder([0.0, 0.55, 2.0]).tolist()
    [1.0, 2.0, 3.0]
    """
    decoding = Decoding.checked({"metric": metric, "decoder": method})
    refuse_accuracy(decoding)
    try:
        weights = 1.0 if weights is None else weights
        x, y, w = (np.asarray(each, float) for each in (scores, ratings, weights))
    except (TypeError, ValueError) as error:
        raise OrdinateError(f"Scores, ratings and weights must be numbers: {error}.") from error
    if x.ndim != 1 or x.shape != y.shape or w.shape not in ((), x.shape):
        raise OrdinateError(
            f"Scores and ratings must be one target's, of one length: not {x.shape} and {y.shape}."
        )
    known = ~np.isnan(x + y) & (w != 0)
    x, y, w = (each[known] for each in np.broadcast_arrays(x, y, w))
    if not len(x) or not np.isfinite(x + y + w).all() or (w < 0).any():
        raise OrdinateError(
            "Scores and ratings must be finite, with a positive weight on some row."
        )
    scale = Scale.infer(y)
    if levels is not None:
        scale = declared_scale(levels if isinstance(levels, str) else ",".join(map(str, levels)))
        if (off := (y < scale.low) | (y > scale.high)).any():
            raise OrdinateError(
                f"The rating {y[off][0]:g} is off the scale, {scale}.\n"
                "Make it NaN, or change levels=."
            )
    elif (far := strays(y)).any():
        raise OrdinateError(
            f"The rating {y[far][0]:g} is far from every other.\nMake it NaN, or give levels=."
        )
    if not scale.levels and (metric == "qwk" or method == "round"):
        raise OrdinateError(
            "These ratings look continuous.\nGive levels=, or use metric='spearman'."
        )
    if np.ptp(x) and np.ptp(y) and agreement("spearman", y, x, w) < -2 / np.sqrt(len(x)):
        note(REVERSED)
    blend = mean_blend(Evidence.of(x[:, None], y, w, scale.low))
    metric = decoding.metric or default_metric([scale])
    decoder = fit_map(scale.squeeze(blend(x[:, None])), y, w, scale, metric, decoding)
    return Calibration(blend, decoder)
