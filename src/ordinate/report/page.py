"""report.html: the figures of metrics.json as one self-contained page."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from ordinate.report import summary


def render_report(metrics: summary.Entry) -> str:
    templates = Environment(
        loader=PackageLoader("ordinate.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(metrics=metrics, summary=summary)
