"""The driver's side of a Ray cluster. Only the driver reads or writes the user's files."""

import os
import socket
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import polars as pl
import ray

from ordinate.arrays import Floats, Tensors
from ordinate.cluster import worker
from ordinate.cluster.parcel import Parcel
from ordinate.encoders.folder import Encoder
from ordinate.encoders.tokens import Tokens
from ordinate.errors import OrdinateError
from ordinate.inference.predictor import Predictor
from ordinate.members.featuriser import Featuriser
from ordinate.recipe import Device, Output, Tagger
from ordinate.tables.inputs import Gaps, Inputs
from ordinate.tables.table import Table
from ordinate.workflow.units import Task, code_digest

_SEQUENCES_IN_A_TASK = 256


@contextmanager
def connect(address: str, device: str) -> Iterator["Cluster"]:
    """A connection that the caller's program already has is used, and left open."""
    ours = not ray.is_initialized()
    try:
        if ours and address != "auto":  # Ray itself would try for minutes, or start a cluster
            host, _, port = address.removeprefix("ray://").rpartition(":")
            if not port.isdigit():
                raise ValueError("an address is HOST:PORT, or auto")
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        if ours:
            ray.init(address, log_to_driver=False, logging_level="ERROR", include_dashboard=False)
    except (OSError, ValueError, OverflowError, RuntimeError, ImportError) as error:
        raise OrdinateError(
            f"The Ray cluster at {address} cannot be used: {str(error).splitlines()[0]}\n"
            "Start one with `ray start --head --disable-usage-stats`, and run this on one of its "
            "nodes. `ray start --address HOST:PORT --num-cpus 0` makes this machine one."
        ) from error
    try:
        yield Cluster(device)
    finally:
        if ours:
            ray.shutdown()


class Cluster:
    """A task takes one GPU or else the smallest node's CPUs: an encoder uses them all."""

    def __init__(self, device: str) -> None:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        gpus = sum(int(node.get("GPU", 0)) for node in nodes) if device in ("auto", "cuda") else 0
        cpus = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
        if not cpus or (device != "cpu" and device != "auto" and not gpus):
            raise OrdinateError(
                f"The Ray cluster has no worker for --device {device}.\n"
                "Add a node, or use --device cpu."
            )
        self.device: Device = "cuda" if gpus else "cpu"
        self.slots = gpus or sum(each // min(cpus) for each in cpus)
        self._needs = (
            {"num_gpus": 1, "num_cpus": max(1, min(cpus) // gpus)}
            if gpus
            else {"num_cpus": min(cpus)}
        )
        self._parcels: dict[str, Any] = {}

    def map(
        self, function: Callable[..., Any], arguments: Iterable[Sequence[Any]]
    ) -> Iterator[Any]:
        """Results in order, with only a few tasks under way. Ray repeats those of a lost node."""
        remote, running = ray.remote(_run).options(**self._needs, max_retries=5), deque[Any]()
        for each in arguments:
            running.append(remote.remote(code_digest(), function, *each))
            if len(running) > 2 * self.slots:
                yield _result(running.popleft())
        yield from map(_result, running)

    def rate(
        self, predictor: Predictor, batches: Iterable[tuple[Table, Inputs]], output: Output
    ) -> Iterator[tuple[list[pl.Series], Gaps]]:
        saved, output = predictor.engine.saved, output.model_copy(update={"events": None})
        parcel = ray.put(Parcel.of(saved.folder, saved.fingerprint))
        return self.map(worker.rate, ((parcel, self.device, *batch, output) for batch in batches))

    def backend(self, encoder: Encoder) -> "_RemoteBackend":
        return _RemoteBackend(self, self._parcel(encoder))

    def train(
        self,
        featuriser: Featuriser,
        tagger: tuple[Tagger | None, Tensors | None],
        tasks: Iterable[Task],
    ) -> Iterator[tuple[Tensors, bool]]:
        materials = ray.put(
            worker.Materials(
                uuid.uuid4().hex, featuriser.inputs, featuriser.encoded(), tagger, self.device
            )
        )
        parcels = [self._parcel(each.encoder) for each in featuriser.encoders.values()]
        shared = (materials, list(featuriser.encoders), *parcels)
        return self.map(
            worker.train,
            ((task, task.lesson.job.deadline - time.monotonic(), *shared) for task in tasks),
        )

    def _parcel(self, encoder: Encoder) -> Any:
        if encoder.fingerprint not in self._parcels:
            self._parcels[encoder.fingerprint] = ray.put(
                Parcel.of(encoder.folder, encoder.fingerprint)
            )
        return self._parcels[encoder.fingerprint]


@dataclass(frozen=True)
class _RemoteBackend:
    cluster: Cluster
    parcel: Any

    def run(self, sequences: Sequence[Tokens]) -> Iterator[tuple[list[int], Floats]]:
        order = sorted(range(len(sequences)), key=lambda place: len(sequences[place].ids))
        chunks = [
            order[start : start + _SEQUENCES_IN_A_TASK]
            for start in range(0, len(order), _SEQUENCES_IN_A_TASK)
        ]
        arguments = (
            (self.parcel, self.cluster.device, [sequences[p] for p in chunk]) for chunk in chunks
        )
        for chunk, batches in zip(chunks, self.cluster.map(worker.encode, arguments), strict=True):
            yield from (([chunk[place] for place in places], output) for places, output in batches)


def _run(code: str, function: Callable[..., Any], *arguments: Any) -> Any:
    if code != code_digest():
        raise OrdinateError(
            "A Ray worker has another version of Ordinate.\nInstall the same one on every node."
        )
    return function(*arguments)


def _result(task: Any) -> Any:
    try:
        return ray.get(task)
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None)
        last_line = (str(cause or error).strip() or repr(cause)).splitlines()[-1]
        if isinstance(cause, OrdinateError):
            raise cause from None
        raise OrdinateError(
            f"The Ray cluster failed: {last_line}\n"
            "Check that every node has "
            "Ordinate and enough memory, and run the command again: finished work is kept."
        ) from error
