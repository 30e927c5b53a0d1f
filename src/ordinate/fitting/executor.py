"""Where units are trained: on this machine, or on a cluster that offers the same."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from typing import Protocol

from threadpoolctl import threadpool_limits

from ordinate.encoders.folder import Encoder
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.vector_cache import VectorCache
from ordinate.features.store import FeatureStore
from ordinate.features.toolkit import Toolkit
from ordinate.fitting.units import Assignment, Outcome, Unit
from ordinate.progress import progress
from ordinate.settings.training import Device
from ordinate.threads import cores

_ROWS_IN_FLIGHT = 100_000
_MOST_THREADS = 4

Assign = Callable[[Unit], Assignment]
Keep = Callable[[Unit, Outcome], None]


class Executor(Protocol):
    device: Device
    slots: int
    """How many networks it trains at once."""

    def toolkit(self, encoders: Mapping[str, Encoder], cache: VectorCache) -> Toolkit: ...

    def run(self, store: FeatureStore, units: Sequence[Unit], assign: Assign, keep: Keep) -> None:
        """Assign each unit only when its turn comes, since a training set takes memory."""


@dataclass
class LocalExecutor:
    device: Device
    slots: int = 1

    def toolkit(self, encoders: Mapping[str, Encoder], cache: VectorCache) -> Toolkit:
        running = {name: FrozenEncoder(each, self.device) for name, each in encoders.items()}
        return Toolkit(running, self.device, vector_cache=cache)

    def run(self, store: FeatureStore, units: Sequence[Unit], assign: Assign, keep: Keep) -> None:
        """Much of a head's work uses only one core, so several heads train at once."""

        def train(unit: Unit) -> None:
            keep(unit, assign(unit).perform(store))

        members = dict.fromkeys(unit.member for unit in units)
        for member in members:
            member.prepare(store)
        if len(units) == 1:
            train(units[0])
            return
        rows = len(store.inputs) * max(each.share_learned(store.inputs.schema) for each in members)
        threads = max(1, min(cores(), _MOST_THREADS, int(_ROWS_IN_FLIGHT / rows)))
        if any(each.uses_torch for each in members):  # it has one random generator for all threads
            threads = 1
        # Each runs in a copy of this thread's context, where the report's notes are collected.
        contexts = [copy_context() for _ in units]
        with (
            progress("Training heads", len(units)) as advance,
            threadpool_limits(cores() // threads, "blas"),
            ThreadPoolExecutor(threads) as pool,
        ):
            for _ in pool.map(lambda context, unit: context.run(train, unit), contexts, units):
                advance(1)
