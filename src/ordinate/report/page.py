"""Self-contained pages. They hold no script, and users' text is escaped."""

from functools import cache
from operator import getitem

from jinja2 import Environment, PackageLoader, StrictUndefined

from ordinate.report import charts, summary
from ordinate.scoring.results import Metrics

MOST_DETAILED = 300
"""Targets times tasks, past which a page leaves each one's charts to metrics.json."""


def render(page: str, **figures: object) -> str:
    return _templates().get_template(f"{page}.html").render(figures)


def render_report(metrics: Metrics) -> str:
    return render("pairs" if metrics.metric == "accuracy" else "report", metrics=metrics)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("ordinate.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"decimal": summary.decimal, "span": summary.span, "count": "{:,}".format}
    templates.filters |= {"percent": "{:.0%}".format, "item": getitem, "rating": summary.rating}
    templates.globals |= {"summary": summary, "charts": charts, "most_detailed": MOST_DETAILED}
    return templates
