"""Getting an encoder from the model hub or a folder, once, into the cache."""

import hashlib
from pathlib import Path

from filelock import FileLock

from ordinate.encoders.folder import Encoder, cache_folder
from ordinate.errors import OrdinateError
from ordinate.files import atomic
from ordinate.progress import log


def fetch_encoder(name: str) -> Encoder:
    """After the first call for a name, this needs neither the network nor torch."""
    source = Path(name).expanduser()
    identity = name
    if source.is_dir():
        name = str(source.resolve())
        files = sorted((file.name, file.stat()) for file in source.iterdir() if file.is_file())
        identity = repr([name, *((file, stat.st_size, stat.st_mtime_ns) for file, stat in files)])
    elif source.is_absolute() or name.startswith((".", "~")) or name.count("/") > 1:
        raise OrdinateError(f"The encoder folder {name} does not exist.\nCheck --encoder.")
    folder = cache_folder() / "encoders" / hashlib.sha256(identity.encode()).hexdigest()[:24]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            from ordinate.encoders.backbone import import_pretrained

            log.info(f"Fetching the encoder {name}. This happens once.")
            with atomic(folder) as partial:
                import_pretrained(name, partial)
    return Encoder(folder)
