"""The code tagger beside the pattern: token F1 on posts that the tagger never saw."""

import time

import numpy as np
from networks import SMALL
from sets import parser
from sklearn.metrics import precision_recall_fscore_support

from ordinate.controls import Controls
from ordinate.encoders.fetch import fetch_encoder
from ordinate.features.tagger import TrainedTagger, tokenise, train_tagger
from ordinate.features.toolkit import Toolkit
from ordinate.fitting.tagging import read_posts
from ordinate.settings.training import Tagger

HELD_OUT = 600


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--encoder", default=SMALL)
    given = arguments.parse_args()
    settings = Tagger(posts=str(given.data / "stackexchange/posts.jsonl"), encoder=given.encoder)
    posts = read_posts(settings.changed(most_posts=settings.most_posts + HELD_OUT), seed=0)
    encoder, start = fetch_encoder(given.encoder), time.perf_counter()
    learned = train_tagger(posts[:-HELD_OUT], settings, encoder, "cpu", Controls(0))
    print(f"trained on {len(posts) - HELD_OUT} posts in {time.perf_counter() - start:.0f} s")
    texts = [post.text for post in posts[-HELD_OUT:]]
    tokens = tokenise(encoder, texts)

    def labels(spans):
        return np.concatenate([text.inside(each) for text, each in zip(tokens, spans, strict=True)])

    truth = labels(post.code for post in posts[-HELD_OUT:])
    for name, find in (
        ("pattern", Toolkit({}).find_code),
        ("tagger", TrainedTagger(settings, encoder, "cpu", learned)),
    ):
        precision, recall, f1, _ = precision_recall_fscore_support(
            truth, labels(find(texts)), average="binary"
        )
        print(f"{name:8} F1 {f1:.3f}, precision {precision:.3f}, recall {recall:.3f}")


if __name__ == "__main__":
    main()
