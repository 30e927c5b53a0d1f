"""Ordinate keeps to the cores that it is given."""

import os
import subprocess
import sys
import threading

import pytest

import ordinate
from ordinate.threads import cores, in_threads

AFTER_A_COMMAND = """
import contextlib, os, threadpoolctl
from ordinate.cli.main import main
from ordinate.threads import cores

with contextlib.suppress(SystemExit):
    main()
import polars
pools = [each["num_threads"] for each in threadpoolctl.threadpool_info()]
print(max(cores(), polars.thread_pool_size(), *pools), os.environ["OMP_WAIT_POLICY"])
"""


@pytest.mark.parametrize(
    ("variables", "flags"),
    [({}, ["--threads=1"]), ({"OMP_NUM_THREADS": "1,1"}, [])],
    ids=["option", "OpenMP's variable"],
)
def test_a_limit_reaches_every_library(run, simulate, tmp_path, variables, flags):
    simulate(3).write_csv(table := tmp_path / "t.csv")
    others = {name: each for name, each in os.environ.items() if "OMP_" not in name}
    others = {name: each for name, each in others.items() if "THREADS" not in name}
    words = [sys.executable, "-c", AFTER_A_COMMAND, "predict", run.path, table, *flags]
    lines = subprocess.check_output(words, env=others | variables, text=True).splitlines()
    assert (len(lines), lines[-1]) == (5, "1 PASSIVE")


def test_a_containers_quota_is_a_limit_and_a_setting_for_polars_alone_is_not(monkeypatch):
    for name in ("OMP_NUM_THREADS", "POLARS_MAX_THREADS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("os.process_cpu_count", lambda: 64)
    monkeypatch.setattr("polars.thread_pool_size", lambda: 3)
    assert cores() == 3
    monkeypatch.setenv("POLARS_MAX_THREADS", "3")
    assert cores() == 64


def test_more_threads_than_cores_are_not_started_and_none_is_an_error(run, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "9999")
    assert cores() == os.process_cpu_count()
    with pytest.raises(ordinate.OrdinateError, match="threads"):
        ordinate.load(run.path, threads=0)


def test_the_number_of_threads_changes_no_estimate(run, simulate, monkeypatch):
    estimates = []
    for threads in ("1", "2"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        estimates.append(run.predict(simulate(60, seed=3)))
    assert estimates[0].equals(estimates[1])


def test_jobs_run_side_by_side_and_answer_in_order_without_running_far_ahead():
    together = threading.Barrier(2, timeout=30)
    asked = []

    def jobs():
        for number in range(20):
            asked.append(number)
            yield lambda number=number: (together.wait(), number)[1]

    for number, answer in enumerate(in_threads(jobs(), 2)):
        assert answer == number
        assert len(asked) <= number + 5
