"""What computes features. It outlasts any one table, so that nothing is loaded twice."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ordinate.arrays import Tensors
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.vector_cache import VectorCache
from ordinate.features.markup import Span, code_by_pattern
from ordinate.settings.training import Device, Tagger


@dataclass(frozen=True)
class Toolkit:
    encoders: Mapping[str, FrozenEncoder]
    device: Device = "cpu"
    tagger: tuple[Tagger, Tensors] | None = None
    """The code tagger's settings and weights, if there is one."""
    vector_cache: VectorCache | None = None
    networks: dict[Hashable, Any] = field(default_factory=dict)
    """The torch modules that members have built to predict with."""

    @cached_property
    def find_code(self) -> Callable[[Sequence[str]], list[list[Span]]]:
        """Gives the spans of code in each text."""
        if self.tagger is None:
            return lambda texts: list(map(code_by_pattern, texts))
        from ordinate.features.tagger import TrainedTagger

        settings, learned = self.tagger
        encoder = self.encoders[settings.encoder].encoder
        return TrainedTagger(settings, encoder, self.device, learned)
