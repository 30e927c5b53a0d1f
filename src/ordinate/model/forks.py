"""Rating in a process that was forked, as the workers of Hugging Face's `Dataset.map` are.

A fork has none of its parent's threads, and polars would wait for them for ever. So a fork starts
one fresh process, and has that do the work.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import cache, wraps
from typing import Any, cast

from ordinate.progress import log

_IMPORTED_BY = os.getpid()


def outside_forks[F: Callable[..., Any]](method: F) -> F:
    """For a method that takes a table, of an object that can be pickled."""

    @wraps(method)
    def call(self: object, table: Any, **options: Any) -> Any:
        if os.getpid() == _IMPORTED_BY:
            return method(self, table, **options)
        table = {name: table[name] for name in table} if isinstance(table, Mapping) else table
        helper = _helper(os.getpid())
        assert helper.stdin
        assert helper.stdout
        # Pickled twice, so that a request that cannot be opened leaves the stream in order.
        pickle.dump(pickle.dumps((self, method.__name__, table, options)), helper.stdin)
        helper.stdin.flush()
        result = pickle.load(helper.stdout)
        if isinstance(result, Exception):
            raise result
        return result

    return cast(F, call)


@cache
def _helper(_of_process: int) -> subprocess.Popen[bytes]:
    """It ends when its input does, with the fork."""
    code = (
        f"import sys; sys.path = {sys.path!r}; from {__name__} import _serve; _serve({log.level})"
    )
    return subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )


def _serve(log_level: int) -> None:
    log.setLevel(log_level)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints would spoil an answer
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        request = pickle.load(requests)
        try:
            model, name, table, options = pickle.loads(request)
            result = getattr(model, name)(table, **options)
        except Exception as error:
            result = error
        pickle.dump(result, answers)
        answers.flush()
