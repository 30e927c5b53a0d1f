"""Boosted trees on a history's aggregates, the row's features and its texts' surface counts.

Where a column of the log has new values, as when each year's items get new ids, its figures would
say that a person did nothing. Spare trees, which never saw those figures, rate such a row.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, PositiveInt

from ordinate.arrays import Floats, Ints, Mask, Tensors, nested, part
from ordinate.features.aggregates import sources
from ordinate.features.blocks import Aggregates, Block, Cells, Counts
from ordinate.features.novelty import columns_to_skip, learn_novelty
from ordinate.features.store import FeatureStore
from ordinate.features.tabular import category_means, learn_category_means
from ordinate.inputs.inputs import Schema
from ordinate.members.cost import Cost, Workload, seconds_of
from ordinate.members.member import Member
from ordinate.members.training_set import INNER_FOLDS, TrainingSet, inner_folds_needed
from ordinate.threads import cores

_OPERATIONS_PER_ROW = 60_000_000
_OPERATIONS_PER_EVENT = 100_000
_PATIENCE = 60
_TREES_AT_ONCE = 5
_LEAST_ROWS = 8
_ROWS_FOR_THREADS = 50_000
_CELLS = Cells(prefix="context")


class Trees(Member):
    reads_log = True

    kind: Literal["trees"]
    depth: PositiveInt = Field(3, description="The depth of each tree.")
    rate: float = Field(0.025, gt=0, le=1, description="The share of each tree that is kept.")
    most_trees: PositiveInt = Field(
        1500, description="Fewer are grown once more stop helping on groups held out in the fold."
    )

    def blocks(self, schema: Schema) -> tuple[Block, ...]:
        return Aggregates(), _CELLS, Counts(tuple(range(len(schema.texts))), overlaps=False)

    def cost(self, store: FeatureStore, workload: Workload) -> Cost:
        events = len(store.inputs.histories.events) if store.inputs.histories else 0
        boosting = _OPERATIONS_PER_ROW * len(store.targets) * (workload.learned + 2000)
        return Cost({}, seconds_of(_OPERATIONS_PER_EVENT * events + boosting))

    def train_scaled(self, store: FeatureStore, examples: TrainingSet) -> Tensors:
        fold = examples.inner_folds(INNER_FOLDS)
        _, categories = _CELLS.given(store.inputs, examples.rows)
        means = learn_category_means(categories, examples.targets, examples.weights)
        state = self.all_blocks(store).learn(store, examples.rows) | nested("others", means)
        # In training, how others did on a row's item must not include the row's own outcome.
        others = category_means(categories, means)
        for each in np.unique(fold):
            rest = examples.only(fold != each)
            means = learn_category_means(categories[fold != each], rest.targets, rest.weights)
            others[fold == each] = category_means(categories[fold == each], means)
        matrix = np.hstack([self.all_blocks(store).matrix(store, examples.rows, state), others])
        state["means"] = examples.means()
        histories = store.inputs.histories_of(examples.rows)
        state |= nested("novelty", learn_novelty(histories, part("log", state)))
        skips = list(range(len(state["novelty/order"]) + 1))
        if not examples.controls.ships:
            skips = np.union1d([0], _skips(store, np.arange(len(store.inputs)), state)).tolist()
        repeats = min(self.moments_learned, store.inputs.schema.repeats)
        for target, mean in enumerate(state["means"]):
            rated = examples.weights[:, target] > 0
            if rated.sum() >= _LEAST_ROWS:
                residuals = examples.targets[rated, target] - mean
                weights = examples.weights[rated, target]
                # An item's moments share one outcome, so together they are one row's evidence.
                weights = weights / weights.mean() / repeats
                views = (matrix[np.ix_(rated, _kept(store, matrix, state, skip))] for skip in skips)
                boosted = self._boost(
                    views, residuals, weights, fold[rated], examples.controls.seed
                )
                for skip, trees in zip(skips, boosted, strict=True):
                    state[f"{_name(skip)}/{target}"] = np.frombuffer(
                        trees.save_raw("ubj"), np.uint8
                    )
        return state

    def predict_scaled(self, store: FeatureStore, rows: Ints, state: Tensors) -> Floats:
        import xgboost

        others = category_means(_CELLS.given(store.inputs, rows)[1], part("others", state))
        matrix = np.hstack([self.all_blocks(store).matrix(store, rows, state), others])
        scores = np.tile(state["means"], (len(rows), 1))
        skips = _skips(store, rows, state)
        for skip in np.unique(skips):
            own = skips == skip
            view = matrix[np.ix_(own, _kept(store, matrix, state, skip))]
            for target, saved in part(_name(skip), state).items():
                with xgboost.config_context(**_threads(len(rows))):  # loading uses threads too
                    trees = xgboost.Booster(_threads(len(rows)), model_file=bytearray(saved))
                scores[own, int(target)] += trees.inplace_predict(view)
        return scores

    def _boost(
        self, matrices: Iterable[Floats], targets: Floats, weights: Floats, fold: Ints, seed: int
    ) -> Iterator[Any]:
        """The number of trees is chosen by the first matrix, on groups held out within its rows."""
        import xgboost

        rounds = 0
        for matrix in matrices:
            settings = _threads(len(matrix)) | {
                "max_depth": self.depth,
                "eta": self.rate,
                "min_child_weight": np.clip(weights.sum() / 200, 2, 20),
                "subsample": 0.7,
                "colsample_bytree": np.clip(15 / matrix.shape[1], 0.25, 1),
                "lambda": 10,
                "max_bin": 64,
                "base_score": 0,
                "seed": seed,
            }
            data = xgboost.DMatrix(matrix, targets, weight=weights, **_threads(len(matrix)))
            rounds = rounds or max(_best_rounds(settings, _inner(data, fold), self.most_trees), 1)
            yield xgboost.train(settings, data, rounds + rounds // 5)  # more rows bear more trees


def _skips(store: FeatureStore, rows: Ints, state: Tensors) -> Ints:
    if not (novelty := part("novelty", state)):  # format 1 has no spare trees
        return np.zeros(len(rows), np.int64)
    return columns_to_skip(store.inputs.histories_of(rows), part("log", state), novelty)


def _kept(store: FeatureStore, matrix: Floats, state: Tensors, skip: int) -> Mask:
    """The matrix's columns that are left when so many of the log's are skipped."""
    kept = np.ones(matrix.shape[1], bool)
    if skip:
        source = sources(store.inputs.histories_of(np.arange(0)), store.items(), part("log", state))
        kept[: len(source)] = ~np.isin(source, state["novelty/order"][:skip])
    return kept


def _name(skip: int) -> str:
    return f"spare_trees_{skip}" if skip else "trees"


def _inner(data: Any, fold: Ints) -> list[tuple[Any, Any]]:
    """The parts to learn from and to score, of as many inner folds as a choice needs."""
    held = [fold == each for each in np.unique(fold[fold >= 0])]
    held = held[: inner_folds_needed(len(fold))]
    splits = [(np.flatnonzero(~out), np.flatnonzero(out)) for out in held if not out.all()]
    return [(data.slice(learned), data.slice(scored)) for learned, scored in splits]


def _best_rounds(settings: dict[str, Any], folds: Sequence[tuple[Any, Any]], most: int) -> int:
    """By the error on each fold's second part. `xgboost.cv` would spend most of a small table's
    time on scoring, since it scores both parts after every tree.
    """
    import xgboost

    def error(scored: Any, scores: Floats | float) -> float:
        return np.average((scored.get_label() - scores) ** 2, weights=scored.get_weight()) ** 0.5

    boosters = [xgboost.Booster(settings, fold) for fold in folds]
    errors = {0: sum(error(scored, 0) for _, scored in folds)}
    best = 0
    for done in range(0, most, _TREES_AT_ONCE):
        rounds = min(done + _TREES_AT_ONCE, most)
        errors[rounds] = 0
        for booster, (learned, scored) in zip(boosters, folds, strict=True):
            for number in range(done, rounds):
                booster.update(learned, number)
            errors[rounds] += error(scored, booster.predict(scored, validate_features=False))
        best = min(best, rounds, key=errors.__getitem__)
        if rounds - best >= _PATIENCE:
            break
    return best


def _threads(rows: int) -> dict[str, Any]:
    """Small tables train side by side, which is faster than threads that wait for each other.

    On macOS, torch brings a second OpenMP runtime, and threads of both are reported to crash.
    """
    return {"nthread": 1 if rows < _ROWS_FOR_THREADS or sys.platform == "darwin" else cores()}
