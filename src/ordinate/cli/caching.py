"""The command that shows and clears what Ordinate keeps between fits."""

from typing import Annotated

from ordinate.cli.flags import typer_flag


def cache(
    clear: Annotated[
        bool, typer_flag("Output", None, "Delete the encoded texts.", "--clear")
    ] = False,
) -> None:
    """Say where encoders and encoded texts are kept, and how much room they take."""
    from ordinate.storage.cache import VECTORS, cache_root, vectors_folder

    vectors = set(vectors_folder().glob(f"{VECTORS}*"))
    others = {file for file in cache_root().rglob("*") if file.is_file()} - vectors
    for what, files, folder in (
        ("Encoders", others, cache_root()),
        ("Encoded texts", vectors, vectors_folder()),
    ):
        print(f"{what}: {sum(file.stat().st_size for file in files) / 1e6:,.1f} MB in {folder}")
    if clear:
        for file in vectors:
            file.unlink()
        print("The encoded texts are now deleted.")
