"""`history`: the runs that have changed each host."""

import sys

from provision.cli import selection
from provision.cli.command import Invocation
from provision.cli.options.hosts import HistoryOptions
from provision.cli.session import Session
from provision.errors import State
from provision.facts.gather import gather
from provision.fleet.host import Host
from provision.plan.history import History
from provision.report import history, json
from provision.report.text import Writer
from provision.terminal import Terminal


def run(options: HistoryOptions, invocation: Invocation) -> int:
    session = Session(selection.named_or_known(options), options, invocation, Terminal())
    found: dict[str, list[history.RunReport]] = {}

    def read(host: Host) -> None:
        journal = gather(host.connection, host.playbook, ["journal"]).journal
        found[host.name] = history.runs(History(journal))
        host.report.state = State.UNCHANGED
        if journal.damage:
            raise journal.damage

    report = session.collect(lambda: session.workers.finish(session.hosts, read))
    runs = {host.name: found[host.name] for host in report.hosts if host.name in found}
    if options.json:
        print(
            json.render(report, {h.name: history.as_json(runs.get(h.name)) for h in report.hosts})
        )
        return report.exit_code
    print(history.render(runs), end="", flush=True)
    Writer(sys.stdout).hosts([host for host in report.hosts if host.state.exit_code])
    return report.exit_code
