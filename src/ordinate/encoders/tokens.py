"""From texts to the token sequences that an encoder reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np
from tokenizers import Tokenizer

from ordinate.arrays import Ints, Mask, batched
from ordinate.encoders.crop import crop_text, kept_spans, share_budget
from ordinate.settings.training import Crop

_CHARACTERS_PER_TOKEN = 16
"""More than prose ever needs. Cropping characters first bounds the cost of a huge text."""

_TEXTS_AT_ONCE = 1024

CODE, MATH = "\ufdd0", "\ufdd1"
"""The [CODE] and [MATH] tokens. Unicode keeps these code points out of all real text."""

MARKERS = {CODE: "code", MATH: "math"}
"""Each marker, and the word whose embedding it starts from."""


class Tokens(NamedTuple):
    ids: Ints
    types: Ints

    def key(self) -> bytes:
        return self.ids.tobytes() + self.types.tobytes()


@dataclass(frozen=True)
class Template:
    """The special tokens that a tokenizer puts before, between and after texts."""

    before: list[int]
    between: list[int]
    after: list[int]
    types: tuple[int, int, int]
    """The segment numbers of the first text, of a second one, and of the very last token."""

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Self:
        pair = tokenizer.encode("a", "a")
        single = tokenizer.encode("a")
        runs = groupby(zip(pair.sequence_ids, pair.ids, strict=True), key=lambda token: token[0])
        special: list[list[int]] = [[]]
        for text, tokens in runs:
            if text is None:
                special[-1] = [token for _, token in tokens]
            else:
                special.append([])
        second = pair.type_ids[pair.sequence_ids.index(1)]
        types = pair.type_ids[0], second, single.type_ids[-1]
        return cls(special[0], special[1], special[2], types)

    def overhead(self, texts: int) -> int:
        return len(self.before) + len(self.between) * (texts - 1) + len(self.after)

    def wrap(self, texts: Sequence[Ints]) -> Tokens:
        """Join texts into one sequence. Of several, the last is the second segment."""
        joined = [part for text in texts for part in (text, self.between)][:-1]
        ids = np.concatenate([self.before, *joined, self.after]).astype(np.int32)
        ids = ids if len(ids) else np.zeros(1, np.int32)
        first, second, last = self.types
        types = np.full(len(ids), first, np.int8)
        if len(texts) > 1:
            types[len(ids) - len(texts[-1]) - len(self.after) :] = second
        if last != first:
            types[-1] = last
        return Tokens(ids, types)


def tokenize(
    tokenizer: Tokenizer, texts: Sequence[str], budget: int, crop: Crop
) -> tuple[list[Ints], Mask]:
    """At most `budget` token ids for each text, and which texts lost some."""
    characters = budget * _CHARACTERS_PER_TOKEN
    tokens, cut = [], []
    for batch in batched(texts, _TEXTS_AT_ONCE):
        bounded = [crop_text(text, characters, crop) for text in batch]
        encodings = tokenizer.encode_batch_fast(bounded, add_special_tokens=False)
        for text, encoding in zip(batch, encodings, strict=True):
            tokens.append(crop_tokens(np.array(encoding.ids, np.int32), budget, crop))
            cut.append(len(encoding) > budget or len(text) > characters)
    return tokens, np.array(cut, bool)


def crop_tokens(ids: Ints, budget: int, crop: Crop) -> Ints:
    return np.concatenate([ids[span] for span in kept_spans(len(ids), budget, crop)])


def sharing(
    texts: Sequence[Ints], budget: int, crop: Crop, whole: Sequence[int] = ()
) -> list[Ints]:
    """Texts cropped to fit one budget together. Those at the places `whole` are served first."""
    shares = share_budget(list(map(len, texts)), budget, whole)
    return [crop_tokens(ids, share, crop) for ids, share in zip(texts, shares, strict=True)]


def length_batches(lengths: Sequence[int], tokens: int, slack: float) -> list[list[int]]:
    """Batches of about `tokens` tokens, longest first, in which padding is at most `slack`."""
    batches: list[list[int]] = []
    for place in np.argsort(lengths, kind="stable")[::-1].tolist():
        longest = lengths[batches[-1][0]] if batches else 0
        has_room = longest and longest * (len(batches[-1]) + 1) <= tokens
        if has_room and lengths[place] >= longest * (1 - slack):
            batches[-1].append(place)
        else:
            batches.append([place])
    return batches


def pad(sequences: Sequence[Tokens], pad_id: int) -> tuple[Ints, Ints, Mask]:
    """Ids, segment numbers and the mask of real tokens, each [sequences, longest]."""
    lengths = np.array([len(sequence.ids) for sequence in sequences])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, pad_id, np.int64)
    types = np.zeros(mask.shape, np.int64)
    ids[mask] = np.concatenate([sequence.ids for sequence in sequences])
    types[mask] = np.concatenate([sequence.types for sequence in sequences])
    return ids, types, mask
