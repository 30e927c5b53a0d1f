"""Whole fits, alone and beside one and two processes that each keep a core busy."""

import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import polars as pl
from sets import SETS, DataSet, parser
from timing import timed

from ordinate import dsb
from ordinate.demo.game import write_game_log


def fits(data, folder):
    answers = SETS["asap-sas"]
    pl.read_csv(data / answers.file).head(1000).write_csv(folder / "answers.csv")
    write_game_log(folder)
    dsb.import_files(folder, folder / "game")
    game = folder / "game" / dsb.TRAIN, "--events", folder / "game" / dsb.LOG
    game += tuple(DataSet("", dsb.OPTIONS).flags())
    return {
        "1,000 short answers, fast": (folder / "answers.csv", *answers.flags(), "--preset=fast"),
        "a simulated game log, trees": game,
        "the same with the network": (*game, "--preset=balanced"),
    }


def beside(processes, words):
    with tempfile.TemporaryDirectory() as out, ExitStack() as stack:
        for _ in range(processes):
            busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(busy.kill)
        return timed("fit", *words, "--out", out)[0]


def main():
    data = parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        for name, words in fits(data, Path(folder)).items():
            alone, one, two = (beside(processes, words) for processes in range(3))
            times = f"{one / alone:.2f} and {two / alone:.2f} times"
            print(f"{name}: {alone:.1f} s alone, then {times}", flush=True)


if __name__ == "__main__":
    main()
