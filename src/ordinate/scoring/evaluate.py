"""Scoring any scorer's predictions against human ratings."""

from ordinate.dataset.subgroups import read_subgroups
from ordinate.folds.groups import Ties
from ordinate.inputs.inputs import Inputs, Pairing, Schema
from ordinate.inputs.reading import read_inputs
from ordinate.inputs.texts import with_texts_of
from ordinate.io.read import read_table
from ordinate.progress import collecting_notes
from ordinate.ratings.cuts import pass_marks
from ordinate.ratings.ratings import Ratings, choose_metric, collect_ratings
from ordinate.ratings.targets import expected_columns, expected_of_a_scorer
from ordinate.scoring.diagnosis import diagnose
from ordinate.scoring.pairs import diagnose_pairs
from ordinate.scoring.predictions import predictions_in
from ordinate.scoring.results import Metrics
from ordinate.scoring.scorer import Scorer
from ordinate.settings.requests import EvaluateRequest, Request


def evaluate_tables(request: EvaluateRequest) -> Metrics:
    """With no `truth`, one table holds both the ratings and the predictions."""
    columns = request.columns
    truth = request.truth
    with collecting_notes() as notes:
        expected = expected_columns(columns, request.prediction)
        rated_table = request.predictions if truth is None else truth
        table = read_table(rated_table, request.reading, expected)
        ratings = collect_ratings(
            table, columns, () if request.decoding.metric == "accuracy" else None
        )
        cuts = pass_marks(ratings, columns.cut)
        if truth is not None:
            expected = expected_of_a_scorer(columns, request.prediction)
            table = read_table(request.predictions, request.reading, expected)
        predictions = predictions_in(table, ratings, columns, request.prediction, truth is None)
        scorer, inputs = scorer_of(ratings, request)
        subgroups = read_subgroups(ratings.items, columns.subgroup)
        if scorer.metric == "accuracy":
            metrics = diagnose_pairs(scorer, predictions, subgroups, inputs)
        else:
            lengths = inputs.lengths()[:, -1] if columns.text else None
            metrics = diagnose(scorer, predictions, subgroups, lengths, cuts)
    return metrics.plus(length_unit="characters", notes=notes)


def scorer_of(ratings: Ratings, request: Request) -> tuple[Scorer, Inputs]:
    """And any texts that were named."""
    columns = request.columns
    items = ratings.items
    verdicts = ratings.targets[0].verdicts
    pair = Pairing(verdicts) if verdicts and verdicts.pair else None
    schema = Schema(task=columns.task, tasks=ratings.tasks, pair=pair)
    inputs = read_inputs(items, with_texts_of(schema, items, columns.text))
    ties = Ties.of(items, inputs, columns)
    group = ties.resampled(ties.usual_groups(folds=2))
    return Scorer(ratings, group, choose_metric(ratings, request.decoding)), inputs
