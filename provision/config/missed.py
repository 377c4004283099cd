"""The last `setup` from this directory that failed before it changed a host, or never reached it.

The host's journal cannot know of it, and `rollback` must not take back the run before in its place.
"""

from pathlib import Path
from typing import Literal

import msgspec

from provision.config import records

FOLDER = Path(".gpu-provision/missed")


class Missed(msgspec.Struct, frozen=True):
    run: str
    wanted: str
    was_tried: bool
    format: Literal[1] = 1


def remember(name: str, missed: Missed) -> None:
    records.write(records.file(FOLDER, name), missed)


def forget(name: str) -> None:
    records.file(FOLDER, name).unlink(missing_ok=True)


def recall(name: str) -> Missed | None:
    file = records.file(FOLDER, name)
    return records.read(file, Missed) if file.exists() else None
