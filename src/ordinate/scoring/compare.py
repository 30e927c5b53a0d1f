"""Paired differences between runs, or any scorers, on the rows and targets that they share."""

import os
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import cast

import numpy as np
import polars as pl

from ordinate.arrays import Floats, number
from ordinate.errors import OrdinateError, quoted
from ordinate.folds.links import connect
from ordinate.folds.split import LATER
from ordinate.io.read import read_table
from ordinate.progress import collecting_notes, note
from ordinate.ratings.ratings import Ratings, Target, collect_ratings
from ordinate.ratings.targets import expected_columns, expected_of_a_scorer
from ordinate.scale import Scale
from ordinate.scoring.evaluate import scorer_of
from ordinate.scoring.predictions import predictions_in
from ordinate.scoring.results import Figure, Interval, Metrics, Result
from ordinate.scoring.scorer import Scorer, Tally, slices_of
from ordinate.scoring.verdict import NO_DIFFERENCE, TOO_FEW
from ordinate.settings.requests import CompareRequest
from ordinate.settings.sections import Metric, Reading
from ordinate.sources import Source, StrPath
from ordinate.storage.run_folder import is_a_run, ratings_in, read_scored, run_of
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


def compare_scorers(request: CompareRequest) -> Comparison:
    """Each later one against the first. Runs go by the first one's metric, tasks and weights."""
    if len(request.scorers) < 2:
        raise OrdinateError("There is nothing to compare.\nGive two or more runs or tables.")
    with collecting_notes() as notes:
        scorer, rated = _of_runs(request) if request.truth is None else _of_tables(request)
    metric = scorer.metric
    names = [
        os.fspath(_run(each) or each) if isinstance(each, str | os.PathLike) else f"table {place}"
        for place, each in enumerate(request.scorers, start=1)
    ]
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
    for name, tally in zip(names[1:], others, strict=True):
        by_target = {t: difference(tally, at) for t, at in slices_of(scorer.ratings.names).items()}
        later.append(RunDifference(run=name, targets=by_target, **difference(tally).given()))
    baseline = RunScore(run=names[0], score=number(first.figure(metric)[0]))
    rows = int((~np.isnan(rated[0])).any(axis=1).sum())
    return Comparison(metric=metric, n=rows, baseline=baseline, runs=later, notes=notes)


def _run(source: Source) -> Path | None:
    is_run = isinstance(source, str | os.PathLike) and is_a_run(Path(source))
    return run_of(Path(cast(StrPath, source))) if is_run else None


def _of_tables(request: CompareRequest) -> tuple[Scorer, Floats]:
    """Their predictions are [scorers, items, targets]. A run stands for its out-of-fold ones."""
    assert request.truth is not None
    columns = request.columns
    expected = expected_columns(columns, request.prediction)
    truth = read_table(request.truth, request.reading, expected)
    ratings = collect_ratings(truth, columns, () if request.decoding.metric == "accuracy" else None)
    expected = expected_of_a_scorer(columns, request.prediction)
    each_scorers = []
    for source in request.scorers:
        run = _run(source)
        reading = Reading() if run else request.reading
        table = read_table(run / "oof.csv" if run else source, reading, expected)
        specs = () if run else request.prediction
        each_scorers.append(predictions_in(table, ratings, columns, specs).rated)
    rated = np.array(each_scorers)
    is_given = ~np.isnan(rated + ratings.mean)
    shared = is_given.all(axis=0)
    if not shared.any():
        raise OrdinateError("No rated row has a prediction in every table.\nCheck --id.")
    if (is_given.any(axis=0) & ~shared).any():
        note(f"Only the {shared.any(axis=1).sum():,} rows that all have predicted are compared.")
    return scorer_of(ratings, request)[0], np.where(shared, rated, np.nan)


def _of_runs(request: CompareRequest) -> tuple[Scorer, Floats]:
    for each in request.scorers:
        if not isinstance(each, str | os.PathLike) or Path(each).is_file():
            raise OrdinateError(
                "A table is compared by the human ratings.\nName them with --truth and --target."
            )
    if request.model_fields_set != {"scorers"}:
        raise OrdinateError(
            "Runs are compared by the ratings and settings of their fits.\n"
            "Leave the options out, or give other ratings with --truth."
        )
    runs = [run_of(Path(cast(StrPath, each))) for each in request.scorers]
    metric, targets = _shared_terms(runs)
    tables = _shared_rows(runs, targets)
    human = np.array([ratings_in(table, "human", targets) for table in tables])
    rated = np.array([ratings_in(table, "model", targets) for table in tables])
    rated[:, np.isnan(human + rated).any(axis=0)] = np.nan
    for run, each_runs in zip(runs, human, strict=True):
        if (differing := (np.abs(each_runs - human[0]) > 1e-6).any(axis=1)).any():
            raise OrdinateError(
                f"{runs[0]} and {run} learned different ratings for {differing.sum():,} rows, "
                f"such as {quoted(tables[0]['id'].filter(differing)[0])}.\n"
                "Compare runs of the same ratings, with the same --id."
            )
    group = connect([table["group"].to_numpy() for table in tables], len(tables[0]))
    return Scorer(_ratings(tables[0], targets, human[0]), group, metric), rated


def _shared_terms(runs: Sequence[Path]) -> tuple[Metric, list[str]]:
    """The metric and the targets to compare by."""
    metrics = [Metrics.of_run(run) for run in runs]
    metric = metrics[0].metric
    targets = [name for name in metrics[0].targets if all(name in m.targets for m in metrics)]
    if not targets:
        raise OrdinateError("The runs have no target in common.\nCompare runs of the same ratings.")
    if len({each.metric == "accuracy" for each in metrics}) > 1:
        raise OrdinateError(
            "Only some of the runs are of pairs.\nCompare runs of the same ratings."
        )
    kinds = {m.holds_for: run for run, m in zip(runs, metrics, strict=True) if m.holds_for}
    if kinds.keys() >= {"known prompts", "new prompts"}:
        raise OrdinateError(
            f"{kinds['known prompts']} was scored on known prompts, and {kinds['new prompts']} on "
            "new ones, which is harder.\nFit both with the same --group, --task and --fold."
        )
    if len(kinds) > 1 and LATER in kinds:
        raise OrdinateError(
            f"Only {kinds[LATER]} was scored on later cohorts, which is harder.\n"
            "Fit both with the same --forward."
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
