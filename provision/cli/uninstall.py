"""`uninstall`: remove what every setup has added."""

from functools import partial

from provision.cli import changing, selection
from provision.cli.command import Invocation
from provision.cli.options.hosts import UninstallOptions
from provision.cli.session import Session
from provision.config import missed, targets
from provision.fleet.host import Host
from provision.plan.blockers import Permissions
from provision.tasks.undo import Undo
from provision.terminal import Terminal


def run(options: UninstallOptions, invocation: Invocation) -> int:
    terminal = Terminal()
    session = Session(selection.as_set_up(options), options, invocation, terminal)
    workers = session.workers

    def look(host: Host) -> Undo:
        command = selection.command_for(invocation, "uninstall", host.target)
        return Undo(host, Permissions(False, options.interrupt_jobs, command), "uninstall")

    def apply(host: Host, undo: Undo) -> None:
        undo.apply()
        targets.forget(host.name)
        missed.forget(host.name)

    def without_asking(host: Host) -> None:
        if changing.plan_without_asking(undo := look(host), options):
            apply(host, undo)

    def after_asking() -> None:
        undos = workers.each(session.hosts, look)
        agreed = changing.agreed(undos, workers, terminal)
        workers.finish(agreed, lambda host: apply(host, undos[host]))

    unasked = partial(workers.finish, session.hosts, without_asking)
    return session.run(after_asking if changing.asks(options, terminal) else unasked).exit_code
