"""`status`: GPUs, who uses them, versions, and the hosts that differ."""

import sys

from provision.cli import selection
from provision.cli.command import Invocation
from provision.cli.options.hosts import StatusOptions
from provision.cli.session import Session
from provision.fleet.host import Host
from provision.report import json, status, status_text
from provision.report.text import Writer
from provision.tasks.status import read_status
from provision.terminal import Terminal


def run(options: StatusOptions, invocation: Invocation) -> int:
    session = Session(selection.named_or_known(options), options, invocation, Terminal())
    found: dict[str, status.HostStatus] = {}

    def read(host: Host) -> None:
        found[host.name] = read_status(host)

    report = session.collect(lambda: session.workers.finish(session.hosts, read))
    statuses = {host.name: found[host.name] for host in report.hosts if host.name in found}
    drifts = status.drift(statuses)
    if options.json:
        print(json.render(report, {n: status.as_json(statuses[n], drifts[n]) for n in statuses}))
        return report.exit_code
    print(status_text.render(statuses, drifts), end="", flush=True)
    Writer(sys.stdout).hosts([host for host in report.hosts if host.state.exit_code])
    return report.exit_code
