"""A rated table, checked and split: all that can be settled before any slow work."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.arrays import Ints
from ordinate.calibration.outcomes import Outcomes, outcomes_of
from ordinate.dataset.checks import check_histories, check_ratings, check_sources, check_subgroups
from ordinate.dataset.cohorts import read_cohorts, without_cohorts
from ordinate.dataset.giveaways import check_inputs
from ordinate.dataset.subgroups import Subgroups, read_subgroups
from ordinate.errors import quoted
from ordinate.events.log import Log, read_log
from ordinate.folds.forward import forward_split
from ordinate.folds.groups import Ties
from ordinate.folds.split import Split, choose_split, other_split
from ordinate.inputs.inputs import Inputs, Schema
from ordinate.inputs.pairs import pairing_of
from ordinate.inputs.reading import read_inputs, split_features
from ordinate.inputs.texts import with_texts_of
from ordinate.io.read import read_table
from ordinate.io.shards import files_in
from ordinate.outputs.columns import OUT_OF_FOLD, output_names, refuse_clashes
from ordinate.progress import note
from ordinate.ratings.cuts import pass_marks
from ordinate.ratings.ids import MOMENT, id_columns
from ordinate.ratings.ratings import Ratings, choose_metric, collect_ratings
from ordinate.ratings.targets import expected_columns
from ordinate.scale import Scale
from ordinate.settings.durations import multiples
from ordinate.settings.sections import Columns, Metric, Reading, Setup
from ordinate.sources import Source
from ordinate.storage.files import file_digest
from ordinate.tables.missing_codes import refuse_feature_codes
from ordinate.tables.mixed import with_texts

_REFERENCE_ROWS = 500


@dataclass(frozen=True)
class Dataset:
    ratings: Ratings
    inputs: Inputs
    metric: Metric
    cuts: dict[str, str]
    """The pass marks, by target."""
    ids: pl.DataFrame
    ties: Ties
    """Of the items, each once, even where they stand at several moments."""
    split: Split
    other_split: Split | None
    """Tests known prompts where `split` tests new ones, or the reverse."""
    subgroups: Subgroups
    reading: Reading
    """With the order of days and months, if the files showed it."""
    file_digest: str | None

    def digests(self) -> pl.DataFrame:
        """Hashes of each row's texts and links, by which a run knows what it learned from."""
        sides = self.inputs.schema.sides
        columns = (column[side::sides] for column in self.inputs.texts for side in range(sides))
        joined = ["\0".join(row) for row in zip(*columns, strict=True)]
        texts = pl.Series(joined or [""] * len(self.fold))
        item = np.arange(len(self.fold)) // self.ratings.repeats
        links = {f"link:{at}": _hashed(each)[item] for at, each in enumerate(self.ties.keys)}
        return pl.DataFrame({"inputs": _hashed(texts), **links})

    @property
    def fold(self) -> Ints:
        return self.split.fold

    @property
    def group(self) -> Ints:
        return self.split.group

    @property
    def resampled(self) -> Ints:
        """What intervals resample: the groups or, where those cannot be kept apart, the texts."""
        rivals = self.ties.rivals
        return rivals if rivals is not None and self.split.straddling.any() else self.group

    @cached_property
    def reference(self) -> Ints:
        """Rows that every fold's models score, to level them by. Only correlations need that."""
        most = _REFERENCE_ROWS // math.isqrt(self.ratings.repeats)
        most *= self.split.is_levelled_under(self.metric)
        random = np.random.default_rng(0)
        samples = [random.permutation(rows)[:most] for rows in self.ratings.rows_by_task]
        return np.sort(np.concatenate(samples))

    @property
    def targets(self) -> tuple[str, ...]:
        return self.ratings.names

    @property
    def scales(self) -> list[tuple[Scale, ...]]:
        """[targets][tasks]"""
        return [target.scales for target in self.ratings.targets]

    @property
    def outcomes(self) -> list[Outcomes | None]:
        """[targets]"""
        return [outcomes_of(each.scales, self.cuts.get(each.name)) for each in self.ratings.targets]


def _hashed(keys: pl.Series) -> pl.Series:
    """Case and spacing are left out, since exporting a table again may change them."""
    bare = keys.str.to_lowercase().str.replace_all(r"\s", "")
    digest = partial(hashlib.blake2b, digest_size=8)
    hashes = [None if key is None else digest(key.encode()).digest() for key in bare]
    return pl.Series(hashes, dtype=pl.Binary)


def load_dataset(source: Source, events: Source | None, setup: Setup) -> Dataset:
    columns = setup.columns
    reading = setup.reading
    check_sources(columns, events is not None)
    ratings = collect_ratings(read_table(source, reading, expected_columns(columns)), columns)
    items = ratings.items
    what = "Rows times moments"
    limits.refuse_over(
        limits.RATED_ROWS, len(items) * len(columns.schedule), what, "Raise --every."
    )
    cuts = pass_marks(ratings, columns.cut)
    schema = _schema(ratings, without_cohorts(columns, items))
    histories = log = None
    if events is not None:
        log = read_log(events, lambda: [items], columns, reading, targets=ratings.targets)
        schema = replace(schema, log=log.schema)
        histories = log.histories(items)
        reading = reading.changed(time_format=log.moments.clock.format)
        check_histories(items, log, histories, columns)
    inputs = read_inputs(items, schema, histories)
    check_inputs(ratings, inputs)
    check_subgroups(items, columns)
    check_ratings(ratings)
    ids = with_texts(pl.DataFrame(id_columns(items, columns.id)))
    if not ids.is_unique().all():
        remedy = "If they are ratings of one item, add --id and --rater."
        note(f"Rows share an {quoted(ids.columns[0])}. {remedy}")
    ours = ["fold", *[MOMENT] * bool(columns.every)]
    refuse_clashes([*ids.columns, *ours, *output_names(ratings.names, OUT_OF_FOLD, schema.rivals)])
    metric = choose_metric(ratings, setup.decoding)
    subgroups = read_subgroups(items, columns.subgroup)
    ties = Ties.of(items, inputs, columns)
    if columns.forward:
        cohorts = read_cohorts(items, columns, reading, histories)
        split, other = forward_split(items, cohorts, ties, setup), None
    else:
        split = choose_split(ratings, ties, setup)
        other = other_split(ties, split, setup)
    files = files_in(source)
    digest = file_digest(files[0]) if len(files) == 1 else None
    dataset = Dataset(
        ratings, inputs, metric, cuts, ids, ties, split, other, subgroups, reading, digest
    )
    return _at_every_moment(dataset, log) if log and columns.every else dataset


def _at_every_moment(dataset: Dataset, log: Log) -> Dataset:
    """All checks and folds were of each item once, as of its last moment."""
    inputs = _inputs_at_every_moment(dataset.inputs, log)
    names = inputs.schema.tasks
    note(f"Each row is learned and scored at {len(names)} moments, from {names[0]} to {names[-1]}.")
    rows = np.arange(len(dataset.fold)).repeat(len(names))
    return replace(
        dataset,
        ratings=dataset.ratings.at_moments(names),
        inputs=inputs,
        ids=dataset.ids[rows].with_columns(pl.Series(MOMENT, names)[inputs.task]),
        split=dataset.split.take(rows),
        other_split=dataset.other_split and dataset.other_split.take(rows),
        subgroups={
            column: {value: mask[rows] for value, mask in values.items()}
            for column, values in dataset.subgroups.items()
        },
    )


def _inputs_at_every_moment(inputs: Inputs, log: Log) -> Inputs:
    assert inputs.histories
    schedule = log.moments.columns.schedule
    names = multiples(schedule.step, len(schedule))
    schema = replace(inputs.schema, tasks=names, moments=tuple(schedule))
    rows = np.arange(len(inputs)).repeat(len(schedule))
    repeated = replace(inputs.take(rows), schema=schema, task=np.arange(len(rows)) % len(schedule))
    return replace(repeated, histories=log.at_every_moment(inputs.histories))


def with_unlabelled(
    dataset: Dataset, source: Source | None, events: Source | None, columns: Columns
) -> Inputs:
    """The rated rows' inputs, and then those of a table with no ratings."""
    if source is None:
        return dataset.inputs
    schema = dataset.inputs.schema
    reading = dataset.reading.changed(sheet=None)
    table = read_table(source, reading, [*schema.columns, *columns.of_a_history()])
    log = None
    if events is not None:
        log = read_log(events, lambda: [table], columns, reading, schema.log)
    more = read_inputs(table, schema, log.histories(table) if log else None)
    if log and columns.every:
        more = _inputs_at_every_moment(more, log)
    how = "for each fold from models that never saw it"
    note(f"The unlabelled rows ({len(table):,}) get pseudo-labels, {how}.")
    return dataset.inputs.followed_by(more)


def _schema(ratings: Ratings, columns: Columns) -> Schema:
    items = ratings.items
    features = tuple(dict.fromkeys(map(items.column, columns.feature)))
    spellings = tuple((name, items.spelling(name)) for name in features)
    verdicts = ratings.targets[0].verdicts
    pair = pairing_of(items, verdicts, features) if verdicts else None
    judges = pair.judges if pair else ()
    read_elsewhere = [*judges, *(second for _, second in pair.twins)] if pair else []
    numbers, categories = split_features(items, [n for n in features if n not in read_elsewhere])
    for name in numbers:
        refuse_feature_codes(items, name)
    task = columns.task and items.column(columns.task)
    schema = Schema(
        (), numbers + judges, categories, task, ratings.tasks, None, spellings, pair=pair
    )
    return with_texts_of(schema, items, columns.text)
