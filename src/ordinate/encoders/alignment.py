"""How well a text's tokens match those of its contexts, in each band of an encoder's layers.

Every token is matched with the most similar one of the other text. Figures of those matches say
how much of a reference an answer covers, or how much of a summary its source supports, whatever
the topic. That is why they hold for new questions, where the texts' own vectors say little.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from ordinate.arrays import Floats, Ints

_TOKENS_AT_ONCE = 512
_QUANTILES = np.array([0, 0.25, 0.5, 0.75, 1])
_OF_ONE_SIDE = len(_QUANTILES) + 7
FIGURES = 2 * _OF_ONE_SIDE + 1
"""For each context and band."""


class Words(NamedTuple):
    """A text's tokens, without the special ones."""

    vectors: Floats
    """[bands, tokens, width], each of length 1."""
    weights: Floats
    """The square of each one's letters. Long words tell more, and no corpus is needed to say so."""
    mean: Floats
    """[bands, width], of length 1."""

    @classmethod
    def of(cls, vectors: Floats, letters: Ints) -> Self:
        """It scales the `vectors` in place."""
        vectors = _unit(vectors)
        return cls(vectors, np.square(letters, dtype=np.float32), _unit(vectors.sum(axis=1)))


class _Matches(NamedTuple):
    """How alike one text's best matches in another are, in each band. The least is 0."""

    cosine: Floats
    """For each token."""
    in_pairs: Floats
    """For each token and the next: the best sum of their cosines with two such neighbours."""


class Contexts:
    """The contexts of some rows, with what need be worked out only once for all of them."""

    def __init__(self, contexts: Sequence[Words]) -> None:
        self._contexts = contexts
        self._elsewhere = [np.zeros(each.vectors.shape[:2], np.float32) for each in contexts]
        for pair in combinations(self._filled, 2):
            for place, matches in zip(pair, _match(*(contexts[p] for p in pair)), strict=True):
                np.maximum(self._elsewhere[place], matches.cosine, out=self._elsewhere[place])

    @property
    def _filled(self) -> list[int]:
        return [place for place, context in enumerate(self._contexts) if len(context.weights)]

    def alignment(self, text: Words) -> Floats:
        """Contexts x FIGURES x bands values, which are NaN where either text is empty."""
        figures = np.full((len(self._contexts), FIGURES, len(text.mean)), np.nan, np.float32)
        matches = {p: _match(text, self._contexts[p]) for p in self._filled if len(text.weights)}
        for place, (forth, back) in matches.items():
            context = self._contexts[place]
            others = [each.cosine for other, (each, _) in matches.items() if other != place]
            figures[place] = [
                *_figures(forth, text.weights, np.max(others, axis=0) if others else 0),
                *_figures(back, context.weights, self._elsewhere[place]),
                (text.mean * context.mean).sum(axis=1),
            ]
        return figures.ravel()


def _match(first: Words, second: Words) -> tuple[_Matches, _Matches]:
    """Both ways. A part of the first text is taken at a time, so that memory stays bounded."""
    bands, tokens = first.vectors.shape[:2]
    forth, back = (
        _Matches(np.zeros((bands, n), np.float32), np.zeros((bands, n - 1), np.float32))
        for n in (tokens, len(second.weights))
    )
    for start in range(0, tokens, _TOKENS_AT_ONCE):
        some = np.s_[:, start : start + _TOKENS_AT_ONCE + 1]  # and the last one's neighbour
        cosines = first.vectors[some] @ second.vectors.transpose(0, 2, 1)
        in_pairs = cosines[:, :-1, :-1] + cosines[:, 1:, 1:]
        for grid, of_first, of_second in zip((cosines, in_pairs), forth, back, strict=True):
            of_first[:, start : start + grid.shape[1]] = grid.max(axis=2, initial=0)
            np.maximum(of_second, grid.max(axis=1, initial=0), out=of_second)
    return forth, back


def _figures(matches: _Matches, weights: Floats, elsewhere: Floats | int) -> list[Floats]:
    """`elsewhere` is each token's best match in the other contexts.

    A word of the reference that the question also has earns an answer little, and so weighs less.
    """
    cosine = matches.cosine
    tokens = cosine.shape[1]
    novel = weights * (1.001 - np.minimum(elsewhere, 1))
    # What neighbours lose by keeping together. The matches' places would jump with mere rounding.
    breaks = cosine[:, :-1] + cosine[:, 1:] - matches.in_pairs
    return [
        *np.sort(cosine)[:, (_QUANTILES * (tokens - 1)).round().astype(int)].T,
        cosine.mean(axis=1),
        cosine @ weights / weights.sum(),
        (cosine * novel).sum(axis=1) / novel.sum(axis=-1),
        breaks.sum(axis=1) / tokens,
        breaks.max(axis=1, initial=0),
        np.log1p(np.square(cosine**2).sum(axis=1)),  # how much is matched
        np.log1p((1 - cosine).sum(axis=1)),  # and how much is not
    ]


def _unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...w,...w->...", vectors, vectors))
    vectors /= np.maximum(lengths, 1e-12)[..., None]
    return vectors
