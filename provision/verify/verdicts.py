"""How a check says what it found. A check that returns has passed."""

from collections.abc import Callable
from typing import TypeVar

from provision.diagnosis import diagnose
from provision.report.model import Status

Seen = Callable[[str], None]  # The `seen` fixture: what a passing check saw.
V = TypeVar("V", bound="Verdict")


class Verdict(AssertionError):
    status: Status

    def __init__(
        self, detail: str, *, cause: str | None = None, fix: str | None = None, evidence: str = ""
    ) -> None:
        super().__init__(detail)
        self.cause = cause
        self.fix = fix
        self.evidence = evidence  # What the host said.

    def diagnosed(self: V, log: str = "") -> V:
        """A cause that the evidence or a log proves replaces the check's own. A guess does not."""
        for finding in diagnose(log)[:1] or diagnose(self.evidence)[:1]:
            if log and finding.evidence not in self.evidence:
                self.evidence = f"{self.evidence}\n{finding.evidence}".strip()
            cause = finding.cause
            if finding.certain and cause.id != self.cause:
                self.cause, self.fix = cause.id, cause.fix
            elif not self.cause:
                self.cause, test = cause.id, finding.tell_apart or cause.confirm
                self.fix = f"if `{test}` bears this cause out, {cause.fix}"
        return self


class Fail(Verdict):
    status = Status.FAIL


class Warn(Verdict):
    status = Status.WARN


class Unknown(Verdict):
    status = Status.UNKNOWN


class NeedsRoot(Unknown):
    """Only root could tell. That is reported, and does not fail the host."""


class Skip(Verdict):
    status = Status.SKIP
