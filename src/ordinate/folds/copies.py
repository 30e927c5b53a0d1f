"""Links between rows that are copies or near-copies: in their text, history or features."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
import polars as pl

from ordinate.arrays import Ints, Mask
from ordinate.encoders.crop import crop_text
from ordinate.events.histories import Histories, ranges
from ordinate.events.times import SECOND
from ordinate.features.ngrams import word_counts
from ordinate.folds.links import both, connect, only, sizes, variety
from ordinate.folds.similar import overlapping_sets, sets_of, similar_sets
from ordinate.inputs.inputs import Inputs
from ordinate.tables.categories import codes

_LONG_BYTES, _LONG_WORDS = 40, 3
"""From either, equal answers to two prompts are taken to be one text, and not a coincidence."""
_SENTENCE_BYTES = 150
"""Many people may give the same answer of up to this length, and none have copied it."""
_HASH_BITS = 30
_LEAST_GRAMS = 7
"""The words and pairs of words in a text of four words. Shorter ones are alike only if equal."""
_LEAST_RARE_GRAMS = 8
_LEAST_RARE_EVENTS = 5
_LEAST_RARE_FEATURES = 3
_COMPARED_CHARACTERS = 10_000
_MINUTE = 60 * SECOND
_COMPARED_EVENTS = 500
_LEAST_EVENTS = 4
_COMMON_ROWS = 30
_COMMON_SHARE = 0.1
_USUAL_SHARE = 0.2
_OTHER_ANSWERS = 8
_CHANCE = 0.1
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Texts:
    """One column's texts, by what they have in common."""

    bare: pl.Series
    """Without case, punctuation and spacing."""
    same: Ints
    alike: Ints
    """Joins equal texts and near-copies."""
    is_long: Mask

    @classmethod
    def of(cls, texts: list[str], task: Ints) -> Self:
        cropped = [crop_text(text, _COMPARED_CHARACTERS) for text in texts]
        given = pl.Series(cropped, dtype=pl.String)
        words = given.str.to_lowercase().str.replace_all(r"[^\w]+", " ").str.strip_chars()
        bare = words.zip_with(words != "", given)  # a text may be nothing but signs
        same = codes(bare)
        firsts = np.unique(same, return_index=True)[1]
        grams = word_counts(bare[firsts].to_list(), _HASH_BITS).tocoo()
        sets = sets_of(grams.row, grams.col, len(firsts))
        similar = similar_sets(sets, task[firsts], _LEAST_GRAMS)
        links = similar, overlapping_sets(sets, _LEAST_RARE_GRAMS)
        alike = connect(links, len(firsts))
        is_long = bare.str.len_bytes() >= _LONG_BYTES
        is_long |= bare.str.count_matches(" ") >= _LONG_WORDS - 1
        return cls(bare, same, alike[same], is_long.to_numpy())

    @property
    def is_blank(self) -> Mask:
        return (self.bare == "").to_numpy()

    @property
    def long_texts(self) -> pl.Series:
        return self.bare.set(pl.Series(~self.is_long), None)

    def copies(self, prompt: Ints, task: Ints) -> Ints:
        """Long texts are copies anywhere, and short ones only as answers to one prompt."""
        link = np.where(self.is_long, self.alike, len(task) + both(self.alike, prompt))
        question = both(prompt, task)
        givers = sizes(both(self.alike, question))
        usual = (givers > _USUAL_SHARE * sizes(question)) & (givers >= _OTHER_ANSWERS)
        usual &= variety(question, self.alike) > _OTHER_ANSWERS
        is_sentence = (self.bare.str.len_bytes() <= _SENTENCE_BYTES).to_numpy()
        commonplace = self.is_blank | (is_sentence & (usual | _is_common(link)))
        return only(link, ~commonplace)


def rival_texts(texts: Texts, prompt: Ints, task: Ints) -> Ints:
    """[pairs, 2], from the texts of their sides. To stand in many pairs is not to be commonplace.

    A yardstick that most pairs have on one side joins none of them.
    """
    _, firsts, place = np.unique(both(texts.same, prompt), return_index=True, return_inverse=True)
    once = Texts(texts.bare[firsts], texts.same[firsts], texts.alike[firsts], texts.is_long[firsts])
    link = once.copies(prompt[firsts], task[firsts])[place]
    most = len(link) / 4
    link = np.where(sizes(link) > most, link.max() + 1 + place, link)  # such as a shared template
    is_yardstick = sizes(link) > most
    return only(link, ~is_yardstick | (len(np.unique(link[is_yardstick])) > 1)).reshape(-1, 2)


def swapped_texts(columns: list[Texts]) -> Ints:
    """Joins rows that have the same long texts in other columns, as pairs of texts often do."""
    text = codes(pl.concat([each.bare for each in columns])).reshape(len(columns), -1)
    row = np.unique(np.sort(text, axis=0), axis=1, return_inverse=True)[1]
    return only(row.ravel(), np.any([each.is_long for each in columns], axis=0))


def cloned_histories(histories: Histories, entity: Ints, task: Ints) -> Ints:
    """Joins entities with much the same events: even if their times or numbers were changed."""
    by_length = np.lexsort((-histories.lengths, entity))
    longest = by_length[np.unique(entity[by_length], return_index=True)[1]]
    start = histories.start[longest]
    lengths = histories.lengths[longest].clip(max=_COMPARED_EVENTS)
    events = histories.events.take(ranges(start, lengths))
    owner = np.repeat(entity[longest], lengths)
    nothing: Ints = np.zeros(len(events), np.uint64)
    kind = reduce(_mixed, events.categories.T, nothing)
    content = reduce(_mixed, np.nan_to_num(events.numbers.T, nan=np.inf).view("i4"), kind)
    exact = _mixed(content, events.time)
    links = [similar_sets(sets_of(owner, exact, len(longest)), task[longest], _LEAST_EVENTS)]
    gap = np.diff(events.time, prepend=0)
    at_times = _mixed(kind, events.time // _MINUTE)
    at_paces = _runs(_mixed(kind, np.round(gap / _MINUTE).astype(np.int64)), 2)
    for member in (at_times, at_paces, _runs(content, 4)):
        links.append(overlapping_sets(sets_of(owner, member, len(longest)), _LEAST_RARE_EVENTS))
    # Equal histories are clones however short they are, unless many have them.
    totals = np.zeros(len(longest), np.uint64)
    np.add.at(totals, owner, exact)
    same = np.unique(totals, return_inverse=True)[1]
    links.append(only(same, (lengths > 0) & ~_is_common(same)))
    return connect(links, len(longest))[entity]


def repeated_features(inputs: Inputs) -> Ints:
    """Joins rows with many equal features, where those are too varied to be equal by chance."""
    rows = len(inputs)
    columns = (*inputs.numbers.T, *inputs.categories.T)
    values: list[Ints] = [np.unique(column, return_inverse=True)[1] for column in columns]
    equal = reduce(both, values)
    by_chance = (rows - 1) * np.prod([(sizes(each) - 1) / (rows - 1) for each in values], axis=0)
    equal = only(equal, (by_chance < _CHANCE * sizes(equal)) & ~_is_common(equal))
    cells = np.concatenate([place * rows + each for place, each in enumerate(values)])
    sets = sets_of(np.tile(np.arange(rows), len(values)), cells, rows)
    return connect([equal, overlapping_sets(sets, _LEAST_RARE_FEATURES)], rows)


def _runs(hashes: Ints, length: int) -> Ints:
    """A hash of each one with those just before it."""
    return reduce(_mixed, (np.roll(hashes, back) for back in range(length)), hashes)


def _is_common(link: Ints) -> Mask:
    return sizes(link) > max(_COMMON_ROWS, _COMMON_SHARE * len(link))


def _mixed(hashes: Ints, values: Ints) -> Ints:
    mixed: Ints = (hashes + values.astype(np.uint64)) * _MIX
    return (mixed ^ (mixed >> np.uint64(29))) * _MIX
