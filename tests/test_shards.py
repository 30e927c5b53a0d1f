"""Compressed files, JSON arrays, standard input and several tables are read like one clean CSV."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from compression import zstd

import polars as pl
import pytest
from logs import course

import ordinate
from ordinate import OrdinateError, limits
from ordinate.io.read import read_table
from ordinate.io.write import write_table
from ordinate.model import new_rows
from ordinate.settings.sections import Reading

ROWS = [
    {"id": "007", "text": 'Café, "au lait"\nplease', "score": 3.5},
    {"id": "8", "text": "NA", "score": 4},
]
FRAME = pl.DataFrame(ROWS)
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
PACKERS = {".gz": gzip, ".zst": zstd, ".bz2": bz2, ".xz": lzma}


def rows_in(source):
    table = read_table(source, Reading(), ["text", "score"])
    cells = table.keys("id"), table.texts("text"), table.numbers("score")
    return [dict(zip(ROWS[0], row, strict=True)) for row in zip(*cells, strict=True)]


@pytest.mark.parametrize("packed", PACKERS)
@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".json"])
def test_a_compressed_file_holds_the_bytes_of_a_plain_one(tmp_path, suffix, packed):
    plain, file = tmp_path / f"a{suffix}", tmp_path / f"a{suffix}{packed}".upper()
    for each in (plain, file):
        write_table([FRAME[:1], FRAME.clear(), FRAME[1:]], each)
    assert PACKERS[packed].decompress(file.read_bytes()) == plain.read_bytes()
    assert rows_in(file) == ROWS


@pytest.mark.parametrize("packed", PACKERS)
def test_a_damaged_compressed_file_is_named(tmp_path, packed):
    whole = PACKERS[packed].compress(LINES.encode())
    for content in (whole[:-9], LINES.encode()):
        (tmp_path / f"a.jsonl{packed}").write_bytes(content)
        with pytest.raises(OrdinateError, match=f"a.jsonl{packed} cannot be read"):
            rows_in(tmp_path / f"a.jsonl{packed}")


def test_a_file_that_swells_is_refused_before_it_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000)
    swelling = b"a" * 3_000_000
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(swelling))
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", swelling)
    for name in ("a.csv.gz", "a.xlsx"):
        with pytest.raises(OrdinateError, match="swells past the limit"):
            rows_in(tmp_path / name)


def test_line_breaks_inside_quotes_are_not_counted_as_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "RATED_ROWS", 5)
    file = tmp_path / "a.csv.gz"
    write_table([FRAME.with_columns(text=pl.lit("line\n" * 99 + "end"))], file)
    assert len(rows_in(file)) == 2
    file.write_bytes(gzip.compress(b"id,text,score\n" + b"too,many,cells,here\n" * 99))
    with pytest.raises(OrdinateError, match="100 is over the limit of 5"):
        rows_in(file)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(ROWS)),
        ("a.json", "\ufeff\n" + json.dumps(ROWS, indent=2)),
        ("a.json", LINES),
        ("a.jsonl", json.dumps(ROWS)),
        ("a.json", json.dumps({"statements": ROWS, "more": ""})),
        ("a.json", json.dumps({"version": 2, "data": ROWS}, indent=1)),
    ],
)
def test_json_may_be_an_array_or_lines_under_either_extension(tmp_path, name, content):
    (tmp_path / name).write_text(content, "utf-8")
    assert rows_in(tmp_path / name) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('["a", "b"]', 'row 1: "a" is not an object'),
        ('[{"text": 1},\n{]', "line 2"),
        ("[]", "no rows"),
    ],
)
def test_other_json_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(OrdinateError, match=message):
        rows_in(tmp_path / "a.json")


def test_last_columns_that_no_row_reaches_are_skipped_unless_they_are_needed(tmp_path):
    header, rest = FRAME.write_csv().split("\n", 1)
    (tmp_path / "a.csv").write_text(f"{header},Approve,Reject\n{rest}", "utf-8")
    assert rows_in(tmp_path / "a.csv") == ROWS
    (tmp_path / "a.csv").write_text(f"worker,{header}\n{rest}", "utf-8")
    with pytest.raises(OrdinateError, match="row 2 has 3 cells"):
        rows_in(tmp_path / "a.csv")


def test_several_tables_are_one_and_a_mistake_names_its_own_file(tmp_path):
    FRAME[:1].write_parquet(tmp_path / "2.parquet")
    FRAME[1:].rename(str.upper).write_csv(tmp_path / "10.csv")
    (tmp_path / "11.jsonl").touch()
    files = [tmp_path / "2.parquet", tmp_path / "10.csv"]
    for source in (tmp_path, f"{tmp_path}/[12]*", files, [FRAME[:1], files[1]]):
        assert rows_in(source) == ROWS
    with pytest.raises(OrdinateError, match="given twice"):
        rows_in([tmp_path, files[0]])
    files[1].write_text("id,text,score\n8,a,4\n9,b,many")
    with pytest.raises(OrdinateError, match=r'10\.csv, row 3, column "score"'):
        rows_in(tmp_path)
    files[1].write_text("id,essay,score\n8,a,4")
    with pytest.raises(OrdinateError, match=r'10\.csv has no column "text"'):
        rows_in(tmp_path)


def test_a_fit_of_several_files_is_that_of_their_rows(simulate, quick_fit, command, tmp_path):
    table = simulate(40)
    write_table([table[:25]], tmp_path / "a.csv.gz")
    table[25:].write_json(tmp_path / "b.json")
    whole = quick_fit(table, text="answer", targets="quality")
    words = "--recipe", whole.path / "recipe.toml", "--out", tmp_path / "run"
    assert command("fit", tmp_path / "a.csv.gz", tmp_path / "b.json", *words)[0] == 0
    assert ordinate.Run(tmp_path / "run").oof.equals(whole.oof)
    assert len(read_table(tmp_path, Reading())) == 40  # the run inside it is no table


def test_a_log_may_be_a_folder(event_run, tmp_path):
    table, log = course(20)
    log[::2].write_parquet(tmp_path / "a.parquet")
    write_table([log[1::2]], tmp_path / "b.jsonl.zst")
    assert event_run.predict(table, events=tmp_path).equals(event_run.predict(table, events=log))


@pytest.mark.parametrize("kind", ["write_csv", "write_ndjson"])
def test_standard_input_is_answered_in_its_own_format(run, simulate, command, monkeypatch, kind):
    table = simulate(5)
    given = io.BytesIO(getattr(table, kind)().encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(given))
    assert command("predict", run.path, "-")[:2] == (0, getattr(run.predict(table), kind)())


@pytest.fixture
def documents(simulate, monkeypatch):
    """As corpus tools write them, with keys that only some late rows have."""
    monkeypatch.setattr(new_rows, "_BATCH_ROWS", 7)
    rows = simulate(30, seed=4).select("id", "question", "answer").to_dicts()
    for place, row in enumerate(rows):
        row["metadata"] = {"share": place / 4, "tags": ["a"] * (place % 3)}
    rows[20]["media"] = []
    rows[21]["metadata"]["url"] = "https://example.org"
    return rows


def test_a_corpus_is_filtered_into_shards_of_the_same_objects(run, documents, command, tmp_path):
    folder, out = tmp_path / "in", tmp_path / "out"
    folder.mkdir()
    lines = [json.dumps(row).encode() for row in documents]
    (folder / "0.json.gz").write_bytes(gzip.compress(b"\n".join(lines[:5])))
    (folder / "1.jsonl.zst").write_bytes(zstd.compress(b"\n".join(lines[5:])))
    rated = run.predict(documents).drop("id").to_dicts()
    for least in (3, 0):
        words = "--keep", "*", "--where", f"Quality_raw >= {least}", "--where", "id!=0006"
        assert command("predict", run.path, folder, *words, "--out", out)[0] == 0
        written = gzip.decompress((out / "0.jsonl.gz").read_bytes())
        written += zstd.decompress((out / "1.jsonl.zst").read_bytes())
        wanted = [a | b for a, b in zip(documents, rated, strict=True) if a["id"] != "0006"]
        wanted = [row for row in wanted if row["quality_raw"] >= least]
        for ours, theirs in zip(map(json.loads, written.splitlines()), wanted, strict=True):
            raw = {
                name: pytest.approx(theirs[name], abs=1e-3) for name in ("quality_raw", "noise_raw")
            }
            assert ours == theirs | raw
    assert len(list(out.glob("**/*.jsonl.gz"))) == 1  # a tool that also reads hidden folders


def test_kept_objects_are_structs_in_parquet_and_in_python(run, documents, tmp_path):
    documents[3]["odd"], documents[25]["odd"] = [1], {"a": 1}
    ordinate.predict(run, documents, keep="*", out=tmp_path / "a.parquet")
    for rated in (pl.read_parquet(tmp_path / "a.parquet"), run.predict(documents, keep="*")):
        assert rated["metadata"].to_list() == [{"url": None} | row["metadata"] for row in documents]
        assert rated["odd"].drop_nulls().to_list() == ["[1]", '{"a": 1}']


def test_a_glob_keeps_people_s_ratings_beside_the_model_s(run, simulate):
    table = simulate(3)
    assert run.predict(table, keep="q*")["quality (given)"].equals(table["quality"])
    with pytest.raises(OrdinateError, match=r'no column "z\*"'):
        run.predict(table, keep="z*")


def test_where_reaches_columns_that_are_not_kept(run, documents, tmp_path):
    for test, rows in (("metadata.share=0.50", [2]), ("metadata.share<0.5", [0, 1]), ("id=2", [])):
        ordinate.predict(run, documents, where=test, out=tmp_path / "a.parquet")
        assert pl.read_parquet(tmp_path / "a.parquet")["id"].cast(int).to_list() == rows


def test_named_levels_are_compared_by_their_order(simulate, quick_fit, tmp_path):
    names = dict(enumerate(["very poor", "poor", "fair", "good", "excellent"], start=1))
    table = simulate(60).with_columns(mark=pl.col("quality").replace_strict(names))
    run = quick_fit(table, text="answer")
    ordinate.predict(run, table, where="mark>Fair", out=tmp_path / "a.csv")
    assert set(pl.read_csv(tmp_path / "a.csv")["mark"]) == {"good", "excellent"}


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("quality", "not one comparison"),
        ("quality>1 and noise<2", "not one comparison"),
        ("qualty>1", 'Did you mean "quality"'),
        ("quality=high", "not a number"),
    ],
)
def test_a_test_that_cannot_be_meant_is_refused(run, simulate, tmp_path, test, message):
    with pytest.raises(OrdinateError, match=message):
        ordinate.predict(run, simulate(3), where=test, out=tmp_path / "a.csv")
