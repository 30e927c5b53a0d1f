"""A finished fit, as Python sees it."""

import html
import json
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from ordinate.model.model import Model
from ordinate.report.summary import headline, summary_table
from ordinate.scoring.results import Metrics
from ordinate.settings.options import takes
from ordinate.settings.requests import RateRequest, RowsRequest
from ordinate.sources import Source, StrPath
from ordinate.storage.run_folder import METRICS, run_of


class Run:
    """A finished fit: its figures, its out-of-fold predictions and its model."""

    def __init__(self, path: StrPath, device: str = "auto") -> None:
        self.path = run_of(Path(path))
        self._metrics = Metrics.of_run(self.path)
        self.metrics: dict[str, Any] = json.loads((self.path / METRICS).read_bytes())
        """The contents of metrics.json."""
        self._device = device

    @cached_property
    def model(self) -> Model:
        return Model(self.path, self._device)

    @property
    def oof(self) -> pl.DataFrame:
        """Each rated row's prediction, from models and a decoder that never saw its group."""
        file = self.path / "oof.csv"
        names = pl.scan_csv(file, glob=False).collect_schema().names()
        ids = dict.fromkeys(names[: names.index("fold")], pl.String)
        return pl.read_csv(file, schema_overrides=ids, infer_schema_length=None, glob=False)

    @takes(RateRequest.options())
    def predict(self, table: Source, **options: Any) -> Any:
        """Rate new rows: see `Model.predict`."""
        return self.model.predict(table, **options)

    @takes(RowsRequest.options())
    def explain(self, table: Source, **options: Any) -> dict[str, Any]:
        """Say what moved each row's ratings: see `Model.explain`."""
        return self.model.explain(table, **options)

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __repr__(self) -> str:
        return f"<Run {self.path}: {headline(self._metrics)}>"

    def _repr_html_(self) -> str:
        page = html.escape((self.path / "report.html").read_text("utf-8"))
        return f'<iframe sandbox srcdoc="{page}" width="100%" height="600"></iframe>'

    def __str__(self) -> str:
        return summary_table(self._metrics)
