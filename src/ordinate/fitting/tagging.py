"""Reading the posts for the code tagger, and training it once for a run."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from ordinate.arrays import Tensors
from ordinate.controls import Controls
from ordinate.errors import OrdinateError
from ordinate.features.posts import Post, read_post
from ordinate.features.toolkit import Toolkit
from ordinate.fitting.finished_units import work_file
from ordinate.io.read import read_table
from ordinate.settings.sections import Reading
from ordinate.settings.training import Tagger
from ordinate.storage.files import seal, write_tensors

_LONGEST_POST = 20_000


def read_posts(settings: Tagger, seed: int) -> list[Post]:
    """A random sample. Every other post keeps its HTML entities, so both forms are learned."""
    pages = read_table(settings.posts, Reading(), ["html"]).texts("html")
    order = np.random.default_rng(seed).permutation(len(pages))
    short = [pages[row] for row in order if len(pages[row]) <= _LONGEST_POST]
    chosen = short[: settings.most_posts]
    posts = [read_post(page, escaped=place % 2 == 1) for place, page in enumerate(chosen)]
    if not any(post.code for post in posts):
        raise OrdinateError(
            f"{settings.posts} has no post with code.\n"
            "Its column `html` must hold posts whose code stands between <pre> and </pre>."
        )
    return posts


def trained_tagger(
    posts: list[Post], settings: Tagger, toolkit: Toolkit, work: Path, controls: Controls
) -> Tensors:
    from ordinate.features.tagger import train_tagger

    encoder = toolkit.encoders[settings.encoder].encoder
    file = work_file(work, settings, posts, encoder.fingerprint, controls.seed)
    if file.exists():
        return load_file(file)
    checkpoint = file.with_suffix(".checkpoint")
    controls = replace(controls, label="Training the code tagger", checkpoint=checkpoint)
    learned = train_tagger(posts, settings, encoder, toolkit.device, controls)
    if not controls.is_late:
        write_tensors(file, learned)
        seal(file)
    return learned
