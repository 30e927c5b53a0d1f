"""A tower's token sequence for each row: marked, cropped to share a budget, joined and masked."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ordinate.arrays import Ints
from ordinate.encoders.folder import Encoder
from ordinate.encoders.tokens import Tokens, sharing, tokenize
from ordinate.errors import OrdinateError
from ordinate.features.store import FeatureStore
from ordinate.inputs.inputs import Cuts
from ordinate.members.network.settings import NetworkSettings, Tower
from ordinate.members.views import view_columns
from ordinate.settings.training import Crop


def tower_sequences(
    store: FeatureStore, network: NetworkSettings, tower: Tower, crop: Crop
) -> tuple[list[Tokens], Cuts]:
    def compute() -> tuple[list[Tokens], Cuts]:
        encoder = store.toolkit.encoders[network.encoder].encoder
        template = encoder.template
        columns = view_columns(tower.texts, store.inputs.schema)
        budget = min(tower.tokens, encoder.facts.positions) - template.overhead(len(columns))
        if budget < len(columns):
            raise OrdinateError(
                f"{tower.tokens} tokens are too few for {len(columns)} texts.\nRaise `tokens`."
            )
        whole = [place for place, column in enumerate(columns) if column + 1 in tower.whole]
        cuts = store.too_long_to_scan(columns) if network.math or network.code else []
        by_column = []
        for column in columns:
            texts = store.marked(column, network.math, network.code)
            ids, cut = tokenize(encoder.marked_tokenizer, texts, budget, crop)
            rows = store.distinct(column)[1]
            cuts.append((column, cut[rows]))
            by_column.append([ids[row] for row in rows])
        sequences = []
        crowded = np.empty((len(store.inputs), len(columns)), bool)
        for row, parts in enumerate(zip(*by_column, strict=True)):
            kept = sharing(parts, budget, crop, whole)
            crowded[row] = np.less(list(map(len, kept)), list(map(len, parts)))
            sequences.append(template.wrap(kept))
        return sequences, [*cuts, *zip(columns, crowded.T, strict=True)]

    marks = network.encoder, network.math, network.code
    return store.once(("tower", marks, tower.texts, tower.tokens, tower.whole, crop), compute)


@dataclass
class Cropped:
    """One way of cropping one row."""

    place: int
    towers: list[Tokens]
    share: float = 0
    """Its weight in the row's average."""


def distinct_readings(by_crop: Sequence[Sequence[Sequence[Tokens]]], rows: Ints) -> list[Cropped]:
    """From [crops][towers][rows]. A short row reads the same under every crop, and counts once."""
    readings: dict[tuple[object, ...], Cropped] = {}
    for towers, (place, row) in product(by_crop, enumerate(rows)):
        sequences = [tower[row] for tower in towers]
        key = (place, *(sequence.key() for sequence in sequences))
        readings.setdefault(key, Cropped(place, sequences)).share += 1 / len(by_crop)
    return list(readings.values())


def masked(
    sequences: Sequence[Tokens], network: NetworkSettings, encoder: Encoder, seed: int
) -> list[Tokens]:
    """Replace a share of the texts' tokens, and none of the special ones."""
    random = np.random.default_rng(seed)
    template = encoder.template
    special = [*template.before, *template.between, *template.after]
    changed = []
    for ids, types in sequences:
        replaced = (random.random(len(ids)) < network.mask_share) & ~np.isin(ids, special)
        anything = random.integers(encoder.tokenizer.get_vocab_size(), size=len(ids))
        instead = encoder.facts.pad_id if network.mask_with == "padding" else anything
        changed.append(Tokens(np.where(replaced, instead, ids).astype(np.int32), types))
    return changed
