"""What is kept of a frozen encoder's token vectors, which are too large to keep themselves."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal, NamedTuple, Self

import numpy as np

from ordinate.arrays import Floats
from ordinate.encoders.tokens import Tokens

Summary = Literal["means", "peaks", "alignment", "entailment"]

BANDS = 4
"""Layers are averaged within this many bands. Low ones see wording, and high ones meaning."""

_PEAK_BANDS = 2
_SLICES = 4
_DIRECTIONS = 256
PEAKS = 2 * _PEAK_BANDS * _SLICES * _DIRECTIONS

States = Sequence[Floats]
"""A text's token vectors: for each window, [bands, tokens, width]."""


class Text(NamedTuple):
    """A text as an encoder reads it."""

    windows: Sequence[Tokens]
    key: bytes
    size: int
    """In tokens."""

    @classmethod
    def of(cls, windows: Sequence[Tokens]) -> Self:
        sizes = [len(window.ids) for window in windows]
        contents = b"".join([repr(sizes).encode(), *(window.key() for window in windows)])
        return cls(windows, hashlib.blake2b(contents, digest_size=16).digest(), sum(sizes))


class Query(NamedTuple):
    """A summary that is wanted of a text. Only an alignment has contexts."""

    summary: Summary
    text: Text
    contexts: tuple[Text, ...] = ()

    @property
    def context_keys(self) -> tuple[bytes, ...]:
        return tuple(context.key for context in self.contexts)


def _means(states: States) -> Floats:
    """The mean token in each band."""
    return np.mean([window.mean(axis=1) for window in states], axis=0).ravel()


def _peaks(states: States) -> Floats:
    """How far any token goes, both ways, along fixed directions in the upper bands.

    One telling word stands out here, where a mean would dilute it. Each direction lies within one
    slice of the vector, which tells as much as the whole would, for a fraction of the work.
    """

    def of_window(window: Floats) -> list[list[Floats]]:
        slices = np.array_split(window[-_PEAK_BANDS:], _SLICES, axis=-1)
        along = (each @ _directions(each.shape[-1]) for each in slices)
        return [[each.max(axis=1), -each.min(axis=1)] for each in along]

    return np.array(list(map(of_window, states))).max(axis=0).ravel()


@cache
def _directions(width: int) -> Floats:
    """Random ones. Saved heads depend on them, and a hash, unlike a generator, never changes."""
    bits = np.frombuffer(hashlib.shake_128(b"peaks").digest(width * _DIRECTIONS), np.uint8) % 2
    return ((2.0 * bits - 1) / np.sqrt(width)).astype(np.float32).reshape(width, _DIRECTIONS)


def _verdict(states: States) -> Floats:
    """A pair's mean token in the top band. It tells more than the one that a classifier reads."""
    return states[0][-1].mean(axis=0)


OF_ONE_TEXT: dict[Summary, Callable[[States], Floats]] = {
    "means": _means,
    "peaks": _peaks,
    "entailment": _verdict,
}
