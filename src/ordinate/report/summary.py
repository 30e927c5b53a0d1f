"""The contents of metrics.json in words, and as a short table."""

import io
from collections.abc import Iterator, Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

Entry = Mapping[str, Any]

METRIC_NAMES = {"qwk": "QWK", "spearman": "Spearman", "rmse": "RMSE"}


def decimal(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def span(interval: list[float] | None) -> str:
    return "-" if interval is None else " to ".join(map(decimal, interval))


def headline(metrics: Entry) -> str:
    name = METRIC_NAMES[metrics["metric"]]
    if metrics["score"] is None:
        return f"{name} is undefined: {metrics['reason']}"
    return f"{name} {decimal(metrics['score'])} (95% interval {span(metrics['interval'])})"


def entries(metrics: Entry) -> Iterator[tuple[str, Entry]]:
    """Each target's figures, followed by those of its tasks."""
    for target, entry in metrics["targets"].items():
        yield target, entry
        for task, of_task in entry.get("tasks", {}).items():
            yield f"{target}, task {task}", of_task


def figure_rows(metrics: Entry) -> list[list[str]]:
    """A header, a row for each target and task, and the mean where there are several targets."""
    beside = {"baseline": "length alone"} if "baseline" in metrics else {}
    listed = list(entries(metrics))
    if any(entry["raw"] != entry["score"] for _, entry in listed):
        beside = {"raw": "undecoded", **beside}
    if len(metrics["targets"]) > 1:
        listed.append(("mean", metrics))
    return [
        ["target", "rows", METRIC_NAMES[metrics["metric"]], "95% interval", *beside.values()],
        *(
            [
                name,
                f"{e['n']:,}",
                decimal(e["score"]),
                span(e["interval"]),
                *(decimal(e[key]) for key in beside),
            ]
            for name, e in listed
        ),
    ]


def undefined(metrics: Entry) -> list[str]:
    return [
        f"{name} has no score: {e['reason']}." for name, e in entries(metrics) if e["score"] is None
    ]


def summary_table(metrics: Entry) -> str:
    header, *rows = figure_rows(metrics)
    table = Table(box=box.MARKDOWN, show_edge=False, pad_edge=False)
    for place, title in enumerate(header):
        table.add_column(title, justify="right" if place else "left")
    for row in rows:
        table.add_row(*map(Text, row))
    text = io.StringIO()
    Console(file=text, width=200, force_jupyter=False, color_system=None).print(table)
    return "\n".join([text.getvalue().rstrip(), *undefined(metrics)])
