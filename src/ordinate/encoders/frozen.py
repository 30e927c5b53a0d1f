"""A frozen encoder as a function from texts to vectors."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ordinate.arrays import Floats, Mask, as_half, ceiling, evenly
from ordinate.encoders.backends import Backend, open_backend
from ordinate.encoders.folder import Encoder
from ordinate.encoders.tokens import Tokens, tokenize
from ordinate.encoders.vector_cache import VectorCache
from ordinate.progress import progress, stopwatch
from ordinate.settings.training import Device

WINDOW = 512
BANDS = 4
"""Layers are averaged within this many bands. Low ones see wording, and high ones meaning."""


class FrozenEncoder:
    def __init__(self, encoder: Encoder, device: Device, backend: Backend | None = None) -> None:
        """With no `backend`, the fastest on this machine is opened when it is first needed."""
        self.encoder = encoder
        self.device = device
        if backend:
            self.backend = backend
        self._lower: dict[tuple[int, int], Backend] = {}

    @cached_property
    def backend(self) -> Backend:
        def build() -> Any:
            from ordinate.encoders.backbone import load_backbone
            from ordinate.neural.pooling import LayerMeans

            return LayerMeans(load_backbone(self.encoder)).eval()

        longest = min(WINDOW, self.encoder.facts.positions)
        return open_backend(self.encoder, "layer-means", build, longest, self.device)

    def lower_layers(self, count: int, tokens: int = WINDOW) -> Backend:
        """Gives the token vectors after the first `count` layers, for a network's tuned ones.

        No sequence may be longer than `tokens`.
        """

        def build() -> Any:
            from ordinate.encoders.backbone import add_markers, load_backbone
            from ordinate.neural.layers import LowerLayers

            backbone = load_backbone(self.encoder)
            add_markers(backbone, self.encoder)
            return LowerLayers(backbone, count).eval()

        # All towers of up to a window share one conversion.
        longest = min(max(tokens, WINDOW), self.encoder.facts.positions)
        if (count, longest) not in self._lower:
            backend = open_backend(self.encoder, f"lower-{count}", build, longest, self.device)
            self._lower[count, longest] = backend
        return self._lower[count, longest]

    def seconds(self, texts: Sequence[str], tokens: int) -> float:
        """How long `vectors` will take."""
        sample, _ = self.windows(texts[evenly(len(texts), 200)], tokens)
        usual = np.mean([sum(len(window.ids) for window in text) for text in sample])
        return float(len(texts) * usual * self._seconds_per_token)

    @cached_property
    def _seconds_per_token(self) -> float:
        """Measured here and now, on sequences of a usual length."""
        ids = np.full(min(200, self.encoder.facts.positions), 5, np.int32)
        sequences = [Tokens(ids, np.zeros(len(ids), np.int8))] * (8 if self.device == "cpu" else 64)
        list(self.backend.run(sequences[: len(sequences) // 2]))
        elapsed = stopwatch()
        list(self.backend.run(sequences))
        return elapsed() / (len(ids) * len(sequences))

    def windows(self, texts: Sequence[str], tokens: int) -> tuple[list[list[Tokens]], Mask]:
        """Each text as equal windows of `tokens` tokens in all, and which lost their middle."""
        template = self.encoder.template
        window = min(WINDOW, self.encoder.facts.positions, tokens)
        room = window - template.overhead(1)
        ids, cut = tokenize(self.encoder.tokenizer, texts, tokens // window * room, "ends")
        parts = (np.array_split(t, ceiling(len(t), room)) if len(t) > room else [t] for t in ids)
        return [[template.wrap([part]) for part in text] for text in parts], cut

    def vectors(
        self, texts: Sequence[str], tokens: int, what: str, cache: VectorCache | None
    ) -> tuple[Floats, Mask]:
        """[texts, bands x width] in float16, and which texts were cut."""
        by_text, cut = self.windows(texts, tokens)
        vectors = self._encode([window for text in by_text for window in text], what, cache)
        counts = np.array([len(text) for text in by_text], np.int64)
        starts = np.cumsum(counts) - counts
        means = vectors[starts]
        for text in np.flatnonzero(counts > 1):
            means[text] = vectors[starts[text] : starts[text] + counts[text]].mean(0, np.float32)
        return means, cut

    def _encode(self, windows: list[Tokens], what: str, cache: VectorCache | None) -> Floats:
        facts = self.encoder.facts
        bands = np.array_split(np.arange(facts.layers + 1), min(BANDS, facts.layers + 1))
        vectors = np.empty((len(windows), len(bands) * facts.width), np.float16)
        keys = [self._key(window) for window in windows] if cache else []
        wanted = []
        for place in range(len(windows)):
            if cache and (known := cache.get(keys[place])):
                vectors[place] = np.frombuffer(known, np.float16)
            else:
                wanted.append(place)
        if not wanted:
            return vectors
        backend = self.backend
        with progress(what, sum(len(windows[place].ids) for place in wanted)) as advance:
            for batch, layers in backend.run([windows[place] for place in wanted]):
                places = [wanted[each] for each in batch]
                banded = np.hstack([layers[:, band].mean(axis=1) for band in bands])
                vectors[places] = as_half(banded)
                if cache:
                    cache.put((keys[place], vectors[place].tobytes()) for place in places)
                advance(sum(len(windows[place].ids) for place in places))
        return vectors

    def _key(self, window: Tokens) -> bytes:
        kind = f"{self.encoder.fingerprint} {BANDS}".encode()
        return hashlib.blake2b(window.ids.tobytes(), key=kind, digest_size=16).digest()
