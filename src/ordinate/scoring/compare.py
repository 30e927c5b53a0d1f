"""Paired differences between runs, on the rows and targets that they share."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import numpy as np
import polars as pl

from ordinate.arrays import Floats, number
from ordinate.errors import OrdinateError, quoted
from ordinate.folds.links import connect
from ordinate.progress import collecting_notes, note
from ordinate.ratings.ratings import Ratings, Target
from ordinate.scale import Scale
from ordinate.scoring.results import Figure, Interval, Metrics, Result
from ordinate.scoring.scorer import Scorer, Tally, slices_of
from ordinate.scoring.verdict import NO_DIFFERENCE, TOO_FEW
from ordinate.settings.sections import Metric
from ordinate.storage.run_folder import ratings_in, read_scored, run_of
from ordinate.tables.categories import codes
from ordinate.tables.table import Table


class RunScore(Result):
    run: str
    score: Figure


class Difference(Result):
    score: Figure
    difference: Figure
    interval: Interval
    verdict: str


class RunDifference(Difference, RunScore):
    targets: dict[str, Difference]


class Comparison(Result):
    metric: Metric
    n: int
    baseline: RunScore
    runs: list[RunDifference]
    notes: list[str]


def compare_runs(runs: Sequence[Path]) -> Comparison:
    """Each later run against the first, by the first one's metric, tasks and weights."""
    if len(runs) < 2:
        raise OrdinateError("There is nothing to compare.\nGive two or more runs.")
    runs = list(map(run_of, runs))
    with collecting_notes() as notes:
        metric, targets = _shared_terms(runs)
        tables = _shared_rows(runs, targets)
        human = np.array([ratings_in(table, "human", targets) for table in tables])
        rated = np.array([ratings_in(table, "model", targets) for table in tables])
        rated[:, np.isnan(human + rated).any(axis=0)] = np.nan
        for run, each in zip(runs, human, strict=True):
            if (differing := (np.abs(each - human[0]) > 1e-6).any(axis=1)).any():
                raise OrdinateError(
                    f"{runs[0]} and {run} learned different ratings for {differing.sum():,} rows, "
                    f"such as {quoted(tables[0]['id'].filter(differing)[0])}.\n"
                    "Compare runs of the same ratings, with the same --id."
                )
        group = connect([table["group"].to_numpy() for table in tables], len(tables[0]))
        scorer = Scorer(_ratings(tables[0], targets, human[0]), group, metric)
    first, *others = (scorer.tally(each) for each in rated)

    def difference(tally: Tally, of_targets: slice = slice(None)) -> Difference:
        scores = tally.figure(metric, of_targets)
        gains = scores - first.figure(metric, of_targets)
        interval = scorer.bootstrap.interval(gains)
        verdict = NO_DIFFERENCE if interval else TOO_FEW
        if interval and interval[0] * interval[1] > 0:
            verdict = "better" if (interval[0] > 0) != (metric == "rmse") else "worse"
        score, gain = map(number, (scores[0], gains[0]))
        return Difference(score=score, difference=gain, interval=interval, verdict=verdict)

    later = []
    for run, tally in zip(runs[1:], others, strict=True):
        by_target = {name: difference(tally, each) for name, each in slices_of(targets).items()}
        later.append(RunDifference(run=str(run), targets=by_target, **difference(tally).given()))
    baseline = RunScore(run=str(runs[0]), score=number(first.figure(metric)[0]))
    return Comparison(metric=metric, n=len(group), baseline=baseline, runs=later, notes=notes)


def _shared_terms(runs: Sequence[Path]) -> tuple[Metric, list[str]]:
    """The metric and the targets to compare by."""
    metrics = [Metrics.of_run(run) for run in runs]
    metric = metrics[0].metric
    targets = [name for name in metrics[0].targets if all(name in m.targets for m in metrics)]
    if not targets:
        raise OrdinateError("The runs have no target in common.\nCompare runs of the same ratings.")
    kinds = {m.holds_for: run for run, m in zip(runs, metrics, strict=True) if m.holds_for}
    if kinds.keys() >= {"known prompts", "new prompts"}:
        raise OrdinateError(
            f"{kinds['known prompts']} was scored on known prompts, and {kinds['new prompts']} on "
            "new ones, which is harder.\nFit both with the same --group, --task and --fold."
        )
    if len(kinds) > 1:
        note(f"The scores are for {' and '.join(kinds)}: one --group would make them alike.")
    if any(each.metric != metric for each in metrics):
        how = f"are compared by the first's: {metric}"
        note(f"The runs were fitted for different metrics, and {how}.")
    if any(len(each.targets) > len(targets) for each in metrics):
        note(f"Only the {len(targets)} targets that all runs have are compared.")
    return metric, targets


def _shared_rows(runs: Sequence[Path], targets: Sequence[str]) -> list[pl.DataFrame]:
    tables = [read_scored(run) for run in runs]
    texts = [table["inputs"].sort() for table in tables]
    if all(each.n_unique() > 1 and each.equals(texts[0]) for each in texts):
        # The same texts are the same rows, whatever their order and ids.
        order = ["inputs", *(f"human:{name}" for name in targets), "id"]
        return [table.sort(order) for table in tables]
    # A column `id` that no --id named may repeat. Its n-th row is paired with the n-th.
    tables = [table.with_columns(turn=pl.int_range(pl.len()).over("id")) for table in tables]
    key = ["id", "turn"]
    keys = (table.select(key) for table in tables)
    shared = reduce(lambda a, b: a.join(b, key, "semi", maintain_order="left"), keys)
    if shared.is_empty():
        raise OrdinateError(
            "The runs have no row in common.\nCompare runs of one table, with the same --id."
        )
    if any(len(table) > len(shared) for table in tables):
        note(f"Only the {len(shared):,} rows that all runs have are compared.")
    return [shared.join(table, key, maintain_order="left") for table in tables]


def _ratings(table: pl.DataFrame, names: Sequence[str], means: Floats) -> Ratings:
    task = codes(table["task"])
    rows = np.arange(len(table))
    tasks = tuple(map(str, range(task.max() + 1)))
    targets = tuple(
        Target(name, (), (Scale(0, 1),) * len(tasks), rows[~np.isnan(mean)], mean[~np.isnan(mean)])
        for name, mean in zip(names, means.T, strict=True)
    )
    items = Table("the runs", table, rows)
    return Ratings(items, targets, tasks, task, table["weight"].to_numpy(), rows)
