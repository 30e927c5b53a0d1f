"""The flag `unfamiliar`: nearly all rows that are spoiled on purpose get it, and few others."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from logs import FLAGS, START, course

import ordinate
from ordinate.features.passages import word_order
from ordinate.features.store import FeatureStore
from ordinate.features.toolkit import Toolkit
from ordinate.inputs.inputs import Inputs, Schema
from ordinate.model.familiarity import Familiarity
from ordinate.recipe import Recipe

NEARLY_ALL = 0.9
FEW = 0.05
DRAWS = {
    "normal": lambda random, rows: random.normal(50, 10, rows),
    "incomes": lambda random, rows: random.lognormal(10, 0.4, rows),
    "counts": lambda random, rows: 1.0 + random.poisson(3, rows),
    "waits": lambda random, rows: random.gamma(3, 2, rows),
}
ALPHABETS = {"latin": (0x61, 26, " "), "cyrillic": (0x430, 32, " "), "chinese": (0x4E00, 5000, "")}


def inputs(texts=(), numbers=None, categories=None):
    rows = len(texts[0] if texts else numbers if numbers is not None else categories)
    numbers = np.empty((rows, 0)) if numbers is None else numbers
    categories = np.empty((rows, 0), int) if categories is None else categories
    schema = Schema(*(("x",) * n for n in (len(texts), numbers.shape[1], categories.shape[1])))
    return Inputs(schema, list(texts), numbers, categories, np.zeros(rows, int))


def learned(rated):
    """A function from new inputs to their flags."""
    familiarity = Familiarity.of(Recipe(), rated.schema)
    state, _ = familiarity.learn(
        FeatureStore(rated, ["mark"], Toolkit({})), np.arange(len(rated)) % 5
    )
    return lambda new: familiarity.unfamiliar(FeatureStore(new, ["mark"], Toolkit({})), state)[0]


def flagged(rated):
    return rated["flags"].str.contains("unfamiliar").to_numpy()


@pytest.mark.parametrize("columns", [1, 30])
@pytest.mark.parametrize("rows", [30, 150])
def test_one_spoiled_feature_is_noticed_and_few_honest_rows_are(rows, columns):
    shares = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        draws = [list(DRAWS.values())[(seed + column) % len(DRAWS)] for column in range(columns)]
        rated, new = (np.column_stack([draw(random, n) for draw in draws]) for n in (rows, 300))
        unfamiliar = learned(inputs(numbers=rated))
        cells = np.arange(300)[:, None] % columns == np.arange(columns)
        tables = [np.where(cells, value, new) for value in (new, 20 * new, -999, np.nan)]
        shares.append([unfamiliar(inputs(numbers=table)).mean() for table in tables])
    honest, *spoiled = np.mean(shares, axis=0)
    assert honest < FEW
    assert min(spoiled) > NEARLY_ALL


def test_gaps_and_negative_numbers_count_only_where_they_were_rare():
    numbers = np.random.default_rng(0).normal(50, 10, (200, 4))
    numbers[0, 0] = np.nan
    numbers[::4, 1] = np.nan
    numbers[:, 2] = np.arange(200) % 7 - 3
    new = [[np.nan, 50, 0, 50], [50, np.nan, 0, 50], [50, 50, -2, 50], [50, 50, 0, 1e300]]
    flags = learned(inputs(numbers=numbers))(inputs(numbers=np.array(new)))
    assert flags.tolist() == [True, False, False, True]


def test_gaps_scattered_over_a_small_table_make_more_gaps_no_surprise():
    random = np.random.default_rng(0)
    numbers = np.where(random.random((1040, 30)) < 0.015, np.nan, 1.0)
    unfamiliar = learned(inputs(numbers=numbers[:40]))
    assert unfamiliar(inputs(numbers=numbers[40:])).mean() < FEW
    assert unfamiliar(inputs(numbers=np.full((1, 30), np.nan))).all()


def test_a_new_category_counts_only_where_new_ones_were_rare():
    colour_and_name = np.column_stack([np.arange(30) % 3, np.arange(30)])
    unfamiliar = learned(inputs(categories=colour_and_name))
    assert unfamiliar(inputs(categories=np.array([[9, 0], [0, 99]]))).tolist() == [True, False]


def test_a_small_table_of_long_tailed_categories_flags_few_honest_rows():
    shares = []
    for seed in range(10):
        codes = np.random.default_rng(seed).geometric(0.4, (330, 30))
        shares.append(learned(inputs(categories=codes[:30]))(inputs(categories=codes[30:])).mean())
    assert np.mean(shares) < FEW


def test_a_model_of_features_alone_saves_its_checks(tmp_path):
    hours = np.random.default_rng(0).normal(10, 2, 60)
    table = pl.DataFrame({"hours": hours, "room": ["a", "b"] * 30, "mark": (hours > 10) * 1})
    run = ordinate.fit(table, feature=["hours", "room"], targets="mark", out=tmp_path)
    new = pl.DataFrame({"hours": [10, 200, -999, None, 10], "room": list("aaaac")})
    assert flagged(run.predict(new, flags=True)).tolist() == [False, True, True, True, True]


@pytest.fixture(scope="module")
def clicks(tmp_path_factory):
    """A run with a very skewed feature, and 300 new rows."""
    random = np.random.default_rng(0)
    table = pl.DataFrame(
        {"age": random.normal(40, 5, 450), "clicks": random.lognormal(3, 1.5, 450)}
    )
    table = table.with_columns(room=pl.row_index() % 2 == 0, mark=(pl.col("clicks") > 20) * 1)
    out = tmp_path_factory.mktemp("clicks")
    run = ordinate.fit(table[:150], feature=["age", "clicks", "room"], targets="mark", out=out)
    return run, table[150:]


@pytest.mark.parametrize(("factor", "word"), [(10, "larger"), (0.1, "smaller")])
@pytest.mark.parametrize("ratings_only", [False, True])
def test_a_wrong_unit_that_leaves_most_values_ordinary_is_named_for_the_whole_table(
    clicks, caplog, factor, word, ratings_only
):
    run, new = clicks
    run.predict(new.with_columns(pl.col("clicks") * factor), ratings_only=ratings_only)
    assert f'"clicks" is mostly far {word} than in the rated rows. If the unit' in caplog.text


def test_honest_tables_of_any_size_get_no_warning_nor_does_one_shared_value(clicks, caplog):
    run, new = clicks
    for table in (new, *new[:60].iter_slices(6), new.with_columns(clicks=150)):
        run.predict(table)
    assert "rated rows" not in caplog.text


def test_sizes_are_judged_by_their_task(quick_fit, caplog):
    random = np.random.default_rng(0)
    task = np.arange(120) % 3
    table = pl.DataFrame({"task": task, "words": random.normal(20, 3, 120) * 5.0**task})
    run = quick_fit(table.with_columns(mark=pl.row_index() % 4), feature="words", task="task")
    run.predict(table.filter(task=2), flags=False)
    assert "mostly far" not in caplog.text
    run.predict(table.filter(task=0).with_columns(pl.col("words") * 5), flags=False)
    assert "mostly far larger" in caplog.text


def test_a_cause_that_many_rows_share_is_named_with_its_shard(clicks, caplog, tmp_path):
    run, new = clicks
    for place, shard in enumerate(new.iter_slices(50)):
        shard = shard.with_columns(room=pl.lit("hall")) if place == 4 else shard
        shard.write_csv(tmp_path / f"{place}.csv")
    run.predict(tmp_path)
    assert '4.csv: 50 of 50 rows have a new "room". That was rare' in caplog.text


def sixty_days(people, seed):
    table, log = course(people, seed)
    stretched = START + (pl.col("when") - START) * 2
    return table.with_columns(at=START + timedelta(60)), log.with_columns(when=stretched)


@pytest.fixture(scope="module")
def day_60(tmp_path_factory):
    folder = tmp_path_factory.mktemp("day-60")
    (folder / "trees.toml").write_text("members = [{kind = 'trees', most_trees = 5}]")
    table, log = sixty_days(150, seed=0)
    return ordinate.fit(table, events=log, recipe=folder / "trees.toml", out=folder / "r", **FLAGS)


@pytest.mark.parametrize("day", [7, 365])
def test_a_moment_far_from_the_fitted_one_is_flagged(day_60, day):
    table, log = sixty_days(100, seed=1)
    rated = day_60.predict(table.with_columns(at=START + timedelta(day)), events=log, flags=True)
    assert rated["flags"].str.contains("unfamiliar|empty").mean() > NEARLY_ALL


def test_a_later_cohort_at_the_same_age_is_familiar(day_60):
    table, log = sixty_days(400, seed=1)
    table = table.with_columns(pl.col("at") + timedelta(365))
    log = log.with_columns(pl.col("when") + timedelta(365))
    assert flagged(day_60.predict(table, events=log, flags=True)).mean() < FEW


@pytest.mark.parametrize(
    "mark",
    [
        pl.col("mark") * 20,
        pl.col("mark") * None,
        pl.when(pl.col("mark") == pl.col("mark").max().over("who")).then(-999).otherwise("mark"),
        pl.when(pl.col("mark") < pl.col("mark").max().over("who")).then("mark"),
    ],
    ids=["another unit", "all empty", "one code", "one gap"],
)
def test_spoiled_numbers_in_a_log_are_flagged(day_60, mark):
    table, log = sixty_days(100, seed=1)
    rated = day_60.predict(table, events=log.with_columns(mark=mark), flags=True)
    assert flagged(rated).mean() > NEARLY_ALL


def test_the_flag_of_a_history_depends_on_no_other_row(day_60):
    table, log = sixty_days(4, seed=1)
    log = log.with_columns(mark=pl.when(who="p1").then(1e30).otherwise("mark"))
    days = [table.with_columns(at=START + timedelta(day)) for day in (60, 0, 7)]
    rows = pl.concat(days).sample(fraction=1, shuffle=True, seed=0)
    alone = [flagged(day_60.predict(row, events=log, flags=True))[0] for row in rows.iter_slices(1)]
    assert flagged(day_60.predict(rows, events=log, flags=True)).tolist() == alone
    assert 0 < sum(alone) < len(alone)


def writer(alphabet, subject):
    """Writes texts in invented words. Two subjects share their 30 commonest words and no more."""
    first, letters, space = ALPHABETS[alphabet]

    def invent(seed, count):
        codes = np.random.default_rng(seed).integers(letters, size=(count, 5 if space else 2))
        return ["".join(map(chr, first + word)) for word in codes]

    words = invent(0, 30) + invent(subject, 600)
    chances = 1 / np.arange(3, len(words) + 3)
    chances /= chances.sum()
    random = np.random.default_rng(subject)
    return lambda count, length: [
        space.join(random.choice(words, random.integers(length, 3 * length), p=chances))
        for _ in range(count)
    ]


def joined(first, second):
    return [f"{a} {b}" for a, b in zip(first, second, strict=True)]


@pytest.mark.parametrize("alphabet", ALPHABETS)
def test_tricks_are_flagged_in_any_script(alphabet):
    write = writer(alphabet, subject=1)
    unfamiliar = learned(inputs([write(200, 8), write(200, 30)]))
    prompts, answers = write(200, 8), write(200, 30)
    padding = writer(alphabet, subject=2)(200, 25)
    tricks = {
        "the prompt alone": prompts,
        "the prompt in front": joined(prompts, answers),
        "twice": joined(answers, answers),
        "thrice": joined(answers, joined(answers, answers)),
        "padded after": joined(answers, padding),
        "padded inside": joined(joined(answers, padding), write(200, 10)),
    }
    shares = {name: unfamiliar(inputs([prompts, texts])).mean() for name, texts in tricks.items()}
    assert min(shares.values()) > NEARLY_ALL, shares
    assert unfamiliar(inputs([prompts, answers])).mean() < FEW


@pytest.mark.parametrize("blanks", [0, 20])
def test_a_blank_context_is_unfamiliar_unless_rated_rows_had_some(blanks):
    write = writer("latin", subject=1)
    contexts = [""] * blanks + write(50, 2) + write(50 - blanks, 30)
    unfamiliar = learned(inputs([contexts, write(100, 30)]))
    share = unfamiliar(inputs([[""] * 40, write(40, 30)])).mean()
    assert share < 0.2 if blanks else share == 1


def test_quoting_the_prompt_is_familiar_where_rated_answers_did():
    write = writer("latin", subject=1)
    prompts = write(300, 8)
    quoting = inputs([prompts, joined(prompts, write(300, 30))])
    assert learned(quoting.take(np.arange(100)))(quoting.take(np.arange(100, 300))).mean() < FEW


@pytest.mark.parametrize("rows", [40, 150])
def test_all_the_checks_together_flag_few_honest_rows(rows):
    write, random = writer("latin", subject=1), np.random.default_rng(0)
    numbers = np.column_stack([draw(random, 900) for draw in DRAWS.values()])
    table = inputs([write(900, 8), write(900, 15)], numbers, random.integers(4, size=(900, 2)))
    new = table.take(np.arange(600, 900))
    shares = [learned(table.take(random.permutation(600)[:rows]))(new).mean() for _ in range(10)]
    assert 0.005 < np.mean(shares) < FEW


def test_the_flag_of_a_text_depends_on_no_other_row():
    write = writer("latin", subject=1)
    unfamiliar = learned(inputs([write(100, 8), write(100, 30)]))
    answer, padding = write(1, 30)[0], writer("latin", subject=2)(1, 40)[0]
    answers = [f"{answer} {padding}", answer, "", "?!", f"{answer} {padding}"]
    new = inputs([[padding, *write(4, 8)], answers])
    alone = [unfamiliar(new.take(np.array([row])))[0] for row in range(5)]
    assert unfamiliar(new).tolist() == alone
    assert alone[1:] == [False, False, True, True]


def test_what_one_row_alone_said_leaves_no_trace():
    texts = writer("latin", subject=1)(60, 30)
    states = []
    for secret, name in (("жжжжжж", 1000), ("щщщщщщ", 2000)):
        rated = inputs([[secret, *texts]], categories=np.arange(name, name + 61)[:, None])
        familiarity = Familiarity.of(Recipe(), rated.schema)
        states.append(
            familiarity.learn(FeatureStore(rated, ["mark"], Toolkit({})), np.arange(61) % 5)[0]
        )
    for key in states[0].keys() - {"limits"}:
        assert np.array_equal(states[0][key], states[1][key]), key


def test_a_state_of_format_1_keeps_its_limits_and_lacks_the_later_checks():
    folder = Path(__file__).with_name("format_1")
    rows = pl.read_parquet(folder / "rows.parquet").with_columns(age=-999)
    rated = ordinate.load(folder / "heads").predict(rows, flags=True)
    assert flagged(rated).tolist() == flagged(pl.read_csv(folder / "heads.csv")).tolist()


def test_words_are_found_in_any_script():
    texts = ["The cat, the CAT_2.", "", "猫と犬", "नमस्ते दुनिया"]
    words = word_order(texts)
    assert [len(each) for each in words] == [5, 0, 3, 2]
    assert words[0][:2].tolist() == words[0][2:4].tolist()
    assert word_order(["123456789"])[0].tolist() == [0xCBF43926 % 2**20]  # CRC-32's check value


@pytest.mark.parametrize("factor", [0, 0.01])
def test_a_feature_in_too_small_a_unit_is_noticed(factor):
    rated, new = np.random.default_rng(0).uniform(10, 100, (2, 150, 1))
    assert learned(inputs(numbers=rated))(inputs(numbers=factor * new)).mean() > NEARLY_ALL
