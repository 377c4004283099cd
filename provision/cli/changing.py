"""What every task that changes hosts does with its plans: show them, ask, and carry them out."""

import re
import sys
from collections.abc import Mapping
from dataclasses import replace

from provision.cli.options.hosts import ChangeOptions, RolloutOptions
from provision.config.ranges import fold
from provision.errors import BadInput, State
from provision.fleet.host import Host
from provision.fleet.parallel import Workers
from provision.fleet.rollout import RolloutPolicy
from provision.plan.plan import Plan
from provision.steps.changes import Reboot
from provision.tasks.base import HostTask
from provision.terminal import Terminal


def asks(options: ChangeOptions, terminal: Terminal) -> bool:
    return terminal.can_ask and not options.yes and not options.dry_run


def policy(options: RolloutOptions, hosts: int) -> RolloutPolicy:
    found = re.fullmatch(r"([1-9]\d{0,5})|([1-9]\d?|100) ?%", options.batch or "100%")
    if not found:
        raise BadInput(f"--batch takes a number of hosts, or 1% to 100%, not {options.batch!r}")
    batch = int(found[1]) if found[1] else max(1, hosts * int(found[2]) // 100)
    return RolloutPolicy(batch, options.max_failures or 0, canary=not options.no_canary)


def plan_without_asking(procedure: HostTask, options: ChangeOptions) -> bool:
    """Whether the plan is now to be carried out."""
    if options.dry_run:
        procedure.make_plan()
        procedure.preview()
    else:
        procedure.plan_when_apt_is_free()
    return not options.dry_run


def agreed(procedures: Mapping[Host, HostTask], workers: Workers, terminal: Terminal) -> list[Host]:
    """Plan every host, ask, and return those whose plans may now be carried out."""
    plans = workers.each(procedures, lambda host: procedures[host].plan_when_apt_is_free())
    # Nobody can agree to a plan that they have not seen, so this case takes a second question.
    if first := [host for host in plans if plans[host].needs_dpkg_repair]:
        if not _confirmed({host: procedures[host] for host in first}, workers, terminal):
            return []
        plans = workers.each(plans, lambda host: procedures[host].begin())
    if _confirmed({host: procedures[host] for host in plans}, workers, terminal):
        return list(plans)
    for host, plan in plans.items():
        host.report.state = State.NOT_ATTEMPTED if plan.changes else State.UNCHANGED
    return []


def _confirmed(procedures: Mapping[Host, HostTask], workers: Workers, terminal: Terminal) -> bool:
    from provision.report.text import Writer

    changing = [host for host in procedures if procedures[host].plan.changes]
    if not changing:
        return True
    shown = workers.each(changing, lambda host: _read_warnings(procedures[host]))
    terminal.clear()
    alike: dict[str, list[Host]] = {}
    for host, plan in shown.items():
        alike.setdefault(repr(plan), []).append(host)
    for hosts in alike.values():
        Writer(sys.stderr).plan(fold([host.name for host in hosts]), shown[hosts[0]])
    return len(shown) == len(changing) and terminal.ask("Go ahead? [y/N] ").lower() in ("y", "yes")


def _read_warnings(procedure: HostTask) -> Plan:
    plan, notes = procedure.plan, list(procedure.plan.notes)
    if blocker := procedure.blocker():
        notes.append(f"not all of this will be done, since {blocker.error}")
    if plan.only(Reboot) and not procedure.permissions.reboot:
        notes.append(f"without --reboot, {procedure.task} stops before the reboot")
    return replace(plan, notes=tuple(notes))
