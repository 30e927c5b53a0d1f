"""What finds code in a model's texts: its trained tagger, or else the pattern."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ordinate.arrays import Tensors
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.features.markup import Span, code_by_pattern
from ordinate.recipe import Tagger


@dataclass(frozen=True)
class CodeFinder:
    find: Callable[[Sequence[str]], list[list[Span]]]
    identity: str
    """Differs between finders that may find different spans."""


BY_PATTERN = CodeFinder(lambda texts: [code_by_pattern(text) for text in texts], "pattern")


def code_finder(
    settings: Tagger | None, learned: Tensors | None, encoders: Mapping[str, FrozenEncoder]
) -> CodeFinder:
    if settings is None or learned is None:
        return BY_PATTERN
    from ordinate.members.tagger import TrainedTagger

    running = encoders[settings.encoder]
    identity = hashlib.sha256(
        repr(settings).encode() + learned["head.weight"].tobytes()
    ).hexdigest()
    return CodeFinder(TrainedTagger(settings, running.encoder, running.device, learned), identity)
