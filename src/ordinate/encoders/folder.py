"""An encoder in Ordinate's own plain layout, the same in the cache and inside a saved model."""

import hashlib
import json
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, NonNegativeInt, PositiveInt
from tokenizers import AddedToken, Tokenizer

from ordinate.arrays import Floats, Ints
from ordinate.encoders.architecture import Architecture, architecture_of
from ordinate.encoders.tokens import MARKERS, Template
from ordinate.storage.files import file_digest

FILES = "config.json", "model.safetensors", "tokenizer.json", "encoder.json"
CONFIG, WEIGHTS, TOKENIZER, FACTS = FILES
RANGES = "ranges.safetensors"


class Facts(BaseModel, frozen=True):
    """What the rest of Ordinate needs to know of an encoder without loading torch."""

    width: PositiveInt
    layers: NonNegativeInt
    positions: PositiveInt
    """The longest sequence it reads, special tokens included."""
    pad_id: int


@dataclass(frozen=True)
class Encoder:
    folder: Path
    ranges: Path | None = None
    """The file of its channels' ranges. With one, a CPU runs it in int8."""

    @classmethod
    def holding(cls, folder: Path, files: Container[str]) -> Self:
        """A copy of an encoder, whose `files` all lie in one folder."""
        return cls(folder, folder / RANGES if RANGES in files else None)

    @property
    def files(self) -> dict[str, Path]:
        own = {name: self.folder / name for name in FILES}
        return own | {RANGES: self.ranges} if self.ranges else own

    @cached_property
    def architecture(self) -> Architecture | None:
        """None for an unusual one, which needs torch."""
        return architecture_of(json.loads((self.folder / CONFIG).read_bytes()))

    @cached_property
    def facts(self) -> Facts:
        return Facts.model_validate_json((self.folder / FACTS).read_bytes())

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return self._read_tokenizer()

    @cached_property
    def marked_tokenizer(self) -> Tokenizer:
        """The tokenizer with a token for each marker."""
        tokenizer = self._read_tokenizer()
        tokenizer.add_tokens([AddedToken(each, normalized=False, lstrip=True) for each in MARKERS])
        return tokenizer

    def with_markers(self, embeddings: Floats) -> Floats:
        """Give each marker token its word's embedding. New rows would start almost identical."""
        tokenizer = self.marked_tokenizer
        more = max(0, tokenizer.get_vocab_size() - len(embeddings))
        embeddings = np.pad(embeddings, ((0, more), (0, 0)))
        for marker, word in MARKERS.items():
            pieces = tokenizer.encode(f" {word}", add_special_tokens=False).ids
            embeddings[tokenizer.token_to_id(marker)] = embeddings[pieces].mean(axis=0)
        return embeddings

    @cached_property
    def template(self) -> Template:
        return Template.of(self.tokenizer)

    def letters(self, ids: Ints) -> Ints:
        """The length of each token as text, and at least 1."""
        known = self._letters
        for token in set(ids[known[ids] == 0].tolist()):
            known[token] = max(1, len(self.tokenizer.decode([token]).strip().removeprefix("##")))
        return known[ids]

    @cached_property
    def _letters(self) -> Ints:
        """Filled in as tokens are met, since decoding a whole vocabulary takes a second."""
        return np.zeros(self.tokenizer.get_vocab_size(), np.int32)

    def _read_tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self.folder / TOKENIZER))
        tokenizer.no_truncation()  # the file remembers both, and a crop must see the whole text
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # a literal "[SEP]" in a text is only text
        return tokenizer

    @cached_property
    def digests(self) -> dict[str, str]:
        return {name: file_digest(file) for name, file in self.files.items()}

    @cached_property
    def fingerprint(self) -> str:
        """Always computed from the contents, so that no folder can claim another's cached work."""
        return hashlib.sha256("".join(self.digests.values()).encode()).hexdigest()[:24]
