"""Knowledge that ages, kept as data with its source and date."""

from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from provision import toml

T = TypeVar("T")

_loaded: dict[str, Any] = {}


def load(name: str, kind: type[T]) -> T:
    """Each file is read once."""
    if name not in _loaded:
        text = (Path(__file__).parent / f"{name}.toml").read_text(encoding="utf-8")
        _loaded[name] = msgspec.convert(toml.loads(text), kind, str_keys=True)
    return cast(T, _loaded[name])
