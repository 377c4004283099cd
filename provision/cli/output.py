"""Where a job task's words go. With --json, standard output is kept for the document."""

import sys
from typing import TextIO

from provision.cli import streams
from provision.redaction import sanitize
from provision.report import json
from provision.report.model import Report
from provision.report.text import Writer
from provision.terminal import Terminal


class OutputClosed(BrokenPipeError):
    """As in `logs | head`."""


class JobOutput:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.terminal = Terminal()
        self.extras: dict[str, object] = {}  # For the JSON report.

    def result(self, text: str) -> None:
        print(sanitize(text), file=self._results(), flush=True)

    def print_status(self, text: str) -> None:
        self.terminal.clear()
        print(sanitize(text), file=sys.stderr, flush=True)

    def write_output(self, data: bytes, needs_reader: bool = True) -> None:
        """A job's own output, byte for byte, with its colours and progress bars."""
        stream = self._results()
        stream.buffer.write(data)
        stream.buffer.flush()
        if needs_reader and streams.failures and stream.fileno() in streams.failures:
            raise OutputClosed

    def finish(self, report: Report) -> int:
        (host,) = report.hosts
        if self.as_json:
            print(json.render(report, {host.name: self.extras}))
        elif host.error:
            Writer(sys.stderr).error(host.name, host.error)
        return report.exit_code

    def _results(self) -> TextIO:
        self.terminal.clear()
        return sys.stderr if self.as_json else sys.stdout
