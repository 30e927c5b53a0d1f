"""Which rows share a fold, and what each fold may learn from."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from logs import FLAGS, START, course, ordered
from texts import prose

from ordinate import OrdinateError
from ordinate.dataset.dataset import load_dataset
from ordinate.folds.dealing import deal_folds
from ordinate.settings.requests import Request


def split(columns, log=None, **options):
    table = pl.DataFrame(columns).with_columns(grade=pl.row_index() % 3)
    texts = [name for name in table.columns if name in ("rubric", "passage", "prompt", "answer")]
    settings = (FLAGS if log is not None else {"targets": "grade"}) | {"text": texts} | options
    return load_dataset(table, log, Request.of(**settings)).split


def is_honest(found, original):
    """No fold's models learn from a row with the `original` of one that they are scored on."""
    return not any(
        np.isin(original[learned], original[found.fold == fold]).any()
        for fold, learned in enumerate(found.training)
    )


@pytest.mark.parametrize("words", [7, 15, 300])
@pytest.mark.parametrize(
    "edit",
    [
        lambda text: f"{text.upper()}.",
        lambda text: text.replace(text.split()[3], "other", 1),
        lambda text: f"{text} {text}",
        lambda text: f"Well, {text}",
    ],
)
def test_a_near_copy_is_in_its_originals_group(words, edit):
    texts = prose(150, words)
    group = split({"answer": texts + list(map(edit, texts))}).group
    assert len(set(group)) == 150
    assert (group[:150] == group[150:]).all()


@pytest.mark.parametrize(
    "edit",
    [
        lambda words: words[:20],
        lambda words: words + prose(1, 100, int(words[0][1:]) + 1)[0].split(),
        lambda words: [word + "x" * (place % 4 == 0) for place, word in enumerate(words)],
    ],
)
def test_a_draft_a_longer_version_and_a_copy_with_typos_are_copies(edit):
    texts = prose(100, 60)
    group = split({"answer": texts + [" ".join(edit(text.split())) for text in texts]}).group
    assert (group[:100] == group[100:]).all()
    assert len(set(group)) > 95


def test_a_sentence_that_many_give_is_no_copy():
    texts = [f"The capital of France is {city}" for city in ("Paris", "Lyon", "Nice")] * 15
    assert len(set(split({"answer": texts + prose(105, 9)}).group)) == 150


def test_a_few_words_under_another_prompt_are_a_copy():
    prompts = np.array(prose(12, 9, 1))[np.random.default_rng(0).integers(12, size=200)]
    assert is_honest(split({"prompt": prompts, "answer": prose(100, 4) * 2}), np.arange(200) % 100)


def test_near_copies_in_a_script_with_no_spaces():
    letters = np.random.default_rng(0).integers(0x4E00, 0x5A00, (40, 20))
    texts = ["".join(map(chr, row)) for row in letters]
    assert len(set(split({"answer": texts + [f"好{text[1:]}" for text in texts]}).group)) == 40


def test_many_near_copies_of_a_few_texts_are_no_template():
    texts = [f"{text} v{copy}" for copy in range(50) for text in prose(8, 30)]
    assert len(set(split({"answer": texts}).group)) == 8


@pytest.mark.parametrize("prompts", [1, 3])
def test_a_prompt_pasted_before_each_answer_joins_only_the_copies(prompts):
    asked, answers = prose(prompts, 200, seed=1), prose(150, 12)
    texts = [f"{asked[row % prompts]} {answer}" for row, answer in enumerate(answers)]
    assert len(set(split({"answer": texts + [f"{text} too" for text in texts]}).group)) == 150


def test_copies_of_a_short_text_are_a_group_unless_it_is_commonplace():
    texts = ["yes"] * 40 + [*"abcde"] * 4
    assert len(set(split({"answer": texts}).group)) == 45


def test_a_short_answer_does_not_join_the_prompts_that_got_it():
    prompts = np.repeat(prose(20, 10), 4)
    found = split({"prompt": prompts, "answer": ["yes", *prose(3, 2)] * 20})
    assert (len(set(found.group)), found.holds_for) == (20, "new prompts")


def test_a_pair_of_texts_is_a_copy_of_the_same_pair_swapped():
    first, second = prose(30, 10), prose(30, 10, seed=1)
    assert len(set(split({"prompt": first + second, "answer": second + first}).group)) == 30


@pytest.mark.parametrize(
    ("prompts", "options", "holds_for"),
    [
        (14, {}, "new prompts"),
        (4, {}, "known prompts"),
        (14, {"group": "none"}, "known prompts"),
        (14, {"group": "pupil"}, "known prompts"),
        (14, {"task": "number"}, "known prompts"),
        (6, {"group": "number"}, "new prompts"),
    ],
)
def test_the_folds_hold_every_prompt_out_or_none(prompts, options, holds_for):
    number = np.repeat(np.arange(prompts), [60, 45, *[12] * (prompts - 2)])
    columns = {
        "rubric": prose(1, 50, seed=2) * len(number),
        "prompt": np.array(prose(prompts, 6, seed=1))[number],
        "answer": prose(len(number), 10),
        "number": number,
        "pupil": np.arange(len(number)) % 12,
    }
    found = split(columns, **options)
    folds = {len(set(found.fold[number == each])) for each in range(prompts)}
    assert (found.holds_for, folds) == (holds_for, {1 if holds_for == "new prompts" else 5})


def test_a_passage_holds_its_questions_together():
    passages, prompts = np.repeat(prose(12, 40, 1), 9), np.repeat(prose(36, 8, 2), 3)
    found = split({"passage": passages, "prompt": prompts, "answer": prose(108, 9)})
    assert len(set(found.group)) == 12


def test_a_lone_answer_to_a_prompt_is_not_scored_among_known_prompts():
    prompts = [*prose(1, 10, 1) * 80, *prose(20, 10, 2)]
    found = split({"prompt": prompts, "answer": prose(100, 9)})
    assert (found.holds_for, found.scored.tolist()) == ("known prompts", [True] * 80 + [False] * 20)


def test_copies_that_chain_all_pupils_are_kept_out_of_each_others_training():
    original = np.tile(np.arange(150), 2)
    pupil = np.append(np.arange(150), np.roll(np.arange(150), 1)) // 3
    found = split({"answer": prose(150, 12) * 2, "pupil": pupil}, group="pupil")
    assert is_honest(found, original)
    assert is_honest(found, pupil)
    assert np.bincount(found.fold).min() > 40


def test_the_users_folds_stay_and_leak_no_copy_or_prompt():
    part = np.random.default_rng(0).integers(3, size=120)
    prompt = np.append(np.arange(100), np.arange(20))
    found = split(
        {"prompt": np.array(prose(100, 9, 1))[prompt], "answer": prose(60, 12) * 2, "part": part},
        fold="part",
    )
    assert (found.fold == part).all()
    assert is_honest(found, np.arange(120) % 60)
    assert is_honest(found, prompt)


def test_a_copy_in_every_fold_is_refused():
    with pytest.raises(OrdinateError, match="in every fold"):
        split({"answer": prose(40, 12) * 3, "part": np.arange(120) // 40}, fold="part")


def test_repeated_rows_of_features_are_a_group_and_equal_codes_are_not():
    random = np.random.default_rng(0)
    varied = pl.DataFrame(np.tile(random.normal(size=(40, 3)), (3, 1)), list("abc"))
    for features in ("ab", "abcd"):
        assert len(set(split(varied.with_row_index("d"), feature=list(features)).group)) == 40
    coded = pl.DataFrame(random.integers(4, size=(120, 2)), list("ab"))
    assert len(set(split(coded, feature=list("ab")).group)) == 120


@pytest.mark.parametrize(
    "change",
    [
        pl.col("when"),
        pl.col("when") - timedelta(hours=100),
        pl.col("when") + pl.duration(seconds=pl.row_index() % 3),
        pl.col("when") + pl.duration(minutes=pl.row_index() % 30),
        pl.col("mark") + 1,
    ],
)
def test_a_cloned_history_is_in_its_originals_group(change):
    table, log = course(40)
    table, other = table.with_columns(pl.col("at") + timedelta(30)), pl.col("who") + "x"
    log = log.with_columns(pl.col("mark").fill_null(pl.row_index())).sort("when")
    clones = log.filter(~pl.col("who").is_first_distinct()).with_columns(other, change)
    group = split(pl.concat([table, table.with_columns(other)]), pl.concat([log, clones])).group
    assert (len(set(group)), (group[:40] == group[40:]).all()) == (40, True)


def test_a_shared_timetable_joins_nobody():
    table, log = course(60)
    hours = pl.DataFrame({"when": [START + timedelta(hours=3 * n) for n in range(150)]})
    lessons = table.select("who").join(hours, how="cross").with_columns(what=pl.lit("lesson"))
    assert len(set(split(table, pl.concat([log, lessons], how="diagonal")).group)) == 60
    assert len(set(split(*ordered(100), event="what").group)) == 100


def test_an_exercise_that_every_entity_is_set_is_a_prompt():
    table, log = course(30)
    table = table.join(pl.DataFrame({"answer": prose(12, 20)}), how="cross")
    found = split(table, log)
    assert (len(set(found.group)), found.holds_for) == (30, "known prompts")


@given(st.lists(st.integers(1, 9), min_size=5, max_size=40), st.integers(0, 9))
def test_folds_keep_groups_whole_and_are_balanced(sizes, seed):
    group = np.repeat(np.arange(len(sizes)), sizes)
    fold = deal_folds(group, pl.Series(group).cast(pl.String), 0 * group, 5, seed)
    assert len(set(zip(group, fold, strict=True))) == len(sizes)
    counts = np.bincount(fold, minlength=5)
    assert counts.min() > 0
    assert np.ptp(counts) <= max(sizes) * (2 * (len(sizes) / 5) ** 0.5 - 1)


@pytest.mark.parametrize("options", [{}, {"group": "pupil"}, {"text": ["question", "answer"]}])
def test_added_rows_leave_the_others_in_their_folds(options):
    random = np.random.default_rng(0)
    question = random.choice(prose(150, 12, seed=1), 600)
    pupil = random.integers(200, size=600)
    table = pl.DataFrame({"question": question, "answer": prose(600, 9), "pupil": pupil})

    def folds(rows):
        return split(table[rows].to_dict(), **options).fold[np.argsort(rows)][:500]

    before = folds(np.arange(500))
    assert (folds(np.arange(600)) == before).all()
    assert (folds(random.permutation(600)) == before).mean() > 0.6


def test_fewer_groups_than_folds_is_an_error():
    with pytest.raises(OrdinateError, match="3 groups of rows, too few for 5 folds"):
        split({"answer": prose(12, 9), "pupil": [1, 2, 3] * 4}, group="pupil")
