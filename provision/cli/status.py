"""`status`: GPUs, who uses them, versions, and the hosts that differ."""

from provision.cli import selection
from provision.cli.command import Invocation
from provision.cli.options.hosts import StatusOptions
from provision.cli.session import Session
from provision.fleet.host import Host
from provision.report import status, status_text
from provision.tasks.status import read_status


def run(options: StatusOptions, invocation: Invocation) -> int:
    session = Session(selection.named_or_known(options), options, invocation)
    found: dict[str, status.HostStatus] = {}

    def read(host: Host) -> None:
        found[host.name] = read_status(host)

    report = session.collect_each(read)
    statuses = session.in_order(found)
    drifts = status.drift(statuses)
    extras = {name: status.as_json(each, drifts[name]) for name, each in statuses.items()}
    return session.show(report, status_text.render(statuses, drifts), extras)
