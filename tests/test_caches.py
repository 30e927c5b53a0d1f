"""Damage to a cache is noticed, and a cache need not be writable."""

import errno
import os
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from tiny import means

from ordinate.cluster.parcel import Parcel
from ordinate.encoders import openvino_backend, pretrained, ranges, vector_cache
from ordinate.encoders.fetch import fetch_encoder
from ordinate.encoders.folder import FILES
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.vector_cache import VectorCache

TEXTS = ["good water", "the slow green river"]
ENTRIES = {bytes([n]) * 16: np.random.default_rng(n).bytes(300) for n in range(60)}


def vectors(encoder, cache=None):
    return means(
        FrozenEncoder(ranges.with_ranges(fetch_encoder(str(encoder)), "cpu"), "cpu"), TEXTS, cache
    )


def write_zeros(file):
    contents = file.read_bytes()
    third = len(contents) // 3
    file.write_bytes(contents[:third] + bytes(third) + contents[2 * third :])


def cut_short(file):
    os.truncate(file, file.stat().st_size // 2)


@pytest.fixture(scope="module")
def filled(encoder, tmp_path_factory):
    """A cache that holds the encoder and its ranges, and the vectors that they give."""
    folder = tmp_path_factory.mktemp("filled")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ORDINATE_CACHE", str(folder))
        return folder, vectors(encoder)


@pytest.fixture
def cache(filled, tmp_path, monkeypatch):
    monkeypatch.setenv("ORDINATE_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(filled[0], tmp_path / "cache")


@pytest.fixture(params=[errno.EROFS, errno.EACCES])
def read_only(request, cache, monkeypatch):
    """Refuse every new folder and lock in the cache. Permissions would not stop root."""

    def refusing(usual):
        def call(path, *arguments, **options):
            if str(path).startswith(str(cache)):
                raise OSError(request.param, os.strerror(request.param), str(path))
            return usual(path, *arguments, **options)

        return call

    monkeypatch.setattr(os, "mkdir", refusing(os.mkdir))
    monkeypatch.setattr(os, "open", refusing(os.open))


def test_zeros_in_a_conversion_are_noticed_and_it_is_rebuilt_once(cache, encoders, monkeypatch):
    unusual = encoders("modernbert")
    wanted = vectors(unusual)
    write_zeros(*cache.glob("compiled/*/model.bin"))
    assert np.array_equal(vectors(unusual), wanted)
    monkeypatch.setattr(openvino_backend, "_convert", None)
    assert np.array_equal(vectors(unusual), wanted)


def test_damaged_ranges_are_measured_again(cache, filled, encoder):
    write_zeros(*cache.glob("ranges/*/ranges.safetensors"))
    assert np.array_equal(vectors(encoder), filled[1])


@pytest.mark.parametrize("damage", [write_zeros, cut_short, os.remove])
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_encoder_is_fetched_again(cache, encoder, name, damage):
    whole = fetch_encoder(str(encoder)).digests
    damage(*cache.glob(f"encoders/*/{name}"))
    assert fetch_encoder(str(encoder)).digests == whole


def test_a_folder_from_before_there_were_checksums_is_not_trusted(cache, encoder):
    folder = fetch_encoder(str(encoder)).folder
    (folder / ".checksums.json").unlink()
    (folder / "config.json").write_text("{}")
    assert (fetch_encoder(str(encoder)).folder / "config.json").read_text() != "{}"


@pytest.mark.usefixtures("cache")
def test_a_damaged_parcel_is_unpacked_again(encoder):
    sent = fetch_encoder(str(encoder))
    parcel = Parcel.of(sent.files, sent.fingerprint)
    write_zeros(parcel.unpacked() / "model.safetensors")
    for name in FILES:
        assert (parcel.unpacked() / name).read_bytes() == (sent.folder / name).read_bytes()


@pytest.mark.usefixtures("read_only")
def test_a_read_only_cache_gives_what_it_holds(filled, encoder, monkeypatch):
    monkeypatch.setattr(pretrained, "import_pretrained", None)
    monkeypatch.setattr(ranges, "_measured", None)
    assert np.array_equal(vectors(encoder), filled[1])


@pytest.mark.usefixtures("read_only")
def test_what_a_read_only_cache_lacks_or_has_damaged_is_made_elsewhere(cache, filled, encoder):
    write_zeros(*cache.glob("encoders/*/model.safetensors"))
    assert np.array_equal(vectors(encoder), filled[1])
    assert fetch_encoder(f"{encoder}:2").facts.layers == 2


@pytest.mark.usefixtures("cache")
@pytest.mark.parametrize(
    "value",
    [
        "zeroblob(length(value))",
        "substr(value, 5)",  # as it was kept before there were checksums
        "(SELECT value FROM vectors AS other WHERE other.key != vectors.key)",
        "CAST(value AS TEXT) || 'x'",
        "NULL",
    ],
)
def test_a_damaged_vector_is_encoded_again_once(filled, encoder, tmp_path, monkeypatch, value):
    def through_the_cache():
        with closing(VectorCache(tmp_path)) as kept:
            return vectors(encoder, kept)

    through_the_cache()
    with closing(sqlite3.connect(tmp_path / "vectors.sqlite")) as database, database:
        database.execute(f"UPDATE vectors SET value = {value}")
    assert np.array_equal(through_the_cache(), filled[1])
    monkeypatch.setattr(FrozenEncoder, "backend", None)
    assert np.array_equal(through_the_cache(), filled[1])


@pytest.mark.parametrize(
    "damage",
    [
        write_zeros,
        cut_short,
        lambda file: file.write_bytes(b"no database" * 99),
        lambda file: file.write_bytes(file.read_bytes().replace(b"value BLOB", b"valve BLOB")),
        lambda file: file.write_bytes(file.read_bytes().replace(b"CREATE TA", b"CREATE \xff\xfe")),
    ],
)
def test_a_damaged_database_gives_nothing_wrong_and_fills_again(tmp_path, damage):
    with closing(VectorCache(tmp_path)) as kept:
        kept.put(ENTRIES.items())
    damage(tmp_path / "vectors.sqlite")
    with closing(VectorCache(tmp_path)) as kept:
        assert all(kept.get(key) in (None, value) for key, value in ENTRIES.items())
        kept.put(ENTRIES.items())
    with closing(VectorCache(tmp_path)) as kept:
        assert {key: kept.get(key) for key in ENTRIES} == ENTRIES


def test_a_second_fit_encodes_only_the_new_texts_until_the_cache_is_cleared(
    fit, simulate, command, monkeypatch, tmp_path
):
    monkeypatch.setenv("ORDINATE_VECTORS", str(tmp_path / "vectors"))
    read, answers = set(), FrozenEncoder.answers

    def counting(self, queries):
        read.update(each.text.key for each in queries)
        return answers(self, queries)

    def encoded_for(rows):
        read.clear()
        fit(simulate(40)[:rows], preset="fast", folds=2)
        return len(read)

    monkeypatch.setattr(FrozenEncoder, "answers", counting)
    assert (encoded_for(30), encoded_for(40)) == (30, 10)
    assert f"MB in {tmp_path / 'vectors'}" in command("cache", "--clear")[1]
    assert encoded_for(40) == 40


def test_the_oldest_vectors_go_once_a_fit_has_ended(monkeypatch, tmp_path):
    monkeypatch.setenv("ORDINATE_CACHE", str(tmp_path))
    monkeypatch.setattr(vector_cache, "MOST_VECTOR_BYTES", 200_000)
    entries = [(bytes([place]), bytes(3000)) for place in range(200)]
    with pytest.raises(KeyboardInterrupt), vector_cache.vectors_of_fits(tmp_path) as kept:  # noqa: PT012
        kept.put(entries)
        raise KeyboardInterrupt
    with vector_cache.vectors_of_fits(tmp_path) as kept:
        assert kept.get(b"\0")
    assert 100_000 < (tmp_path / "vectors/vectors.sqlite").stat().st_size <= 200_000
    with vector_cache.vectors_of_fits(tmp_path) as kept:
        assert (kept.get(b"\0"), kept.get(bytes([199]))) == (None, bytes(3000))


def test_a_fit_keeps_its_own_vectors_where_the_cache_cannot(monkeypatch, tmp_path):
    monkeypatch.setenv("ORDINATE_CACHE", str(tmp_path))
    (tmp_path / "vectors").touch()
    with vector_cache.vectors_of_fits(tmp_path / "work"):
        assert (tmp_path / "work/vectors.sqlite").exists()
