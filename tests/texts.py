"""Simulated texts that have next to nothing in common."""

import numpy as np


def prose(count, words, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(f"w{n}" for n in random.integers(3000, size=words)) for _ in range(count)]
