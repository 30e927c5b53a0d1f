"""The output of a network's frozen layers, kept so that all epochs and folds share one pass."""

from collections.abc import Iterator, Sequence

import numpy as np

from ordinate.arrays import Floats
from ordinate.encoders.backends import Backend
from ordinate.encoders.tokens import Tokens
from ordinate.progress import progress

MOST_BYTES = 4_000_000_000
"""Past this, further sequences are computed each time they are needed."""


class LowerStates:
    def __init__(self, backend: Backend, width: int) -> None:
        self._backend = backend
        self._bytes_per_token = 2 * width
        self._free_bytes = MOST_BYTES
        self._kept: dict[bytes, Floats] = {}

    def keep(self, sequences: Sequence[Tokens]) -> None:
        wanted = {}
        room = self._free_bytes // self._bytes_per_token
        for sequence in sequences:
            key = sequence.key()
            if key not in self._kept and key not in wanted and len(sequence.ids) <= room:
                wanted[key] = sequence
                room -= len(sequence.ids)
        keys = list(wanted)
        for place, states in self._compute(list(wanted.values())):
            if states.nbytes <= self._free_bytes:  # float32 takes twice the room set aside
                self._kept[keys[place]] = states
                self._free_bytes -= states.nbytes

    def __call__(self, sequences: Sequence[Tokens]) -> list[Floats]:
        """Each sequence's [tokens, width], in float16 unless its values are too large for that."""
        known = [self._kept.get(sequence.key()) for sequence in sequences]
        missing = [each for each, states in zip(sequences, known, strict=True) if states is None]
        computed = dict(self._compute(missing))
        fresh = (computed[place] for place in range(len(missing)))
        return [next(fresh) if states is None else states for states in known]

    def _compute(self, sequences: Sequence[Tokens]) -> Iterator[tuple[int, Floats]]:
        """Each sequence's place and states, in any order."""
        if not sequences:
            return
        tokens = sum(len(each.ids) for each in sequences)
        with progress("Running the frozen layers", tokens) as advance:
            for places, batch in self._backend.run(sequences):
                for place, states in zip(places, batch[:, 0], strict=True):
                    length = len(sequences[place].ids)
                    yield place, _compact(states[:length])
                    advance(length)


def _compact(states: Floats) -> Floats:
    """Clipping to float16's range would change what the layers above compute."""
    fits = np.abs(states).max() <= np.finfo(np.float16).max
    return states.astype(np.float16 if fits else np.float32)
