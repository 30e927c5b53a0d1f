"""A frozen encoder as a function from texts to summaries of their token vectors."""

import hashlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ordinate.arrays import Mask, as_half, ceiling
from ordinate.encoders.backends import Backend, open_backend
from ordinate.encoders.bands import Bands
from ordinate.encoders.device import wants_int8
from ordinate.encoders.folder import Encoder
from ordinate.encoders.one_pass import Answers, OnePass
from ordinate.encoders.summaries import BANDS, Query, Text
from ordinate.encoders.tokens import Tokens, sharing, tokenize
from ordinate.encoders.vector_cache import VectorCache
from ordinate.progress import progress, stopwatch
from ordinate.settings.training import Device

WINDOW = 512


class FrozenEncoder:
    def __init__(self, encoder: Encoder, device: Device) -> None:
        self.encoder = encoder
        self.device = device
        self._aside = " in floats" if encoder.ranges and not wants_int8(device) else ""
        """Keeps its vectors apart from those that the same encoder gives in int8."""
        self._lower: dict[Bands, Backend] = {}

    @cached_property
    def backend(self) -> Backend:
        """Gives each token's vector in each band, on the fastest back end of this machine."""
        parts = np.array_split(np.arange(self.encoder.facts.layers + 1), self.bands)
        bands = Bands(tuple(tuple(each.tolist()) for each in parts), self._window(WINDOW))
        return open_backend(self.encoder, bands, self.device)

    @property
    def bands(self) -> int:
        return min(BANDS, self.encoder.facts.layers + 1)

    def lower_layers(self, count: int, tokens: int = WINDOW) -> Backend:
        """Gives one band: the token vectors after `count` layers, for a network's tuned ones.

        No sequence may be longer than `tokens`.
        """
        # All towers of up to a window share one back end.
        longest = min(max(tokens, WINDOW), self.encoder.facts.positions)
        bands = Bands(((count,),), longest, has_markers=True)
        if bands not in self._lower:
            self._lower[bands] = open_backend(self.encoder, bands, self.device)
        return self._lower[bands]

    @cached_property
    def seconds_per_token(self) -> float:
        """Measured here and now, on sequences of a usual length."""
        ids = np.full(min(200, self.encoder.facts.positions), 5, np.int32)
        sequences = [Tokens(ids, np.zeros(len(ids), np.int8))] * (8 if self.device == "cpu" else 64)
        list(self.backend.run(sequences[: len(sequences) // 2]))
        elapsed = stopwatch()
        list(self.backend.run(sequences))
        return elapsed() / (len(ids) * len(sequences))

    def texts(self, texts: Sequence[str], tokens: int) -> tuple[list[Text], Mask]:
        """Each text as equal windows of `tokens` tokens in all, and which lost their middle."""
        template = self.encoder.template
        window = self._window(tokens)
        room = window - template.overhead(1)
        ids, cut = tokenize(self.encoder.tokenizer, texts, tokens // window * room, "ends")
        parts = (np.array_split(t, ceiling(len(t), room)) if len(t) > room else [t] for t in ids)
        return [Text.of([template.wrap([part]) for part in text]) for text in parts], cut

    def joined(self, columns: Sequence[Sequence[str]], tokens: int) -> list[Text]:
        """Each row's texts in one window, which they share equally."""
        template = self.encoder.template
        room = self._window(tokens) - template.overhead(len(columns))
        by_column = [tokenize(self.encoder.tokenizer, each, room, "ends")[0] for each in columns]
        rows = (sharing(parts, room, "ends") for parts in zip(*by_column, strict=True))
        return [Text.of([template.wrap(parts)]) for parts in rows]

    def summaries(self, queries: Sequence[Query], what: str, cache: VectorCache | None) -> Answers:
        """In float16. Only what the cache lacks is encoded."""
        missing = []
        for place, query in enumerate(queries):
            if cache and (known := cache.get(self._key(query))):
                yield place, np.frombuffer(known, np.float16)
            else:
                missing.append(place)
        if not missing:
            return
        wanted = [queries[place] for place in missing]
        unread = {text.key: text.size for each in wanted for text in (each.text, *each.contexts)}
        answers = self.answers(wanted)
        with progress(what, sum(unread.values())) as advance:
            for place, summary in answers:
                query = wanted[place]
                half = as_half(summary)
                if cache:
                    cache.put([(self._key(query), half.tobytes())])
                advance(sum(unread.pop(text.key, 0) for text in (query.text, *query.contexts)))
                yield missing[place], half

    def answers(self, queries: Sequence[Query]) -> Answers:
        return OnePass(self.encoder, self.backend, queries).answers()

    def _window(self, tokens: int) -> int:
        return min(WINDOW, self.encoder.facts.positions, tokens)

    def _key(self, query: Query) -> bytes:
        kind = f"{self.encoder.fingerprint} {query.summary}{self._aside}".encode()
        texts = b"".join((query.text.key, *query.context_keys))
        return hashlib.blake2b(texts, key=kind, digest_size=16).digest()
