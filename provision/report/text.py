"""The report for people."""

import sys
import textwrap
from collections.abc import Sequence
from typing import TextIO

from rich.console import Console
from rich.text import Text

from provision.config.ranges import fold
from provision.errors import ProvisionError, State
from provision.facts.packages import PackageChange
from provision.plan.plan import Plan
from provision.redaction import sanitize
from provision.report import folding
from provision.report.model import Check, HostReport, Report, Status
from provision.steps.changes import Change, WriteFile
from provision.wording import counted

_COLOURS = {
    Status.PASS: "green",
    Status.WARN: "yellow",
    Status.FAIL: "bold red",
    Status.SKIP: "dim",
    Status.UNKNOWN: "magenta",
}
_DIFF_COLOURS = {"+": "green", "-": "red"}
_INDENT = " " * 10
_WIDEST_ID = 20


class Writer:
    def __init__(self, stream: TextIO) -> None:
        self._console = Console(file=stream, soft_wrap=True)

    def plan(self, name: str, plan: Plan) -> None:
        self._line((f"{name}: plan", "bold"))
        self._changes(plan.changes, plan.transaction)
        self._notes(plan.notes)

    def report(self, report: Report) -> None:
        if len(report.hosts) == 1:
            self._host(report.hosts[0])
            return
        self.hosts(report.hosts)
        self._line()
        for heading, names in folding.tally(report.hosts).items():
            self._line((f"{heading} ({len(names)}): ", "bold"), (fold(names), ""))

    def hosts(self, hosts: Sequence[HostReport]) -> None:
        for host in folding.folded(hosts):
            self._host(host)

    def error(self, subject: str, error: ProvisionError) -> None:
        self._line((f"{subject}: ", "bold red"), (str(error).replace("\n", "\n    "), ""))
        if error.fix:
            self._line(("  fix: ", "bold"), (error.fix, ""))

    def _host(self, host: HostReport) -> None:
        tally = f" ({counted(len(host.changes), 'change')})" if host.changes else ""
        if unknown := sum(not check.required for check in host.checks):
            tally += f", with {counted(unknown, 'check')} unknown without sudo"
        colour = {0: "green", 4: "yellow"}.get(host.state.exit_code, "red")
        self._line((f"{host.name}: ", "bold"), (host.state.value, f"bold {colour}"), (tally, ""))
        if host.state is State.PLANNED:
            self._changes(host.changes, host.packages)
        else:
            for change in host.changes:
                self._line(("  done     ", "green"), (change.summary, ""))
            for change in host.pending:
                self._line(("  not done ", "yellow"), (change.summary, ""))
        self.checks(host.checks)
        self._notes(host.notes)
        if host.error:
            self.error(host.name, host.error)
        if host.log and (host.state.exit_code or host.state is State.CHANGED):
            self._line((f"  log: {host.log}", "dim"))

    def _changes(self, changes: Sequence[Change], packages: Sequence[PackageChange]) -> None:
        for change in changes:
            self._line((f"  {change.step:<8} ", "cyan"), (change.summary, "bold"))
            self._line((self._wrap(change.why, 11), "dim"))
            for line in change.diff.splitlines() if isinstance(change, WriteFile) else ():
                self._line((" " * 11 + line, _DIFF_COLOURS.get(line[:1], "dim")))
        if packages:
            self._line(("  apt will", "cyan"))
        for package in packages:
            verb = "remove" if not package.new else "replace" if package.old else "install"
            versions = " -> ".join(filter(None, (package.old, package.new)))
            style = "" if package.new else "bold red"
            self._line((f"    {verb:<7} {package.name} {versions}", style))

    def checks(self, checks: Sequence[Check]) -> None:
        shown = [check for check in checks if not check.because]
        width = min(max((len(check.id) for check in shown), default=0), _WIDEST_ID)
        for check in shown:
            head = (f"  {check.status.value:<8}", _COLOURS[check.status])
            detail = self._wrap(check.detail, width + 12)
            # A long name, such as a site's, gets a line of its own.
            detail = detail.lstrip() if len(check.id) <= width else f"\n{detail}".rstrip()
            self._line(head, (f"{check.id:<{width}}  ", "bold"), (detail, ""))
            self._reasons(check, [each for each in checks if each.because == check.id])

    def _reasons(self, check: Check, dependants: Sequence[Check]) -> None:
        for line in check.evidence.splitlines():
            self._line((_INDENT + "| ", "dim"), (self._wrap(line, 12).lstrip(), "dim"))
        if check.cause:
            self._line((_INDENT + "cause: ", "bold"), (check.cause, ""))
        if check.fix:  # Never wrapped, so that it can be pasted.
            self._line((_INDENT + "fix: ", "bold"), (check.fix, ""))
        for status, label in (Status.FAIL, "also fails"), (Status.UNKNOWN, "not checked"):
            if ids := ", ".join(each.id for each in dependants if each.status is status):
                self._line((self._wrap(f"{label}: {ids}", len(_INDENT)), "dim"))

    def _notes(self, notes: Sequence[str]) -> None:
        for note in notes:
            self._line(("  note: ", "yellow"), (self._wrap(note, 8).lstrip(), ""))

    def _wrap(self, text: str, margin: int) -> str:
        wrapper = textwrap.TextWrapper(
            max(self._console.width, margin + 30) if self._console.is_terminal else sys.maxsize,
            initial_indent=" " * margin,
            subsequent_indent=" " * margin,
            break_long_words=False,
            break_on_hyphens=False,
        )
        return "\n".join(map(wrapper.fill, sanitize(text).splitlines()))

    def _line(self, *parts: tuple[str, str]) -> None:
        self._console.print(Text.assemble(*((sanitize(text), style) for text, style in parts)))
