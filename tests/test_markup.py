"""[MATH] and [CODE]: the patterns, the posts and the tagger."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from tiny import WORDS

import ordinate
from ordinate.encoders.backbone import add_markers, load_backbone
from ordinate.encoders.fetch import fetch_encoder
from ordinate.encoders.tokens import CODE, MATH
from ordinate.features.markup import code_by_pattern, code_by_tags, mark_code, mark_math
from ordinate.features.posts import read_post


@pytest.mark.parametrize(
    "formula",
    [
        "$x$",
        "$2x + y$",
        "$5$",
        "$$a\n+ b$$",
        "$a +\nb$",
        r"\[ x \]",
        r"\(x\)",
        "\\begin{align}\na\n\\end{align}",
    ],
)
def test_a_formula_becomes_one_marker(formula):
    assert mark_math(f"so {formula}, then") == f"so {MATH}, then"


@pytest.mark.parametrize(
    "text", ["$5 and $10", "$5-$10", "from $5 to about 10$", "echo $a/$b", "US$ 5, $ 6"]
)
def test_prices_and_variables_are_no_formulas(text):
    assert mark_math(text) == text


def test_the_pattern_marks_a_block_and_leaves_prose():
    text = "Try this:\n\nfor (i = 0; i < 9; i++) {\n    go(i);\n}\n\nIt works (mostly)."
    assert mark_code(text, code_by_pattern(text)) == f"Try this:\n\n{CODE}\n\nIt works (mostly)."


def test_indented_prose_is_not_code():
    assert (
        code_by_pattern(
            "\tSchool should start later, since pupils (and staff) need more sleep.\n" * 3
        )
        == []
    )


def test_tags_keep_long_sure_runs_and_merge_neighbours():
    chances = np.repeat([0.9, 0.1, 0.9, 0.5, 0.9, 0.1, 0.7], [9, 20, 10, 2, 10, 20, 30])
    offsets = np.arange(len(chances))[:, None] + [0, 1]
    assert code_by_tags(chances, offsets, threshold=0.8, shortest=10) == [(29, 51)]


@pytest.mark.parametrize(("escaped", "code"), [(False, "a < b"), (True, "a &lt; b")])
def test_a_post_knows_where_its_code_is(escaped, code):
    post = read_post(
        "<p>Use <code>x</code>:</p><pre><code>a &lt; b</code></pre><p>Done</p>", escaped
    )
    assert post.text == f"Use x:{code}Done"
    assert [post.text[start:stop] for start, stop in post.code] == [code]


def test_markers_are_tokens_that_start_from_their_words(encoder):
    folder = fetch_encoder(str(encoder))
    backbone = load_backbone(folder)
    add_markers(backbone, folder)
    ids = folder.marked_tokenizer.encode(f"{CODE} {MATH} code math", add_special_tokens=False).ids
    vectors = backbone.get_input_embeddings()(torch.tensor(ids))
    assert len(set(ids)) == 4
    assert torch.equal(vectors[:2], vectors[2:])


def test_a_tagger_is_trained_from_posts_and_stored_in_the_model(fit, simulate, tmp_path):
    random = np.random.default_rng(0)

    def words(some):
        return " ".join(random.choice(some, 14))

    # The pattern cannot find this "code": it is told from prose only by its words.
    prose, code = WORDS[2:12], ["return", "int", "print", "x", "y"]
    posts = [
        f"<p>{words(prose)} </p><pre>{words(code)}</pre><p> {words(prose)}</p>" for _ in range(150)
    ]
    pl.DataFrame({"html": posts}).write_ndjson(tmp_path / "posts.jsonl")
    (tmp_path / "recipe.toml").write_text(
        "tagger = { posts = '', training = { epochs = 8, rate = 3e-3, head_rate = 2e-2 } }\n"
        "members = "
        "[{ kind = 'network', encoder = 'swapped', code = true, training = { epochs = 1 } }]"
    )
    run = fit(
        simulate(30), recipe=tmp_path / "recipe.toml", code_posts=tmp_path / "posts.jsonl", folds=2
    )
    (tmp_path / "posts.jsonl").unlink()
    model, block = ordinate.load(run.path), words(code)
    table = pl.DataFrame({"answer": [f"{words(prose)} {block} {words(prose)}"]})
    runtime = model._runtime
    (spans,) = runtime.toolkit.find_code([table.item()])
    assert mark_code(table.item(), spans) == table.item().replace(block, CODE)
    tagged = model.predict(table)
    runtime.toolkit = replace(runtime.toolkit, tagger=None)
    assert not model.predict(table).equals(tagged)
