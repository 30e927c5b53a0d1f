"""Whole fits, alone and beside one process that keeps a core busy."""

import subprocess
import sys
import tempfile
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


def main():
    data = parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        for place, (name, words) in enumerate(fits(data, Path(folder)).items()):
            alone = timed("fit", *words, "--out", Path(folder, f"alone-{place}"))[0]
            with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
                try:
                    beside = timed("fit", *words, "--out", Path(folder, f"beside-{place}"))[0]
                finally:
                    busy.kill()
            print(
                f"{name}: {alone:.1f} s and {beside:.1f} s, {beside / alone:.2f} times", flush=True
            )


if __name__ == "__main__":
    main()
