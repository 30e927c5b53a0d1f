"""Optional dependencies, named in the error where they are missing."""

from importlib.util import find_spec

from ordinate.errors import OrdinateError

_MODULES = {"serve": ("fastapi", "uvicorn"), "ray": ("ray",), "sklearn": ("sklearn",)}


def require(extra: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise OrdinateError(
            f"This needs Ordinate's extra `{extra}`.\n"
            f"Install it from Ordinate's folder: pip install '.[{extra}]'"
        )
