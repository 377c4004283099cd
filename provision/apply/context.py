"""What every kind of change is made with."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from provision.apply import detached, lock
from provision.apply.journal import Recorder
from provision.config.playbook import Playbook, Timeouts
from provision.errors import FIX_AND_RETRY, Failed
from provision.steps.changes import Change
from provision.transport.connection import ROOT, Connection
from provision.transport.process import Result

_WORTH_SHOWING = re.compile(
    r"Get:|Unpacking|Setting up|Removing|Building (?!dependency)|Waiting|Saving|update-init"
)


class Observer(Protocol):
    def starting(self, change: Change) -> None: ...

    def progress(self, text: str) -> None: ...

    def finished(self, change: Change) -> None: ...

    def note(self, *notes: str) -> None: ...


@dataclass(frozen=True)
class ApplyContext:
    connection: Connection
    playbook: Playbook
    observer: Observer
    recorder: Recorder
    guard: Callable[[Sequence[Change]], None]  # Looks at the host afresh, and raises to object.
    prove: Callable[[Sequence[Change]], None]  # Raises if these changes broke what worked.

    @property
    def timeouts(self) -> Timeouts:
        return self.playbook.timeouts

    def run(self, script: str, stdin: bytes = b"", timeout: int | None = None) -> Result:
        return self.connection.run(
            script, user=ROOT, stdin=stdin, timeout=timeout, on_line=self._show
        )

    def run_locked(self, script: str, stdin: bytes = b"") -> Result:
        return self.run(f"{lock.require_held()}\n{script}", stdin)

    def detached(self, script: str) -> Result:
        detached.start(self.connection, script)
        return self.follow_job()

    def follow_job(self) -> Result:
        return detached.follow(self.connection, self.timeouts.packages, self._show)

    def _show(self, line: str) -> None:
        if _WORTH_SHOWING.match(line):
            self.observer.progress(line)


def check(what: str, result: Result, cause: str | None = None) -> None:
    if not result.ok:
        raise Failed(f"could not {what}:\n{result.error_tail}", fix=FIX_AND_RETRY, cause=cause)
