"""The plans of `rollback` and `uninstall`."""

import re
from collections.abc import Iterator, Sequence

from provision.errors import Refused
from provision.facts import Facts
from provision.facts.journal import Task
from provision.steps import cdi, docker, holds, planner
from provision.steps.changes import Change, Disturbs, LeaveGroup, Logout, Note, Reboot, Remove, Run
from provision.steps.driver import adoption
from provision.steps.history import Effects, History
from provision.steps.plan import Plan
from provision.steps.undo import files, packages


def effects(facts: Facts, task: Task) -> Effects:
    history = History(facts.journal)
    return history.last_setup if task == "rollback" else history.every_setup


def plan(facts: Facts, task: Task) -> Plan:
    done = effects(facts, task)
    if not done.entries:
        owed = (
            afterwards(facts)
            if task == "rollback" and History(facts.journal).was_rolled_back
            else Plan()
        )
        return owed if owed.changes else Plan(notes=("no setup is left to take back on this host",))
    if task == "uninstall":
        why = "setup added it"
        moves = list(packages.only_added(facts, done.packages, why))
    elif any(entry.final for entry in done.entries):
        raise Refused("there is no way back: the last setup upgraded the whole system")
    else:
        why = f"as before the setup of {done.entries[0].time} by {done.entries[0].by}"
        moves = list(packages.as_before(facts, done.packages, why))

    going = [name for move in moves if isinstance(move, Remove) for name in move.packages]
    engines = [found[0] for found in facts.packages.matching(holds.DOCKERD)]
    docker_stays = facts.docker.installed and not (engines and {*engines} <= {*going})
    over_edits = task == "rollback"
    moves += files.as_before(
        facts, done.files, why, docker_stays=docker_stays, over_edits=over_edits
    )
    moves += _accounts(facts, done, why)
    moves += _follow_ups(facts, done, why, docker_stays)
    moves += _notes(facts, going, docker_stays)
    if task == "rollback" and _returns_driver(done) and facts.driver.loaded:
        loaded = facts.driver.loaded.version
        if not any(loaded in (each.old or "") for each in done.packages):
            moves.append(Reboot(why=f"driver {loaded} is loaded, and the earlier must replace it"))
    return planner.extended(Plan(), **{task: moves})


def afterwards(facts: Facts) -> Plan:
    """What a rollback still owes once the packages and files are back."""
    module, loaded = adoption.installed(facts), facts.driver.loaded
    if module and loaded not in (None, module):
        why = f"driver {loaded} is loaded, and {module} must replace it"
        return planner.extended(Plan(), rollback=[Reboot(why=why)])
    return planner.extended(Plan(), rollback=cdi.plan_stale(facts) if module and loaded else ())


def _returns_driver(done: Effects) -> bool:
    return any(each.old and re.search("nvidia-(kernel|dkms)", each.name) for each in done.packages)


def _accounts(facts: Facts, done: Effects, why: str) -> Iterator[Change]:
    for entry in done.entries:
        if entry.group and entry.group in facts.accounts.groups.get(entry.user, ()):
            yield LeaveGroup(entry.user, entry.group, why=why)
        if entry.registry and facts.docker.installed and entry.user in facts.accounts.groups:
            yield Logout(entry.user, entry.registry, why=why)


def _follow_ups(facts: Facts, done: Effects, why: str, docker_stays: bool) -> Iterator[Change]:
    """By the journal and not by the files, so that a run that was cut short still owes them."""
    for entry in (entry for entry in done.entries if entry.undo):
        reloads = any(command[0] == "systemctl" for command in entry.undo)
        disturbs = Disturbs.RELOAD if reloads else Disturbs.NOBODY
        yield Run(f'undo "{entry.summary}"', entry.undo, slow=True, why=why, disturbs=disturbs)
    concerns_docker = any(file.path in docker.READ_AT_START for file in done.files)
    if concerns_docker and docker_stays and facts.docker.running:
        yield docker.restart("it reads its settings only when it starts")


def _notes(facts: Facts, going: Sequence[str], docker_stays: bool) -> Iterator[Note]:
    if facts.docker.installed and not docker_stays:
        yield Note("Docker's images, containers and volumes stay on the disk")
    if facts.driver.loaded and any("nvidia-kernel" in name for name in going):
        yield Note(f"module {facts.driver.loaded.version} stays loaded until the host reboots")
