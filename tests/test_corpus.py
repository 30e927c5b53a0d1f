"""Predicting over folders and globs."""

import polars as pl
import pytest

import ordinate
from ordinate import OrdinateError
from ordinate.io.formats import parquet
from ordinate.model import new_rows


@pytest.fixture
def corpus(simulate, tmp_path, monkeypatch):
    monkeypatch.setattr(new_rows, "_BATCH_ROWS", 7)
    monkeypatch.setattr(parquet, "_PART_BYTES", 500)
    table = simulate(60, seed=3)
    (tmp_path / "in/more").mkdir(parents=True)
    table[:30].write_parquet(tmp_path / "in/a[1].parquet")
    table[30:].write_csv(tmp_path / "in/more/b.csv")
    table.clear().write_parquet(tmp_path / "in/more/c.parquet")
    (tmp_path / "in/_SUCCESS").touch()
    return table, tmp_path / "in"


def test_a_folder_and_a_glob_give_their_rows_in_order(run, corpus, command, tmp_path):
    table, folder = corpus
    assert run.predict(folder)["quality"].equals(run.predict(table)["quality"])
    assert (
        command("predict", run.path, folder / "**/*.parquet", "--out", tmp_path / "all.parquet")[0]
        == 0
    )
    assert pl.read_parquet(tmp_path / "all.parquet")["id"].equals(table["id"][:30])


def test_only_shards_whose_input_options_or_output_changed_are_rated_again(run, corpus, tmp_path):
    (table, folder), out = corpus, tmp_path / "out"

    def written(**options):
        before = {file: file.stat().st_ino for file in out.rglob("*.*")}
        ordinate.predict(run, folder, out=out, **options)
        files = [file for file in out.rglob("[!.]*.*") if ".ordinate" not in str(file)]
        return sorted(file.name for file in files if before.get(file) != file.stat().st_ino)

    assert written() == ["a[1].parquet", "b.csv", "c.parquet"]
    assert written() == []
    table[40:].write_csv(folder / "more/b.csv")
    assert (written(), len(pl.read_csv(out / "more/b.csv"))) == (["b.csv"], 20)
    (out / "a[1].parquet").write_bytes(b"cut short")
    with pytest.raises(OrdinateError, match="changed since"):
        written()
    (out / "a[1].parquet").unlink()
    assert written() == ["a[1].parquet"]
    assert len(written(flags=False)) == 3
    (folder / "more/b.csv").rename(folder / "more/d.csv")
    with pytest.raises(OrdinateError, match="renamed shard"):
        written(flags=False)


def test_another_corpus_never_replaces_a_shards_ratings(run, corpus, tmp_path):
    table, folder = corpus
    table.write_csv(tmp_path / "b.csv")
    ordinate.predict(run, folder / "more/b.csv", out=tmp_path / "out")
    with pytest.raises(OrdinateError, match="holds the ratings of"):
        ordinate.predict(run, tmp_path / "b.csv", out=tmp_path / "out")


def test_numbered_and_empty_shards_keep_their_order(run, simulate, tmp_path):
    table = simulate(12)
    for row in range(12):
        table[row].write_ndjson(tmp_path / f"part-{row}.jsonl")
    (tmp_path / "part-99.jsonl").touch()
    assert run.predict(tmp_path)["id"].equals(table["id"])


def test_a_bad_shard_leaves_the_finished_ones_and_nothing_half_written(run, corpus, tmp_path):
    table, folder = corpus
    (folder / "more/b.csv").write_text(table[30:32].write_csv() + "one,cell,short\n")
    with pytest.raises(OrdinateError, match=r"b\.csv, row 4"):
        ordinate.predict(run, folder, out=tmp_path / "out")
    assert [file.name for file in (tmp_path / "out").glob("[!.]*") if file.is_file()] == [
        "a[1].parquet"
    ]
    assert list((tmp_path / "out/more").iterdir()) == []


def test_no_file_of_the_users_is_written_over(run, corpus):
    _, folder = corpus
    for table, out in (
        (folder, folder),
        (folder / "*.parquet", folder),
        (folder / "more/b.csv", folder / "more"),
    ):
        with pytest.raises(OrdinateError, match=r"also the input|written over"):
            ordinate.predict(run, table, out=out)


def test_an_output_folder_inside_the_input_is_not_read(run, corpus):
    _, folder = corpus
    for _ in range(2):
        ordinate.predict(run, folder, out=folder / "rated")
    assert not (folder / "rated/rated").exists()
