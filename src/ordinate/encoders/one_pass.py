"""Answering many queries from one pass of an encoder, in bounded memory.

Token vectors take thousands of bytes each. Only those of some contexts are held at a time, and
the texts that are compared with them stream past.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

import numpy as np
from threadpoolctl import ThreadpoolController

from ordinate.arrays import Floats
from ordinate.encoders.alignment import Contexts, Words
from ordinate.encoders.backends import Backend
from ordinate.encoders.folder import Encoder
from ordinate.encoders.summaries import BANDS, OF_ONE_TEXT, Query, States, Text
from ordinate.threads import cores, in_threads

Answers = Iterator[tuple[int, Floats]]
"""Each query's place and its summary, in any order."""

HELD_BYTES = 256_000_000
"""The most that the token vectors of contexts take, and those of texts that are partly read."""


_MOST_THREADS = 8

_Job = Callable[[], list[tuple[int, Floats]]]
"""Summarises one text that has been encoded."""


def in_order(queries: Sequence[Query]) -> list[int]:
    """Those on one context together, and each text's other queries beside its first alignment."""
    standings = [(query.context_keys, query.text.size) for query in queries]
    aligned = sorted((standings[p], p) for p, query in enumerate(queries) if query.contexts)
    first: dict[bytes, tuple[tuple[bytes, ...], int]] = {}
    for standing, place in aligned:
        for text in (queries[place].text, *queries[place].contexts):
            first.setdefault(text.key, standing)
    for place, query in enumerate(queries):
        if not query.contexts:
            standings[place] = first.get(query.text.key, standings[place])
    return sorted(range(len(queries)), key=lambda p: (standings[p], queries[p].text.key))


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
        """Texts are summarised in threads, or a fast encoder would wait for that."""
        threads = min(cores(), _MOST_THREADS) if self.encoder.facts.layers else 1
        with _thread_pools().limit(limits=1, user_api="blas"):
            for answers in in_threads(self._jobs(), threads):
                yield from answers

    def _jobs(self) -> Iterator[_Job]:
        for places in self._rounds():
            yield from self._hold(_distinct(c for p in places for c in self.queries[p].contexts))
            yield from self._align(places)
        self._held = {}
        rest = [self.queries[places[0]].text for places in self._waiting.values()]
        for text, states in self._encode(rest):
            yield self._alone(text, states)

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

    def _hold(self, contexts: list[Text]) -> Iterator[_Job]:
        self._held = {each.key: self._held[each.key] for each in contexts if each.key in self._held}
        for text, states in self._encode([each for each in contexts if each.key not in self._held]):
            self._held[text.key] = self._words(text, states)
            yield self._alone(text, states)

    def _align(self, places: list[int]) -> Iterator[_Job]:
        held = self._held  # a job may outlast its round
        contexts = cache(lambda keys: Contexts([held[key] for key in keys]))
        by_text = defaultdict[bytes, list[int]](list)
        for place in places:
            by_text[self.queries[place].text.key].append(place)

        def aligned(text: Text, states: States) -> list[tuple[int, Floats]]:
            words = held[text.key] if text.key in held else self._words(text, states)
            against = {p: contexts(self.queries[p].context_keys) for p in by_text[text.key]}
            return [(place, each.alignment(words)) for place, each in against.items()]

        texts = _distinct(self.queries[place].text for place in places)
        yield from (partial(aligned, text, ()) for text in texts if text.key in held)
        for text, states in self._encode([each for each in texts if each.key not in held]):
            yield self._alone(text, states)
            yield partial(aligned, text, states)

    def _alone(self, text: Text, states: States) -> _Job:
        places = self._waiting.pop(text.key, ())
        return lambda: [(p, OF_ONE_TEXT[self.queries[p].summary](states)) for p in places]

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
