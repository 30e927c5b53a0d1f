"""What a back end is to give of an encoder's layers."""

from typing import NamedTuple


class Bands(NamedTuple):
    """Each token's vector, averaged within bands of layers: [batch, bands, tokens, width]."""

    layers: tuple[tuple[int, ...], ...]
    """Those of each band, in rising order. Layer 0 is the embeddings."""
    longest: int
    """No sequence has more tokens."""
    has_markers: bool = False
    """Whether sequences may hold the tokens for code and maths."""

    @property
    def depth(self) -> int:
        """How many layers must run."""
        return self.layers[-1][-1]
