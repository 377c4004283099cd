"""`jobs`, `logs`, `attach` and `stop`, on hosts."""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from provision.cli import selection
from provision.cli.command import Invocation
from provision.cli.one_host import OneHost
from provision.cli.options.jobs import AttachOptions, JobsOptions, LogsOptions, StopOptions
from provision.cli.session import Session
from provision.errors import BadInput, Refused, State
from provision.fleet.host import Host
from provision.training.jobs import control, listing
from provision.training.jobs.description import GRACE, checked_name
from provision.training.jobs.records import Record


def run(options: Any, invocation: Invocation) -> int:
    tasks: dict[str, Callable[[Any, Invocation], int]]
    tasks = {"jobs": _jobs, "logs": _logs, "attach": _attach, "stop": _stop}
    return tasks[invocation.words[0]](options, invocation)


def _jobs(options: JobsOptions, invocation: Invocation) -> int:
    session = Session(selection.named_or_known(options), options, invocation)
    found: dict[str, list[listing.Row]] = {}

    def read(host: Host) -> None:
        found[host.name] = [record.row for record in control.list_jobs(host)]
        host.report.state = State.UNCHANGED

    report = session.collect_each(read)
    rows = session.in_order(found)
    extras = {name: {"jobs": [row.as_json() for row in rows[name]]} for name in rows}
    return session.show(report, listing.table(rows) if rows else "", extras)


def _logs(options: LogsOptions, invocation: Invocation) -> int:
    name, one = checked_name(options.name), OneHost(options, invocation, default_to_known=True)

    def show() -> None:
        host, kept = one.host, bytearray()
        record = control.find(host, name)
        offset = 0 if options.tail is None else control.offset_of_last(host, record, options.tail)
        if options.follow:
            record = control.follow(host, record, one.write_output, offset)
        elif options.json:
            control.read_log(host, record, kept.extend, offset)
            one.extras["output"] = kept.decode(errors="replace")
        else:
            control.read_log(host, record, one.write_output, offset)
        one.extras |= as_json(record)
        if record.row.state != "running":
            one.print_status(f"{host.name}: {name}: {record.row.outcome}")

    return one.run(show)


def _attach(options: AttachOptions, invocation: Invocation) -> int:
    name, one = checked_name(options.name), OneHost(options, invocation, default_to_known=True)
    if options.json or not sys.stdin.isatty():
        raise BadInput("attach needs a terminal", fix=f"{one.command('logs', name)} --follow")

    def prepare() -> None:
        record = control.find(one.host, name)
        if record.row.state != "running":
            raise Refused(f"{name}: {record.row.outcome}", fix=one.command("logs", name))
        join(one, control.recover(one.host, record, with_session=True))

    return one.run(prepare) or one.after_close()


def join(one: OneHost, record: Record) -> None:
    """The user's own ssh knows best how to handle their terminal."""
    connection, kind = one.host.connection, os.environ.get("TERM", "")
    if not connection.run(f"infocmp {shlex.quote(kind)} >/dev/null").ok:
        kind = "xterm-256color"  # The host has never heard of a newer terminal.
    tmux = ["env", "-u", "TMUX", f"TERM={kind}", "tmux", "attach", "-t", f"={record.start.name}"]
    command = connection.on_terminal(tmux)
    one.after_close = lambda: {0: 0, 255: 3}.get(subprocess.call(command), 1)


def _stop(options: StopOptions, invocation: Invocation) -> int:
    name, one = checked_name(options.name), OneHost(options, invocation)
    grace = GRACE if options.grace is None else options.grace

    def stop() -> None:
        host = one.host
        record = control.find(host, name)
        was_running = record.end is None
        if was_running:
            host.progress(f"{name} has up to {grace} s to end")
            record = control.stop(host, record, grace)
            host.report.state = State.CHANGED
        if was_running and record.row.exit_code == 137:
            host.note(f"it had not ended after {grace} s, and was killed; --grace allows longer")
        one.extras |= as_json(record)
        one.result(f"{host.name}: {name}: {'' if was_running else 'already '}{record.row.outcome}")

    return one.run(stop)


def as_json(record: Record) -> dict[str, object]:
    return {"job": record.row.as_json() | {"folder": record.folder}}
