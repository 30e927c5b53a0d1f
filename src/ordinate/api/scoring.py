"""The functions that judge any scorer's predictions."""

from collections.abc import Callable
from typing import Any

from ordinate.outputs.destination import check_destination
from ordinate.report.page import render_report
from ordinate.report.summary import comparison_table, summary_table, systems_table
from ordinate.scoring.compare import compare_scorers
from ordinate.scoring.evaluate import evaluate_tables
from ordinate.scoring.results import Result
from ordinate.scoring.summarise import summarise_tables
from ordinate.settings.options import takes
from ordinate.settings.requests import CompareRequest, EvaluateRequest, SummariseRequest
from ordinate.sources import Source
from ordinate.storage.files import write_text


class Figures(dict[str, Any]):
    """A dict of what a command prints with `--json`, which shows itself as that command's table."""

    def __init__[R: Result](self, result: R, table: Callable[[R], str]) -> None:
        super().__init__(result.as_dict())
        self.typed: Any = result
        self._table = table

    def __repr__(self) -> str:
        return self._table(self.typed)


@takes(EvaluateRequest.options())
def evaluate(predictions: Source, truth: Source | None = None, **options: Any) -> Figures:
    """Score any scorer's predictions against human ratings, in the shape of metrics.json.

    `prediction` can be a dict from targets to their columns. `text` gives the bias by length.
    """
    request = EvaluateRequest.of(predictions=predictions, truth=truth, **options)
    check_destination(request.report, [predictions, truth], [".html"], "--report")
    metrics = evaluate_tables(request)
    if request.report:
        write_text(request.report, render_report(metrics))
    return Figures(metrics, summary_table)


@takes(CompareRequest.options())
def compare(*scorers: Source, **options: Any) -> Figures:
    """Each later one's paired difference from the first, with its interval and a verdict.

    They are runs or, with `truth` and `targets`, any scorers' tables of predictions.
    """
    request = CompareRequest.of(scorers=scorers, **options)
    return Figures(compare_scorers(request), comparison_table)


@takes(SummariseRequest.options())
def summarise(predictions: Source, truth: Source | None = None, **options: Any) -> Figures:
    """The mean rating of each system named in `by`, and their differences, with intervals.

    With two columns in `by`, such as "system_a,system_b", their strengths from verdicts on pairs.
    """
    request = SummariseRequest.of(predictions=predictions, truth=truth, **options)
    return Figures(summarise_tables(request), systems_table)
