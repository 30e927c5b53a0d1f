"""What each published part gains on a small part of QUEST, paired over three seeds."""

import numpy as np
from networks import SMALL, Split
from sets import parser

from ordinate.members.network.kind import Network

CROPS = ("start", "end", "middle", "ends")
PARTS = {
    "rank targets": {"rank_targets": True},
    "masking 20% of tokens": {"mask_share": 0.2},
    "weight averaging, last half": {"average_last": 0.5},
    **{f"crop: {crop}": {"crop": crop} for crop in CROPS[:-1]},
}


def network(crop="ends", average_last=0, **settings):
    towers = [{"tokens": 128, "whole": [1], "crop": crop}]
    training = {"epochs": 3, "tuned_layers": 2, "rate": 3e-4, "average_last": average_last}
    return Network(kind="network", encoder=SMALL, towers=towers, training=training, **settings)


def main():
    split = Split(parser(__doc__).parse_args().data, "quest", 1000, 1000)
    base, gains = [], {name: [] for name in (*PARTS, "averaging the four crops")}
    for seed in range(3):
        state, _ = split.fit(network(), seed)
        base.append(split.score(split.predict(network(), state)))
        averaged = split.predict(network(average_crops=CROPS), state)
        gains["averaging the four crops"].append(split.score(averaged) - base[-1])
        for name, changes in PARTS.items():
            state, _ = split.fit(network(**changes), seed)
            gains[name].append(split.score(split.predict(network(**changes), state)) - base[-1])
    print(f"{'base, with both ends kept':30} {np.mean(base):.4f}   {np.round(base, 4)}")
    for name, each in gains.items():
        print(f"{name:30} {np.mean(each):+.4f}  {np.round(each, 4)}")


if __name__ == "__main__":
    main()
