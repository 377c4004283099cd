"""The JSON files under .gpu-provision/, one for each host."""

import os
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import msgspec

from provision.config.limits import parse_limited
from provision.config.text import read_text
from provision.errors import BadInput

T = TypeVar("T")


def file(folder: Path, host_name: str) -> Path:
    return folder / f"{quote(host_name, safe='@')}.json"


def write(path: Path, record: msgspec.Struct) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_bytes(msgspec.json.format(msgspec.json.encode(record)) + b"\n")
    draft.replace(path)


def read(path: Path, kind: type[T]) -> T:
    try:
        return parse_limited(msgspec.json.Decoder(kind).decode, read_text(path), path)
    except msgspec.DecodeError as error:
        raise BadInput(
            f"{path} is damaged, or comes from a later release: {error}",
            fix="remove that file and run setup on the host again",
        ) from None
