"""A simulated game log in the format of the 2019 Data Science Bowl. No child played it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

DISCLOSURE = (
    "Learning from a simulated game log. It shows how Ordinate works, not how well it will do on\n"
    "your data."
)
_WORLDS = {  # a game, the assessment that it prepares for, and how hard that is
    "MAGMAPEAK": ("Scrub-A-Dub", "Cauldron Filler (Assessment)", -1.0),
    "TREETOPCITY": ("All Star Sorting", "Bird Measurer (Assessment)", 0.8),
    "CRYSTALCAVES": ("Chow Time", "Chest Sorter (Assessment)", 1.5),
}
_START = 1_564_000_000_000


def write_game_log(folder: Path, players: int = 400, seed: int = 0) -> None:
    """train.csv, and a test.csv in which each history ends as an assessment starts."""
    random = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    for name, numbers in (("train", range(players)), ("test", range(players, players * 11 // 10))):
        events = [e for number in numbers for e in _player(f"p{number:07}", name == "test", random)]
        stamp = pl.from_epoch("timestamp", "ms").dt.strftime("%Y-%m-%dT%H:%M:%S%.3fZ")
        pl.DataFrame(events).with_columns(timestamp=stamp).write_csv(folder / f"{name}.csv")


def _player(player: str, cut_short: bool, random: np.random.Generator) -> Iterator[dict[str, Any]]:
    """Success follows the player's ability, and their practice in that world."""
    ability = random.normal(0, 1.5)
    practice = dict.fromkeys(_WORLDS, 0)
    time = _START + int(random.integers(5 * 10**9))
    sessions = int(random.integers(2, 20))
    for session in range(sessions):
        world = str(random.choice(list(_WORLDS)))
        game, assessment, difficulty = _WORLDS[world]
        last = session == sessions - 1
        skill = ability + 0.5 * practice[world]
        steps: list[tuple[int, bool | None]] = [(2000, None)]
        if last or random.random() < 0.25:
            title, kind = assessment, "Assessment"
            while not (last and cut_short):
                solved = bool(random.random() < expit(skill - difficulty))
                steps += [(4070, None), (4110 if "Bird" in title else 4100, solved)]
                if solved or random.random() < 0.3:
                    break
        else:
            title = game
            kind = "Game"
            practice[world] += 1
            for right in random.random(random.integers(2, 12)) < expit(skill):
                steps += [(4030, None), (4020, bool(right))]
        start = time = time + int(random.exponential(2e7))
        for count, (code, correct) in enumerate(steps, start=1):
            yield {
                "event_id": f"{code:08x}",
                "game_session": f"{player}s{session:02}",
                "timestamp": time,
                "event_data": "{}" if correct is None else f'{{"correct":{str(correct).lower()}}}',
                "installation_id": player,
                "event_count": count,
                "event_code": code,
                "game_time": time - start,
                "title": title,
                "type": kind,
                "world": world,
            }
            time += int(random.integers(500, 9000))
