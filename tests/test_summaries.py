"""Alignments, peaks and entailment: their values, the one pass that makes them, and their heads."""

from collections import Counter
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from tiny import WORDS

import ordinate
from ordinate.encoders import alignment, one_pass, summaries
from ordinate.encoders.alignment import FIGURES, Contexts, Words
from ordinate.encoders.fetch import fetch_encoder
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.onnx_backend import OnnxBackend
from ordinate.encoders.summaries import Query
from ordinate.encoders.vector_cache import VectorCache

MEAN, WEIGHTED, NOVEL, BREAKS, WORST_BREAK = range(5, 10)
BACK = (FIGURES - 1) // 2


def words(*tokens, letters=None):
    """In one band, where a token is like itself and unlike any other."""
    vectors = np.eye(9, dtype=np.float32)[None, list(tokens)]
    return Words.of(vectors, np.array(letters or [1] * len(tokens)))


def figures(text, *contexts):
    return Contexts(contexts).alignment(text).reshape(len(contexts), FIGURES)


@pytest.fixture
def encoded(monkeypatch):
    """Counts how often each sequence of tokens is encoded."""
    counts = Counter()
    usual = OnnxBackend.run

    def run(backend, sequences):
        counts.update(sequence.key() for sequence in sequences)
        return usual(backend, sequences)

    monkeypatch.setattr(OnnxBackend, "run", run)
    monkeypatch.setattr(FrozenEncoder, "seconds_per_token", 1e-4)
    return counts


@pytest.fixture
def running(encoder):
    return FrozenEncoder(fetch_encoder(str(encoder)), "cpu")


@pytest.fixture
def queries(running):
    """One rubric, twelve questions of up to three windows, and five answers to each."""
    random = np.random.default_rng(0)
    sizes = [10, *random.integers(20, 180, 12), *random.integers(5, 90, 60)]
    texts = running.texts([" ".join(random.choice(WORDS, size)) for size in sizes], 512)[0]
    aligned = [
        Query("alignment", t, (texts[0], texts[1 + n % 12])) for n, t in enumerate(texts[13:])
    ]
    return [*(Query("means", t) for t in texts), *aligned, *(Query("peaks", t) for t in texts[13:])]


def test_figures_tell_what_is_covered_from_what_is_supported():
    (found,) = figures(words(1, 2), words(1, 2, 3, 4, letters=[3, 1, 1, 1]))
    assert found[[MEAN, BACK + MEAN, BACK + WEIGHTED]] == pytest.approx([1, 0.5, 10 / 12])


def test_figures_tell_a_copy_from_a_shuffle():
    source = words(1, 2, 3, 4)
    order = [BREAKS, WORST_BREAK]
    assert figures(source, source)[0, order].tolist() == [0, 0]
    assert figures(words(1, 2, 4, 3), source)[0, order].tolist() == [0.5, 1]
    assert figures(words(4, 3, 2, 1), source)[0, order].tolist() == [0.75, 1]


def test_rounding_moves_no_figure_though_a_word_has_two_equal_matches():
    random = np.random.default_rng(0)

    def rounded(*tokens):
        exact = words(*tokens).vectors
        return Words.of(exact + random.normal(0, 1e-4, exact.shape), np.ones(len(tokens)))

    found = [figures(rounded(1, 2), rounded(2, 1, 2, 1)) for _ in range(10)]
    assert np.ptp(found, axis=0).max() < 0.01


def test_texts_of_one_token_have_figures():
    assert np.isfinite([figures(words(1), words(2)), figures(words(1, 2), words(2))]).all()


def test_repeating_the_question_covers_none_of_the_reference():
    question, reference = words(1, 2), words(1, 2, 3, 4)
    echo, answer = (figures(each, question, reference)[1] for each in (question, words(3, 4)))
    assert echo[BACK + MEAN] == answer[BACK + MEAN]
    assert [echo[BACK + NOVEL], answer[BACK + NOVEL]] == pytest.approx([0, 1], abs=0.01)


def test_an_empty_text_has_no_figures_and_leaves_the_others_theirs():
    assert np.isnan(figures(words(), words(1))).all()
    missing, found = figures(words(1, 2), words(), words(2, 3))
    assert np.isnan(missing).all()
    assert np.array_equal(found, figures(words(1, 2), words(2, 3))[0])


def test_a_long_text_is_matched_in_parts_to_the_same_figures(monkeypatch):
    random = np.random.default_rng(0)
    texts = [Words.of(random.normal(size=(4, n, 8)).astype("f"), np.ones(n)) for n in (23, 9, 31)]
    whole = Contexts(texts[1:]).alignment(texts[0])
    monkeypatch.setattr(alignment, "_TOKENS_AT_ONCE", 5)
    assert Contexts(texts[1:]).alignment(texts[0]) == pytest.approx(whole, abs=1e-5)


def test_the_peaks_directions_never_change():
    assert np.sign(summaries._directions(4)[[0, 3], -6:]).tolist() == [
        [-1, 1, 1, -1, 1, -1],
        [-1, -1, 1, 1, -1, -1],
    ]


def test_little_memory_changes_no_summary_and_encodes_nothing_twice(
    running, queries, encoded, monkeypatch
):
    roomy = dict(running.answers(queries))
    encoded.clear()
    monkeypatch.setattr(one_pass, "HELD_BYTES", 200 * 4 * 4 * 32)
    passing = one_pass.OnePass(running.encoder, running.backend, queries)
    tight, held = {}, []
    for place, summary in passing.answers():
        tight[place] = summary
        held.append(sum(len(each.weights) for each in passing._held.values()))
    assert 0 < max(held) <= 200
    assert set(encoded.values()) == {1}
    assert sorted(tight) == list(range(len(queries)))
    for place, summary in tight.items():
        assert summary == pytest.approx(roomy[place], abs=0.05)


def test_a_cluster_is_given_each_text_with_its_alignment(queries):
    keys = [queries[place].text.key for place in one_pass.in_order(queries)]
    for query in (each for each in queries if each.contexts):
        assert np.ptp([turn for turn, key in enumerate(keys) if key == query.text.key]) <= 4


def test_the_cache_spares_the_encoder_and_tells_contexts_apart(running, queries, encoded, tmp_path):
    with closing(VectorCache(tmp_path)) as cache:
        first = dict(running.summaries(queries, "", cache))
    encoded.clear()
    with closing(VectorCache(tmp_path)) as cache:
        again = dict(running.summaries(queries, "", cache))
        assert not encoded
        assert all(np.array_equal(first[place], again[place]) for place in first)
        turned = queries[73]._replace(contexts=queries[73].contexts[::-1])
        assert not np.array_equal(dict(running.summaries([turned], "", cache))[0], first[73])


@pytest.fixture(scope="module")
def against_references():
    """An answer's mark is the number of its reference's words that it has."""
    random = np.random.default_rng(0)
    rows = []
    for _ in range(50):
        order = random.permutation(WORDS[:22])
        for mark in range(5):
            answer = [*order[:mark], *random.choice(order[4:], 4 - mark, replace=False)]
            rows.append((" ".join(order[:4]), " ".join(random.permutation(answer)), mark))
    return pl.DataFrame(rows, ["reference", "answer", "quality"], orient="row")


def test_alignment_rates_answers_to_new_references_from_the_one_pass(
    fit, against_references, encoded
):
    table = against_references.unique("answer", maintain_order=True)
    run = fit(table, text=["reference", "answer"], group="reference")
    assert set(encoded.values()) == {1}
    scores = {member["name"]: member["raw"] for member in run.metrics["members"]}
    assert max(score for name, score in scores.items() if "alignment" in name) > 0.9
    encoded.clear()
    together = ordinate.load(run.path).predict(table)
    assert set(encoded.values()) == {1}
    alone = run.predict(table[7:8])
    assert alone["quality_raw"][0] == pytest.approx(together["quality_raw"][7], abs=0.02)


def test_heads_on_each_summary_take_empty_and_constant_texts(fit, simulate, encoder, tmp_path):
    members = (
        f"{{kind = '{kind}', encoder = '{encoder}', reads = '{reads}'}}"
        for kind in ("linear", "kernel")
        for reads in ("peaks", "alignment", "entailment")
    )
    (tmp_path / "r.toml").write_text(f"members = [{', '.join(members)}]")
    table = simulate(60).with_columns(
        rubric=pl.lit("good"), question=pl.when(pl.row_index() > 20).then("question")
    )
    run = fit(
        table, text=["rubric", "question", "answer"], recipe=tmp_path / "r.toml", encoder=None
    )
    assert len(run.metrics["members"]) == 6
    assert run.metrics["score"] > 0.7
    assert run.predict(table)["quality_raw"].is_finite().all()


@pytest.mark.parametrize(
    ("text", "label"), [(["answer"], "means and peaks"), (["question", "answer"], "and alignment")]
)
def test_a_head_joins_the_summaries_that_the_texts_allow(
    fit, simulate, encoder, tmp_path, text, label
):
    member = f"kind = 'kernel', encoder = '{encoder}', reads = ['alignment', 'peaks', 'means']"
    (tmp_path / "r.toml").write_text(f"members = [{{{member}}}]")
    run = fit(simulate(60), text=text, recipe=tmp_path / "r.toml", encoder=None)
    assert run.metrics["members"][0]["name"].endswith(label)
    assert run.metrics["score"] > 0.6


def test_a_summary_needs_an_encoder(fit, simulate, tmp_path):
    (tmp_path / "r.toml").write_text("members = [{kind = 'linear', reads = 'peaks'}]")
    with pytest.raises(ordinate.OrdinateError, match="needs an encoder"):
        fit(simulate(30), recipe=tmp_path / "r.toml")
