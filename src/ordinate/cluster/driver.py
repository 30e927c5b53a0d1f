"""The driver's side of a Ray cluster. Only the driver reads or writes the user's files."""

import os
import socket
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray

from ordinate.arrays import batched
from ordinate.cluster import worker
from ordinate.cluster.parcel import Parcel
from ordinate.cluster.tasks import Tasks
from ordinate.encoders.folder import Encoder
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.one_pass import Answers, in_order
from ordinate.encoders.summaries import Query
from ordinate.encoders.vector_cache import VectorCache
from ordinate.errors import OrdinateError
from ordinate.features.store import FeatureStore
from ordinate.features.toolkit import Toolkit
from ordinate.fitting.executor import Assign, Keep
from ordinate.fitting.units import Unit
from ordinate.inputs.inputs import Inputs
from ordinate.members.member import Folded
from ordinate.model.runtime import RatedBatch, Runtime
from ordinate.progress import progress
from ordinate.settings.sections import Output
from ordinate.settings.training import Device
from ordinate.tables.table import Table

_QUERIES_IN_A_CALL = 512
_BATCHES_ON_A_GPU = 32
"""In one task, which must first start a process. A batch takes only a second or so."""


@contextmanager
def connect(address: str, device: str) -> Iterator[Cluster]:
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
    """An executor. A task takes one GPU or else the smallest node's CPUs: an encoder uses all."""

    def __init__(self, device: str) -> None:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        gpus = sum(int(node.get("GPU", 0)) for node in nodes) if device in ("auto", "cuda") else 0
        cpus = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
        if not cpus or (device != "cpu" and device != "auto" and not gpus):
            raise OrdinateError(
                f"The Ray cluster has no worker for --device {device}.\n"
                "Add a node, or use --device=cpu."
            )
        self.device: Device = "cuda" if gpus else "cpu"
        self._head_tasks = Tasks({"num_cpus": min(cpus)}, sum(each // min(cpus) for each in cpus))
        self._network_tasks = self._batch_tasks = self._head_tasks
        if gpus:
            share = min(node.get("CPU", 0) // node["GPU"] for node in nodes if node.get("GPU"))
            # CUDA binds a process to its first GPU, and frees that only when the process ends.
            needs = {"num_gpus": 1, "num_cpus": max(1, int(share)), "max_calls": 1}
            self._network_tasks = Tasks(needs, gpus)
            self._batch_tasks = Tasks(needs, gpus, _BATCHES_ON_A_GPU)
        self.slots = self._network_tasks.slots
        self._parcels: dict[str, Any] = {}

    def rate(
        self, runtime: Runtime, batches: Iterable[tuple[Table, Inputs]], output: Output
    ) -> Iterator[RatedBatch]:
        parcel = ray.put(Parcel.of_folder(runtime.saved.folder, runtime.saved.fingerprint))
        return self._batch_tasks.map(worker.rate, batches, output, self.device, parcel)

    def encode(self, encoder: Encoder, queries: Sequence[Query]) -> Answers:
        chunks = batched(in_order(queries), _QUERIES_IN_A_CALL)
        calls = (([queries[place] for place in chunk],) for chunk in chunks)
        results = self._batch_tasks.map(worker.encode, calls, self.device, self._parcel(encoder))
        for chunk, answers in zip(chunks, results, strict=True):
            yield from ((chunk[place], summary) for place, summary in answers)

    def toolkit(self, encoders: Mapping[str, Encoder], cache: VectorCache) -> Toolkit:
        running = {name: _RemoteEncoder(each, self) for name, each in encoders.items()}
        return Toolkit(running, vector_cache=cache)

    def run(self, store: FeatureStore, units: Sequence[Unit], assign: Assign, keep: Keep) -> None:
        """Texts are encoded once, for all workers. A network reads its texts where it trains."""
        for member in dict.fromkeys(u.member for u in units if not isinstance(u.member, Folded)):
            member.prepare(store)
        encoders = store.toolkit.encoders
        data = store.inputs, store.targets, store.encodings.known, store.toolkit.tagger
        materials = worker.Materials(uuid.uuid4().hex, *data, list(encoders), self.device)
        parcels = [self._parcel(each.encoder) for each in encoders.values()]
        has_networks = any(isinstance(unit.member, Folded) for unit in units)
        tasks = self._network_tasks if has_networks else self._head_tasks
        calls = ((each, each.examples.controls.seconds_left) for each in map(assign, units))
        outcomes = tasks.map(worker.train, calls, ray.put(materials), *parcels)
        with progress("Training on the cluster", len(units)) as advance:
            for unit, outcome in zip(units, outcomes, strict=True):
                keep(unit, outcome)
                advance(1)

    def _parcel(self, encoder: Encoder) -> Any:
        if encoder.fingerprint not in self._parcels:
            parcel = Parcel.of(encoder.files, encoder.fingerprint)
            self._parcels[encoder.fingerprint] = ray.put(parcel)
        return self._parcels[encoder.fingerprint]


class _RemoteEncoder(FrozenEncoder):
    """Token vectors are large, so workers summarise them, and only the summaries come back."""

    def __init__(self, encoder: Encoder, cluster: Cluster) -> None:
        super().__init__(encoder, "cpu")
        self._cluster = cluster

    def answers(self, queries: Sequence[Query]) -> Answers:
        return self._cluster.encode(self.encoder, queries)
