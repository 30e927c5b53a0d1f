"""Optional dependencies, named in the error where they are missing."""

from importlib.util import find_spec

from ordinate.errors import OrdinateError

_MODULES = {
    "ray": ("ray",),
    "serve": ("fastapi", "uvicorn"),
    "sklearn": ("sklearn",),
    "torch": ("torch", "transformers", "openvino"),
}


def is_installed(extra: str) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def require(extra: str, what: str = "This") -> None:
    if not is_installed(extra):
        raise OrdinateError(
            f"{what} needs Ordinate's extra `{extra}`.\n"
            f"Install it from Ordinate's folder: pip install '.[{extra}]'"
        )
