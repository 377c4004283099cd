"""`rollback`: find what to take back on each host, ask once, and do it behind a canary."""

import re
from functools import partial

from msgspec.structs import replace

from provision.cli import changing, selection
from provision.cli.command import Invocation
from provision.cli.options.hosts import RollbackOptions
from provision.cli.session import Session
from provision.config.loading import load_playbook
from provision.errors import BadInput
from provision.fleet.host import Host
from provision.fleet.rollout import Rollout
from provision.plan.blockers import Permissions
from provision.tasks import rollback
from provision.tasks.undo import Undo
from provision.tasks.verify import Verifier
from provision.terminal import Terminal
from provision.verify.evidence import Scope


def run(options: RollbackOptions, invocation: Invocation) -> int:
    if options.to is not None and not re.fullmatch(r"[\w-]{1,64}", options.to):
        raise BadInput("--to takes the id of a run", fix="see them with `history`")
    terminal = Terminal()
    session = Session(selection.as_set_up(options), options, invocation, terminal)
    workers, verifier = session.workers, Verifier()
    policy = changing.policy(options, len(session.hosts))

    def look(host: Host) -> Undo:
        command = selection.command_for(invocation, "rollback", host.target)
        command += f" --to {options.to}" * bool(options.to)
        permissions = Permissions(options.reboot, options.interrupt_jobs, command)
        return Undo(host, permissions, "rollback", options.to)

    def verify(host: Host) -> bool:
        """Against the settings that the host has returned to."""
        host.target = target = selection.as_recorded(host.target, options)
        playbook = load_playbook(target.playbook, target.settings)
        host.playbook = replace(playbook, timeouts=host.playbook.timeouts)
        command = partial(selection.command_for, invocation, target=target)
        return verifier.verify(host, Scope(False, target.allow_no_gpu, command))

    def work() -> None:
        undos = workers.each(session.hosts, look)
        rollback.choose_hosts(undos, options.to)
        if changing.asks(options, terminal):
            agreed = changing.agreed(undos, workers, terminal)
        else:
            goes = workers.each(undos, lambda h: changing.plan_without_asking(undos[h], options))
            agreed = [host for host in goes if goes[host]]
        # One that an earlier command rolled back goes first, and must verify to be the canary.
        agreed.sort(key=lambda host: bool(undos[host].plan.changes))
        rolling = rollback.RollbackTurn(
            Rollout([host.name for host in agreed], policy),
            None if options.no_verify else verify,
            has_work=any(undos[host].plan.changes for host in agreed),
        )
        workers.finish(agreed, lambda host: rolling.run(host, undos[host]))

    return session.run(work).exit_code
