"""Calling a function many times on a Ray cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

import ray

from ordinate.errors import OrdinateError
from ordinate.fitting.finished_units import code_digest


@dataclass(frozen=True)
class Tasks:
    needs: Mapping[str, int]
    """Ray's options for each task."""
    slots: int
    """How many the cluster can run at once."""
    calls: int = 1
    """How many calls share a task."""

    def map(
        self, function: Callable[..., Any], calls: Iterable[Sequence[Any]], *shared: Any
    ) -> Iterator[Any]:
        """Each call's result, in order. It gets its own arguments, and then the `shared` ones.

        Only a few tasks are under way at a time. Ray repeats those of a lost node.
        """
        remote = ray.remote(**self.needs, max_retries=5)(_run)
        running = deque[Any]()
        try:
            for some in batched(calls, self.calls, strict=False):
                running.append(remote.remote(code_digest(), function, some, *shared))
                if len(running) > 2 * self.slots:
                    yield from _result(running.popleft())
            while running:
                yield from _result(running.popleft())
        finally:
            for task in running if ray.is_initialized() else ():
                ray.cancel(task)


def _run(
    code: str, function: Callable[..., Any], calls: Sequence[Sequence[Any]], *shared: Any
) -> list[Any]:
    if code != code_digest():
        raise OrdinateError(
            "A Ray worker has another version of Ordinate.\nInstall the same one on every node."
        )
    return [function(*own, *shared) for own in calls]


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
