"""The output of a network's frozen layers, kept so that all epochs and folds share one pass."""

from collections.abc import Sequence

from ordinate.arrays import Floats, as_half
from ordinate.encoders.backends import Backend
from ordinate.encoders.tokens import Tokens
from ordinate.progress import progress

MOST_BYTES = 4_000_000_000
"""Past this, further sequences are computed each time they are needed."""


class LowerStates:
    def __init__(self, backend: Backend, width: int) -> None:
        self._backend = backend
        self._room = MOST_BYTES // (2 * width)
        self._kept: dict[bytes, Floats] = {}

    def keep(self, sequences: Sequence[Tokens]) -> None:
        wanted = {}
        for sequence in sequences:
            key = sequence.key()
            if key not in self._kept and key not in wanted and len(sequence.ids) <= self._room:
                wanted[key] = sequence
                self._room -= len(sequence.ids)
        self._kept.update(zip(wanted, self._compute(list(wanted.values())), strict=True))

    def __call__(self, sequences: Sequence[Tokens]) -> list[Floats]:
        """Each sequence's [tokens, width], in float16."""
        known = [self._kept.get(sequence.key()) for sequence in sequences]
        fresh = iter(
            self._compute([s for s, states in zip(sequences, known, strict=True) if states is None])
        )
        return [next(fresh) if states is None else states for states in known]

    def _compute(self, sequences: Sequence[Tokens]) -> list[Floats]:
        if not sequences:
            return []
        results = {}
        with progress(
            "Running the frozen layers", sum(len(each.ids) for each in sequences)
        ) as advance:
            for places, batch in self._backend.run(sequences):
                for place, states in zip(places, batch, strict=True):
                    length = len(sequences[place].ids)
                    results[place] = as_half(states[:length])
                    advance(length)
        return [results[place] for place in range(len(sequences))]
