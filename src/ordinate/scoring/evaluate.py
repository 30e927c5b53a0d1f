"""Scoring any scorer's predictions against human ratings."""

from ordinate.arrays import Ints
from ordinate.dataset.subgroups import read_subgroups
from ordinate.folds.groups import Ties
from ordinate.inputs.inputs import Pairing, Schema
from ordinate.inputs.reading import read_inputs
from ordinate.inputs.texts import with_texts_of
from ordinate.io.read import read_table
from ordinate.progress import collecting_notes
from ordinate.ratings.ratings import Ratings, choose_metric, collect_ratings
from ordinate.ratings.targets import expected_columns
from ordinate.scoring.diagnosis import diagnose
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
        ratings = collect_ratings(table, columns, request.decoding.metric == "accuracy")
        if truth is not None:
            table = read_table(request.predictions, request.reading, expected)
        predictions = predictions_in(table, ratings, columns, request.prediction, truth is None)
        scorer, lengths = scorer_of(ratings, request)
        subgroups = read_subgroups(ratings.items, columns.subgroup)
        metrics = diagnose(scorer, predictions, subgroups, lengths)
    return metrics.plus(length_unit="characters", notes=notes)


def scorer_of(ratings: Ratings, request: Request) -> tuple[Scorer, Ints | None]:
    """And the length of each rated text, if there is one."""
    columns = request.columns
    items = ratings.items
    verdicts = ratings.targets[0].verdicts
    pair = Pairing(verdicts) if verdicts and verdicts.pair else None
    schema = Schema(task=columns.task, tasks=ratings.tasks, pair=pair)
    inputs = read_inputs(items, with_texts_of(schema, items, columns.text))
    group = Ties.of(items, inputs, columns).usual_groups(folds=2)
    scorer = Scorer(ratings, group, choose_metric(ratings, request.decoding))
    has_rated_text = pair if verdicts else columns.text
    return scorer, inputs.rated_lengths() if has_rated_text else None
