"""What a failed setup puts back by itself, so that the host works as it did."""

import re
from typing import Any

from provision.facts import Facts, accounts, dependencies
from provision.facts import files as file_facts
from provision.facts.collector import Collector
from provision.facts.packages import upstream_version
from provision.facts.services import DOCKER
from provision.plan import planner
from provision.plan.history import Effects, History
from provision.plan.plan import Plan, replaces_driver
from provision.plan.undo import files, packages, tasks
from provision.steps import cdi, docker, order, package_families, units
from provision.steps.changes import Run, Service
from provision.steps.driver import existing

_DRIVER_SOURCE = r"^/etc/apt/.*/(gpu-provision-(ppa|cuda)|graphics-drivers-|cuda-)"


def collectors(facts: Facts) -> list[Collector[Any]]:
    """What the plans here need besides."""
    entries = History(facts.journal).under_way.entries
    backups = [path for entry in entries for path in (entry.path, entry.backup) if path]
    return [accounts.COLLECTOR, dependencies.COLLECTOR, file_facts.named([*order.FILES, *backups])]


def failed_upgrade(facts: Facts) -> Effects:
    """All that this boot has seen of a run that replaced the driver, if no module came of it."""
    under_way = History(facts.journal).under_way.entries
    done = Effects(tuple(entry for entry in under_way if entry.boot == facts.system.boot_id))
    has_failed = replaces_driver(done.packages) and not _has_module(facts)
    return done if has_failed and not any(entry.final for entry in done.entries) else Effects()


def put_back(facts: Facts, done: Effects, why: str) -> Plan:
    return planner.with_steps(Plan(), recovery=tasks.taking_back(facts, "rollback", done, why))


def after_reboot(facts: Facts) -> Plan:
    """The earlier driver is back. Nothing may have loaded it yet, and CDI specs name the other."""
    load = Run("load the earlier driver", (("modprobe", "nvidia"),), why="it was loaded before")
    return planner.with_steps(Plan(), recovery=[load, *cdi.plan_stale(facts)])


def without_new_settings(facts: Facts) -> Plan:
    """For a Docker that did not run before this setup either."""
    done = History(facts.journal).under_way
    settings = [file for file in done.files if file.path in docker.READ_AT_START]
    if settings and facts.docker.installed and not facts.docker.daemon:
        why = "Docker does not start with the new settings"
        undone = list(files.as_before(facts, settings, why, docker_stays=True, over_edits=True))
        has_unit = any("/systemd/" in file.path for file in settings)
        start = [units.reload(DOCKER, why)] if has_unit else []
        restart = Service("restart", DOCKER, why=why)
        return planner.with_steps(Plan(), recovery=[*undone, *start, restart])
    return Plan()


def failed_first_driver(facts: Facts) -> str | None:
    """The version of a driver that this run gave a host without one, and that has no module."""
    done = History(facts.journal).under_way
    if facts.driver.loaded or _has_module(facts) or replaces_driver(done.packages):
        return None
    added = (each.name for each in done.packages if existing.is_dkms_package(each.name))
    built = map(facts.packages.present.get, added)
    return next((upstream_version(version) for version in built if version), None)


def without_first_driver(facts: Facts, version: str) -> Plan:
    """Its repository goes too, or apt would later upgrade the next driver to this one."""
    done, why = History(facts.journal).under_way, f"the module of {version} does not build"
    added = [each for each in done.packages if package_families.is_driver(each.name)]
    sources = [file for file in done.files if re.search(_DRIVER_SOURCE, file.path)]
    undone = files.as_before(facts, sources, why, docker_stays=True, over_edits=False)
    return planner.with_steps(Plan(), recovery=[*packages.only_added(facts, added, why), *undone])


def _has_module(facts: Facts) -> bool:
    is_built = facts.system.next_kernel in facts.driver.on_disk
    return is_built and not any(map(package_families.is_driver, facts.packages.unfinished))
