"""Reading the posts for the code tagger, and training it once for a run."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from ordinate.arrays import Tensors
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.errors import OrdinateError
from ordinate.features.posts import Post, read_post
from ordinate.files import seal
from ordinate.job import Job
from ordinate.recipe import Reading, Tagger
from ordinate.store.model_folder import write_tensors
from ordinate.tables.read import read_table
from ordinate.workflow.units import work_file

_LONGEST_POST = 20_000


def read_posts(settings: Tagger, seed: int) -> list[Post]:
    """A random sample. Every other post keeps its HTML entities, so both forms are learned."""
    pages = read_table(settings.posts, Reading(), ["html"]).texts("html")
    order = np.random.default_rng(seed).permutation(len(pages))
    chosen = [pages[row] for row in order if len(pages[row]) <= _LONGEST_POST][
        : settings.most_posts
    ]
    posts = [read_post(page, escaped=place % 2 == 1) for place, page in enumerate(chosen)]
    if not any(post.code for post in posts):
        raise OrdinateError(
            f"{settings.posts} has no post with code.\n"
            "Its column `html` must hold posts whose code stands between <pre> and </pre>."
        )
    return posts


def trained_tagger(
    posts: list[Post], settings: Tagger, running: FrozenEncoder, work: Path, job: Job
) -> Tensors:
    from ordinate.members.tagger import train_tagger

    file = work_file(work, settings, posts, running.encoder.fingerprint, job.seed)
    if file.exists():
        return load_file(file)
    job = replace(job, label="Training the code tagger", checkpoint=file.with_suffix(".checkpoint"))
    learned = train_tagger(posts, settings, running.encoder, running.device, job)
    if not job.is_late:
        write_tensors(file, learned)
        seal(file)
    return learned
