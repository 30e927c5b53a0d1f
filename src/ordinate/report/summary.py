"""The contents of metrics.json in words, and as a short table."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ordinate.errors import listed, quoted
from ordinate.scale import TIE
from ordinate.scoring.compare import Comparison
from ordinate.scoring.results import Agreement, Compression, Entry, Gap, Metrics, Rater
from ordinate.scoring.systems import Summary, System
from ordinate.scoring.verdict import (
    FOR_SORTING,
    NO_DIFFERENCE,
    list_length,
    middle_moment,
    reach,
    side_of_interest,
)

METRIC_NAMES = {"qwk": "QWK", "spearman": "Spearman", "rmse": "RMSE", "accuracy": "accuracy"}
_MOST_RATERS = 30
_MOST_SPELT_OUT = 3
_MOST_TASKS = 40
"""A longer list would push the overall score off the screen."""


def decimal(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def rating(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else "-" if value is None else str(value)


def span(interval: list[float] | None) -> str:
    return "-" if interval is None else " to ".join(map(decimal, interval))


def headline(metrics: Metrics) -> str:
    name = METRIC_NAMES[metrics.metric]
    if metrics.score is None:
        return f"{name} is undefined: {metrics.reason}"
    return f"{name} {decimal(metrics.score)} (95% interval {span(metrics.interval)})"


def entries(metrics: Metrics) -> Iterator[tuple[str, Entry]]:
    """Each target's figures, followed by those of its tasks."""
    for target, entry in metrics.targets.items():
        yield target, entry
        for task, of_task in entry.tasks.items():
            yield f"{target}, task {task}", of_task


def cells(metrics: Metrics) -> list[tuple[str, Entry]]:
    """The entries that have a scale of their own: targets, or their tasks."""
    return [(name, entry) for name, entry in entries(metrics) if not entry.tasks]


def overall(metrics: Metrics) -> str:
    counts = Counter(entry.verdict for _, entry in cells(metrics)).most_common()
    if len(counts) == 1:
        word, count = counts[0]
        kind = "tasks" if any(each.tasks for each in metrics.targets.values()) else "targets"
        return str(word).capitalize() + f" on all {count} {kind}" * (count > 1)
    return ", ".join(f"{count} {word.replace('too few', 'with too few')}" for word, count in counts)


def is_gap(gap: Gap) -> bool:
    """Whether a standardised mean difference is both over 0.1 and more than noise."""
    low, high = gap.smd_interval or (0, 0)
    return low * high > 0 and abs(gap.smd or 0) > 0.1


def strongest(parts: Iterable[Any], target: str) -> list[Any]:
    return sorted(parts, key=lambda part: -abs(part.effects[target] or 0))[:12]


def undefined(metrics: Metrics) -> list[str]:
    return [f"{name} has no score: {e.reason}." for name, e in entries(metrics) if e.score is None]


def summary_table(metrics: Metrics) -> str:
    """A row for each target and task, and the mean where there are several targets."""
    shown: list[tuple[str, Agreement, str]] = [(name, e, e.verdict) for name, e in entries(metrics)]
    remarks = undefined(metrics)
    if metrics.folds and len(shown) - len(metrics.targets) > _MOST_TASKS:
        remarks = [f"The report has the {len(shown) - len(metrics.targets):,} scores by task."]
        shown = [(name, e, e.verdict) for name, e in metrics.targets.items()]
    beside = {"raw": "undecoded"} if any(e.raw != e.score for _, e, _ in shown) else {}
    if "baseline" in metrics.model_fields_set:
        beside["baseline"] = "the longer wins" if metrics.metric == "accuracy" else "length alone"
    if len(metrics.targets) > 1:
        shown.append(("mean", metrics, ""))
    rows = []
    for name, e, word in shown:
        others = [decimal(getattr(e, key)) for key in beside]
        rows.append([name, f"{e.n:,}", decimal(e.score), span(e.interval), *others, word])
    score = METRIC_NAMES[metrics.metric]
    table = _table(["target", "rows", score, "95% interval", *beside.values(), "verdict"], *rows)
    scope = [f"\n{metrics.scope}"] if metrics.scope else []
    of_people = tastes(metrics) if metrics.metric == "accuracy" else severity(metrics)
    return "\n".join(
        [
            table,
            *remarks,
            *scope,
            *absence(metrics),
            *_moments(metrics),
            *_sorting(metrics),
            *of_people,
            *_ladder(metrics),
            *compression(metrics),
        ]
    )


def moments(entry: Entry, metric: str) -> list[list[str]]:
    """A table of a target's figures at each moment, with its heading."""
    rows = [[name, decimal(each.score)] for name, each in entry.moments.items()]
    header = ["moment", METRIC_NAMES[metric]]
    cuts = [each.cuts[each.cut] for each in entry.moments.values() if each.cut]
    if len(cuts) == len(rows):
        count = list_length(cuts[0])
        header += ["AUC", "95% interval"]
        header += [f"{side_of_interest(cuts[0]).name}, of the first {count}"] * bool(count)
        for row, cut in zip(rows, cuts, strict=True):
            row += [decimal(cut.auc), span(cut.interval)]
            row += [f"{side_of_interest(cut).reach.get(count, 0):,.0f}"] if count else []
    if others := [each.with_history for each in entry.moments.values() if each.with_history]:
        header += ["rows with events", "their AUC"]
        rows = [[*row, f"{e.n:,}", decimal(e.auc)] for row, e in zip(rows, others, strict=True)]
    verdicts = (each.verdict for each in entry.moments.values())
    return [[*header, "verdict"], *([*row, word] for row, word in zip(rows, verdicts, strict=True))]


def absence(metrics: Metrics) -> list[str]:
    return [
        f"{name}: {entry.n - e.n:,} rows have no events. Without them, "
        f"{METRIC_NAMES[metrics.metric]} is {decimal(e.score)}, and AUC {decimal(e.auc)}."
        for name, entry in list(metrics.targets.items())[:_MOST_SPELT_OUT]
        if (e := entry.with_history) and e.n < entry.n and not entry.moments
    ]


def shown_moment(entry: Entry) -> tuple[str, Entry]:
    """The words for the one moment that details are shown of, and its figures."""
    if not entry.moments:
        return "", entry
    name = middle_moment(entry.moments)
    return f" at {name}", entry.moments[name]


def _moments(metrics: Metrics) -> list[str]:
    shown = list(metrics.targets.items())[:_MOST_SPELT_OUT]
    return [
        f"\n{name}, by the time since the start:\n\n{_table(*moments(entry, metrics.metric))}"
        for name, entry in shown
        if entry.moments
    ]


def _sorting(metrics: Metrics) -> list[str]:
    """For a pass mark, and wherever it is what a model is good for."""
    lines = []
    for name, entry in cells(metrics):
        if entry.cut and (len(entry.cuts) == 1 or entry.verdict == FOR_SORTING):
            cut = entry.cuts[entry.cut]
            sides = (
                f"{each.name}: precision {decimal(each.precision)}, recall {decimal(each.recall)}"
                for each in (cut.below, cut.above)
            )
            auc = f"AUC {decimal(cut.auc)} ({span(cut.interval)})"
            lines.append(f"\n{name}: {auc}. For {'; for '.join(sides)}.\n{reach(cut)}".rstrip())
    return lines if len(lines) <= _MOST_SPELT_OUT else []


def tastes(metrics: Metrics) -> list[str]:
    """A fitted model cannot tell the sides apart, so only a judge has a taste for one."""
    kinds = {"side": "the first text"} if not metrics.folds else {}
    scorer = "model" if metrics.folds else "judge"
    lines = []
    for target, entry in metrics.targets.items():
        if entry.yardstick is not None or (entry.interval or [1])[-1] < TIE:
            lines.append(f"{target}: {entry.verdict_reason.removesuffix(f' {entry.scope}')}")
        if entry.ties:
            lines.append(f"{target}: accuracy leaves out {entry.ties:,} pairs that people tied.")
        for kind, text in (kinds | {"length": "the longer text"}).items():
            if (taste := entry.tastes.get(kind)) and taste.interval:
                low, high = taste.interval
                word = "a clear difference" if low * high > 0 else NO_DIFFERENCE
                lines.append(
                    f"{target}: the {scorer} chooses {text} in {taste.model:.0%} of its "
                    f"verdicts, and people in {taste.people:.0%}: {word} "
                    f"(95% interval: {100 * low:+z.1f} to {100 * high:+z.1f} points)."
                )
    return lines


def busiest(entry: Entry) -> list[tuple[str, Rater]]:
    return sorted(entry.raters.items(), key=lambda each: -each[1].count)[:_MOST_RATERS]


def by_severity(entry: Entry) -> list[tuple[str, Rater]]:
    """From the harshest down. Of very many raters, only the harshest and the most lenient."""
    raters = sorted(entry.raters.items(), key=lambda each: -(each[1].severity or 0))
    half = _MOST_RATERS // 2
    return raters if len(raters) <= _MOST_RATERS else raters[:half] + raters[-half:]


def severity(metrics: Metrics) -> list[str]:
    """The widest gap between two raters of one team, and the raters whom nothing can judge."""
    gaps = []
    unknown = set()
    for target, entry in metrics.targets.items():
        teams = defaultdict(list)
        for name, rater in entry.raters.items():
            if rater.severity is None:
                unknown.add(name)
            else:
                teams[rater.team].append((rater.severity, name))
        for (high, harsh), (low, lenient) in ((max(each), min(each)) for each in teams.values()):
            gaps.append(((high - low) / (entry.rmse or 1), high - low, target, harsh, lenient))
    lines = []
    if metrics.folds and gaps and (widest := max(gaps))[1] >= 0.005:
        _, gap, target, harsh, lenient = widest
        lines.append(
            f"For the same work, rater {quoted(harsh)} gives {gap:.2f} less on {target} than "
            f"{quoted(lenient)}. The model learned from ratings corrected for such differences, "
            "and its score is against those that people gave."
        )
    if metrics.folds and unknown:
        lines.append(
            f"No shared row shows how harsh {listed(map(quoted, sorted(unknown)), 3)} may be, so "
            "their ratings were corrected only if all raters' rows look alike. "
            "Have some of their rows rated by someone else too."
        )
    return lines


def compression(metrics: Metrics) -> list[str]:
    if not (c := metrics.compression):
        return []
    kept = f": it keeps {c.kept:.1%}" if c.kept and c.kept > 0 else ""
    if kept and c.kept_interval:
        kept += " (95% interval: {:.1%} to {:.1%})".format(*c.kept_interval)
    lines = [
        f"\nThe student is {c.speed_up:.1f} times as fast. On rows that neither saw, it scores "
        f"{decimal(c.student)} and its teacher {decimal(c.teacher)}{kept}."
    ]
    if any(each.encoder == c.encoder and each.score != c.student for each in c.sizes):
        lines.append(
            "That differs from the table, because each fold is rated by the size that the other "
            "folds would choose."
        )
    asked = f"{c.share:.1%} of the teacher's score"
    if len(c.sizes) > 1 and not any(each.keeps_share for each in c.sizes):
        lines.append(f"No size keeps {asked}, so the best one was taken.")
    elif len(c.sizes) > 1 and c.encoder == c.sizes[-1].encoder:
        lines.append(f"Only the largest size keeps {asked}. For more speed, ask for a lower share.")
    return lines


def sizes(compression: Compression) -> list[list[str]]:
    """A table of the students, with its heading."""
    rows = [["student's encoder", "score", "kept", "times as fast", ""]]
    for each in compression.sizes:
        kept = f"{each.kept:.1%}" if each.kept else "-"
        mark = "chosen" if each.encoder == compression.encoder else ""
        rows.append([each.encoder, decimal(each.score), kept, f"{each.speed_up:.1f}", mark])
    return rows


def _ladder(metrics: Metrics) -> list[str]:
    c = metrics.compression
    return ["", _table(*sizes(c))] if c and len(c.sizes) > 1 else []


def comparison_table(comparison: Comparison) -> str:
    """The first run, then each other's difference from it, with the targets that clearly differ."""
    rows = [[comparison.baseline.run, decimal(comparison.baseline.score), "", "", ""]]
    for run in comparison.runs:
        clear = {f"  {t}": e for t, e in run.targets.items() if e.verdict in ("better", "worse")}
        for label, e in {run.run: run, **(clear if len(run.targets) > 1 else {})}.items():
            figures = decimal(e.score), decimal(e.difference), span(e.interval)
            rows.append([label, *figures, e.verdict])
    score = METRIC_NAMES[comparison.metric]
    return _table(["run", score, "difference", "95% interval", "verdict"], *rows)


def systems_table(summary: Summary) -> str:
    """Systems from the highest mean down, each with those that are clearly lower."""
    tables = []
    for target, ranking in summary.targets.items():
        rows = []
        for name, e in ranking.systems.items():
            below = [each for each in ranking.differences if each.first == name]
            clear = listed((each.second for each in below if each.verdict == "higher"), 3)
            lead = f"{decimal(below[0].difference)} ({span(below[0].interval)})" if below else ""
            figures = _figures_of(e, target, summary.corrected)
            said = e.reason or clear or (below[0].verdict if below else "")
            rows.append([name, *figures.values(), span(e.interval), lead, said])
        header = [summary.by, *figures, "95% interval", "lead on the next", "clearly above"]
        tables.append(_table(header, *rows))
    return "\n\n".join(tables)


def _figures_of(system: System, target: str, is_corrected: bool) -> dict[str, str]:
    """By their headings."""
    rated = {"rated": f"{system.n_rated:,}"} if is_corrected else {}
    if system.strength is not None:
        wins = {"pairs": f"{system.n:,}", f"wins by {target}": decimal(system.wins)}
        return wins | rated | {"corrected " * is_corrected + "strength": decimal(system.strength)}
    figures = {"rows": f"{system.n:,}", f"predicted {target}": decimal(system.predicted_mean)}
    return figures | rated | ({"corrected": decimal(system.mean)} if is_corrected else {})


def _table(header: Sequence[str], *rows: Sequence[str]) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.MARKDOWN, show_edge=False, pad_edge=False)
    for place, title in enumerate(header):
        in_words = not place or title in ("verdict", "clearly above")
        table.add_column(Text(title), justify="left" if in_words else "right")
    for row in rows:
        table.add_row(*map(Text, row))
    text = io.StringIO()
    Console(file=text, width=250, force_jupyter=False, color_system=None).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
