"""Standard streams that never raise, since a closed pipe must not abandon a change half way."""

import io
import os
import sys
from typing import Any, TextIO

failures: dict[int, OSError] = {}  # By file descriptor.


class _Output(io.FileIO):
    def write(self, data: Any, /) -> int:
        if self.fileno() not in failures:
            try:
                return super().write(data)
            except OSError as error:
                failures[self.fileno()] = error
        return len(data)


def install() -> None:
    # One that is closed, as by `>&-`, would give its number to the next file or socket.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())
    sys.stdout, sys.stderr = _text(1, "replace"), _text(2, "backslashreplace")


def _text(descriptor: int, errors: str) -> TextIO:
    buffer = io.BufferedWriter(_Output(descriptor, "w", closefd=False))
    return io.TextIOWrapper(buffer, sys.stdin.encoding, errors, line_buffering=True)
