"""Links between rows that are copies or near-copies: in their text, history or features."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from ordinate.arrays import Ints, Mask
from ordinate.features.crop import crop_text
from ordinate.features.ngrams import BITS, word_counts
from ordinate.folds.links import both, connect, only, sizes, variety
from ordinate.folds.similar import similar_sets
from ordinate.tables.histories import Histories, ranges
from ordinate.tables.inputs import Inputs
from ordinate.tables.ratings import codes

_LONG_CHARACTERS, _LONG_WORDS = 40, 6
"""From either, two equal texts are taken to be one text, and not a coincidence."""
_LEAST_GRAMS = 7
"""The words and pairs of words in a text of four words. Shorter ones are alike only if equal."""
_COMPARED_CHARACTERS = 10_000
_COMPARED_EVENTS, _LEAST_EVENTS = 500, 4
_COMMON_ROWS, _COMMON_SHARE = 30, 0.1
_USUAL_SHARE, _OTHER_ANSWERS = 0.2, 8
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
        given = pl.Series(
            [crop_text(text, _COMPARED_CHARACTERS) for text in texts], dtype=pl.String
        )
        words = given.str.to_lowercase().str.replace_all(r"[^\w]+", " ").str.strip_chars()
        bare = words.zip_with(words != "", given)  # a text may be nothing but signs
        same = codes(bare)
        firsts = np.unique(same, return_index=True)[1]
        alike = similar_sets(word_counts(bare[firsts].to_list()), task[firsts], _LEAST_GRAMS)
        is_long = bare.str.len_bytes() >= _LONG_CHARACTERS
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
        short = both(self.alike, prompt)
        # A short answer that many give, such as "yes", is no copy of anyone's.
        question = both(prompt, task)
        givers = sizes(both(self.alike, question))
        usual = (givers > _USUAL_SHARE * sizes(question)) & (givers >= _OTHER_ANSWERS)
        usual &= variety(question, self.alike) > _OTHER_ANSWERS
        rare = ~(self.is_blank | usual | _is_common(short))
        return connect([only(self.alike, self.is_long), only(short, rare)], len(task))


def swapped_texts(columns: list[Texts]) -> Ints:
    """Joins rows that have the same long texts in other columns, as pairs of texts often do."""
    text = codes(pl.concat([each.bare for each in columns])).reshape(len(columns), -1)
    row = np.unique(np.sort(text, axis=0), axis=1, return_inverse=True)[1]
    return only(row.ravel(), np.any([each.is_long for each in columns], axis=0))


def cloned_histories(histories: Histories, entity: Ints, task: Ints) -> Ints:
    """Joins entities with much the same events: at the same times, or all moved by one span."""
    by_length = np.lexsort((-histories.lengths, entity))
    longest = by_length[np.unique(entity[by_length], return_index=True)[1]]
    start = histories.start[longest]
    lengths = histories.lengths[longest].clip(max=_COMPARED_EVENTS)
    events, owner = (
        histories.events.take(ranges(start, lengths)),
        np.repeat(entity[longest], lengths),
    )
    content: Ints = np.zeros(len(events), np.uint64)
    for column in (*events.categories.T, *np.nan_to_num(events.numbers.T, nan=np.inf).view("i4")):
        content = _mixed(content, column)
    since_first = events.time - histories.events.time[np.repeat(start, lengths)]
    links = []
    for time in (events.time, since_first):
        member = _mixed(content, time) >> np.uint64(64 - BITS)
        cells = np.ones(len(member), bool), (owner, member.astype(np.int32))
        sets = sparse.csr_array(cells, shape=(len(longest), 2**BITS))
        links.append(similar_sets(sets, task[longest], _LEAST_EVENTS))
    # Equal histories are clones however short they are, unless many have them.
    totals = np.zeros(len(longest), np.uint64)
    np.add.at(totals, owner, _mixed(content, events.time))
    same = np.unique(totals, return_inverse=True)[1]
    links.append(only(same, (lengths > 0) & ~_is_common(same)))
    return connect(links, len(longest))[entity]


def repeated_features(inputs: Inputs) -> Ints:
    """Joins rows with equal features, where those are too varied to be equal by chance."""
    row: Ints = np.zeros(len(inputs), np.int64)
    expected = np.full(len(inputs), len(inputs) - 1.0)
    for column in (*inputs.numbers.T, *inputs.categories.T):
        value = np.unique(column, return_inverse=True)[1]
        expected *= (sizes(value) - 1) / (len(inputs) - 1)
        row = both(row, value)
    return only(row, (expected < _CHANCE * sizes(row)) & ~_is_common(row))


def _is_common(link: Ints) -> Mask:
    return sizes(link) > max(_COMMON_ROWS, _COMMON_SHARE * len(link))


def _mixed(hashes: Ints, values: Ints) -> Ints:
    mixed: Ints = (hashes + values.astype(np.uint64)) * _MIX
    return (mixed ^ (mixed >> np.uint64(29))) * _MIX
