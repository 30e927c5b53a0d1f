"""Answering many queries from one pass of an encoder, in bounded memory.

Token vectors take thousands of bytes each. Only those of some contexts are held at a time, and
the texts that are compared with them stream past.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np
from threadpoolctl import ThreadpoolController

from ordinate.arrays import Floats
from ordinate.encoders.alignment import Contexts, Words
from ordinate.encoders.backends import Backend
from ordinate.encoders.folder import Encoder
from ordinate.encoders.summaries import BANDS, OF_ONE_TEXT, Query, States, Text

Answers = Iterator[tuple[int, Floats]]
"""Each query's place and its summary, in any order."""

HELD_BYTES = 256_000_000
"""The most that the token vectors of contexts take, and those of texts that are partly read."""


def in_order(queries: Sequence[Query]) -> list[int]:
    """Those on one context together, and each text's other queries beside its first alignment."""
    order = sorted(
        range(len(queries)), key=lambda p: (queries[p].context_keys, queries[p].text.size)
    )
    first: dict[bytes, int] = {}
    for turn, place in enumerate(order):
        query = queries[place]
        for text in (query.text, *query.contexts) if query.contexts else ():
            first.setdefault(text.key, turn)
    turns = {
        p: t if queries[p].contexts else first.get(queries[p].text.key, t)
        for t, p in enumerate(order)
    }
    return sorted(order, key=turns.__getitem__)


@dataclass
class OnePass:
    encoder: Encoder
    backend: Backend
    queries: Sequence[Query]

    def __post_init__(self) -> None:
        self._most_tokens = HELD_BYTES // (4 * BANDS * self.encoder.facts.width)
        self._held: dict[bytes, Words] = {}
        self._waiting = defaultdict[bytes, list[int]](list)
        """By text, the queries that need it alone. The first use of the text answers them."""
        for place, query in enumerate(self.queries):
            if not query.contexts:
                self._waiting[query.text.key].append(place)

    def answers(self) -> Answers:
        # The encoder has every core, so a product's own threads would only wait for each other.
        with _thread_pools().limit(limits=1, user_api="blas"):
            for places in self._rounds():
                yield from self._hold(
                    _distinct(c for p in places for c in self.queries[p].contexts)
                )
                yield from self._align(places)
            self._held = {}
            rest = [self.queries[places[0]].text for places in self._waiting.values()]
            for text, states in self._encode(rest):
                yield from self._of_one_text(text, states)

    def _rounds(self) -> Iterator[list[int]]:
        """The alignments, in as few parts as let each one's contexts be held together."""
        places: list[int] = []
        held: set[bytes] = set()
        tokens = 0
        for place in in_order(self.queries):
            contexts = self.queries[place].contexts
            more = sum(each.size for each in contexts if each.key not in held)
            if more and places and tokens + more > self._most_tokens:
                yield places
                places, held, tokens = [], set(), 0
            if contexts:
                places.append(place)
                tokens += sum(each.size for each in contexts if each.key not in held)
                held.update(each.key for each in contexts)
        if places:
            yield places

    def _hold(self, contexts: list[Text]) -> Answers:
        self._held = {each.key: self._held[each.key] for each in contexts if each.key in self._held}
        for text, states in self._encode([each for each in contexts if each.key not in self._held]):
            self._held[text.key] = self._words(text, states)
            yield from self._of_one_text(text, states)

    def _align(self, places: list[int]) -> Answers:
        contexts = cache(lambda keys: Contexts([self._held[key] for key in keys]))
        by_text = defaultdict[bytes, list[int]](list)
        for place in places:
            by_text[self.queries[place].text.key].append(place)

        def aligned(text: Text, words: Words) -> Answers:
            for place in by_text[text.key]:
                yield place, contexts(self.queries[place].context_keys).alignment(words)

        texts = _distinct(self.queries[place].text for place in places)
        for text in (each for each in texts if each.key in self._held):  # a copy of a context
            yield from aligned(text, self._held[text.key])
        for text, states in self._encode([each for each in texts if each.key not in self._held]):
            yield from self._of_one_text(text, states)
            yield from aligned(text, self._words(text, states))

    def _of_one_text(self, text: Text, states: States) -> Answers:
        for place in self._waiting.pop(text.key, ()):
            yield place, OF_ONE_TEXT[self.queries[place].summary](states)

    def _words(self, text: Text, states: States) -> Words:
        template = self.encoder.template
        own = slice(len(template.before), -len(template.after) or None)
        ids = np.concatenate([window.ids[own] for window in text.windows])
        vectors = np.concatenate([window[:, own] for window in states], axis=1)
        return Words.of(vectors, self.encoder.letters(ids))

    def _encode(self, texts: list[Text]) -> Iterator[tuple[Text, States]]:
        """A long text holds memory until its last window is read, so those go a part at a time."""
        parts: list[list[Text]] = [[]]
        waiting = 0
        for text in sorted(texts, key=lambda each: each.size):
            if waiting > self._most_tokens:
                parts.append([])
                waiting = 0
            parts[-1].append(text)
            waiting += text.size * (len(text.windows) > 1)
        return chain.from_iterable(map(self._encode_part, filter(None, parts)))

    def _encode_part(self, texts: list[Text]) -> Iterator[tuple[Text, States]]:
        windows = [(text, turn) for text in texts for turn in range(len(text.windows))]
        read = defaultdict[bytes, dict[int, Floats]](dict)
        for places, batch in self.backend.run([text.windows[turn] for text, turn in windows]):
            for (text, turn), states in zip((windows[p] for p in places), batch, strict=True):
                read[text.key][turn] = states[:, : len(text.windows[turn].ids)]
                if len(read[text.key]) == len(text.windows):
                    yield text, [each for _, each in sorted(read.pop(text.key).items())]


def _distinct(texts: Iterable[Text]) -> list[Text]:
    return list({text.key: text for text in texts}.values())


_thread_pools = cache(ThreadpoolController)
