"""Decoders for another model's scores."""

from typing import Any

from ordinate.api.scoring import Figures
from ordinate.io.frames import in_kind_of
from ordinate.report.summary import headline, summary_table
from ordinate.scoring.decode import Decoders, decode_tables
from ordinate.scoring.results import Metrics
from ordinate.settings.options import takes
from ordinate.settings.requests import DecodeRequest
from ordinate.sources import Source


class Decoded:
    """Decoders for another model's scores. Get one from `ordinate.decode`."""

    def __init__(self, decoders: Decoders, metrics: Metrics) -> None:
        self.metrics = Figures(metrics, summary_table)
        """In the shape of metrics.json, with each row rated by decoders that never saw it."""
        self._decoders = decoders

    def __repr__(self) -> str:
        return f"<Decoded: {headline(self.metrics.typed)}>"

    def apply(self, scores: Source) -> Any:
        """The id and the ratings for a table of new scores: with several models, of their mean."""
        return in_kind_of(scores, self._decoders.apply(scores))


@takes(DecodeRequest.options())
def decode(scores: Source, truth: Source, **options: Any) -> Decoded:
    """Fit decoders to a table of another model's out-of-fold scores, or to the mean of several."""
    return Decoded(*decode_tables(DecodeRequest.of(scores=scores, truth=truth, **options)))
