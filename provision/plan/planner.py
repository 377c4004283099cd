"""Put the steps' changes together into one plan."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from packaging.version import Version

from provision.catalog.repositories import Repository
from provision.errors import Failed, Refused
from provision.facts import Facts
from provision.facts.driver import Module
from provision.facts.packages import PackageChange, upstream_version
from provision.plan.plan import Plan
from provision.steps import (
    addresses,
    bridges,
    cdi,
    docker,
    holds,
    images,
    jobs,
    network,
    ngc,
    placement,
    runtime,
    support,
    system,
    toolkit,
    updates,
)
from provision.steps.changes import Change, Install, Note, Reboot, Remove, UpgradeSystem
from provision.steps.driver import step as driver
from provision.steps.driver.candidate import Candidate
from provision.steps.offers import Offers
from provision.steps.wishes import Wishes

_ORDER: tuple[str, ...] = (
    "network",
    "sources",
    "updates",
    "system",
    "driver",
    "docker",
    "toolkit",
    "jobs",
    "ngc",
    "images",
)
_ORDER += ("rollback", "uninstall", "recovery")


def without_driver(facts: Facts, wishes: Wishes) -> Plan:
    """The part that can be decided before apt has said which drivers it offers."""
    playbook = wishes.playbook
    plan = extended(Plan(), system=[*support.plan(facts, wishes), *system.plan(facts, playbook)])
    plan = extended(
        plan,
        updates=updates.plan(facts, playbook, installing=False),
        toolkit=toolkit.plan(facts, playbook),
        jobs=jobs.plan(facts, playbook),
    )
    if playbook.docker.package == "none":
        return extended(plan, network=network.plan(facts, wishes))
    return extended(
        plan,
        docker=[
            *bridges.plan(facts),
            *docker.plan(facts, playbook),
            *placement.plan(facts, playbook),
            *addresses.plan(facts, playbook),
        ],
        toolkit=runtime.plan(facts, playbook),
        network=network.plan(facts, wishes),
        ngc=ngc.plan(facts, playbook, wishes.ngc_key),
        images=images.plan(facts, playbook),
    )


def with_driver(
    plan: Plan, facts: Facts, wishes: Wishes, choice: Candidate | Module, offers: Offers
) -> Plan:
    plan = extended(plan, driver=driver.plan(facts, wishes.demand(facts), choice, offers))
    if isinstance(choice, Candidate):
        plan = extended(plan, updates=updates.plan(facts, wishes.playbook, installing=True))
    return extended(plan, toolkit=cdi.plan(facts, before_reboot=bool(plan.only(Reboot))))


def repositories(plan: Plan) -> list[Repository]:
    return list(dict.fromkeys(filter(None, (change.repository for change in plan.only(Install)))))


def with_transaction(plan: Plan, transaction: Sequence[PackageChange]) -> Plan:
    """Fix each package to the version that apt chose, and accept only removals that we meant."""
    versions = {package.name: package.new for package in transaction}
    if not plan.only(UpgradeSystem):
        _require_meant(plan, [name for name, new in versions.items() if not new])

    def pinned(change: Install) -> Install:
        exact = []
        for package in change.packages:
            new = versions.get(name := package.partition("=")[0])
            if change.at_least and Version(upstream_version(new or "0")) < Version(change.at_least):
                raise Failed(f"apt has no {name} of version {change.at_least} or later")
            exact.append(f"{name}={new}" if new else package)
        return replace(change, packages=tuple(exact))

    changes = (pinned(each) if isinstance(each, Install) else each for each in plan.changes)
    return replace(plan, changes=tuple(changes), transaction=tuple(transaction))


def _require_meant(plan: Plan, removed: Sequence[str]) -> None:
    meant = {name for change in plan.only(Remove) for name in change.packages}
    removed = [name for name in removed if name not in meant]
    steps = {change.step for change in (*plan.only(Install), *plan.only(Remove))}
    replaceable = [
        pattern
        for step, pattern in (("driver", holds.DRIVER), ("toolkit", holds.TOOLKIT))
        if step in steps
    ]
    names = [
        name for name in removed if not re.fullmatch("|".join(replaceable), name.split(":")[0])
    ]
    if names:
        raise Refused(
            f"apt would remove {', '.join(names)} as well",
            fix="if they are not needed, remove them yourself and run again",
        )


def with_upgrade(plan: Plan, upgraded: Sequence[PackageChange]) -> Plan:
    """`upgraded` is what the system upgrade would do by itself."""
    if not upgraded:
        return replace(plan, changes=tuple(c for c in plan.changes if type(c) is not UpgradeSystem))
    if system.expects_reboot(upgraded):
        return extended(plan, system=[Reboot(why="if the upgraded packages ask for it")])
    return plan


def extended(plan: Plan, **steps: Iterable[Change | Note]) -> Plan:
    """Two steps that ask for the same restart, or for a reboot, get one."""
    changes, notes = list(plan.changes), list(plan.notes)
    for step, results in steps.items():
        for result in results:
            if isinstance(result, Note):
                notes.append(result.text)
            elif result.summary not in [change.summary for change in changes]:
                changes.append(replace(result, step=step))
    changes.sort(key=lambda change: (change.phase, _ORDER.index(change.step)))
    return replace(plan, changes=tuple(changes), notes=tuple(dict.fromkeys(notes)))
