"""For pairs: from the members' margins to the chance that the first text wins.

The blend is a weighted sum with no intercept, so it is the difference of two texts' own scores,
and its logistic function is the chance (Bradley and Terry 1952).
"""

from dataclasses import replace

import numpy as np
import scipy

from ordinate.arrays import Floats
from ordinate.calibration.blend import Blend, Evidence
from ordinate.calibration.calibration import Calibration
from ordinate.calibration.decoder import Decoder
from ordinate.scale import A_WINS, B_WINS, TIE, TIED_WITHIN, Scale

_SPREADS = 0.02, 20
"""The least and the most that the margins may spread, in log-odds."""


def mirrored_evidence(scores: Floats, verdicts: Floats, weights: Floats) -> Evidence:
    """From each pair as it stands and with its sides swapped, which together count once."""
    both = np.vstack([scores, 1 - scores]), np.append(verdicts, 1 - verdicts)
    evidence = Evidence.of(*both, np.tile(weights, 2), TIE)
    return replace(evidence, gram=evidence.gram / 2, cross=evidence.cross / 2, rows=len(verdicts))


def chance_calibration(
    blend: Blend, scores: Floats, verdicts: Floats, weights: Floats, scale: Scale
) -> Calibration:
    """The `blend` in log-odds, with a decoder that names the likelier winner."""
    slope = _slope(blend(scores) - TIE, verdicts, weights)
    edges = TIE - TIED_WITHIN, TIE + TIED_WITHIN
    decoder = Decoder(scale, edges=edges, values=(B_WINS, TIE, A_WINS), snaps=True)
    return Calibration(blend.scaled(slope, -slope * TIE), decoder, is_logistic=True)


def _slope(margins: Floats, verdicts: Floats, weights: Floats) -> float:
    """The likeliest one, where verdicts are drawn a little towards a tie (Platt 1999)."""
    if not len(margins) or (spread := np.sqrt(np.mean(margins**2))) < TIED_WITHIN:
        return 1.0
    wanted = TIE + (verdicts - TIE) * len(margins) / (len(margins) + 2)

    def loss(size: float) -> float:
        odds = size * margins / spread
        return float(weights @ (np.logaddexp(0, odds) - wanted * odds))

    return float(scipy.optimize.minimize_scalar(loss, bounds=_SPREADS).x / spread)
