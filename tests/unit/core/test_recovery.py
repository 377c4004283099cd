"""What a failed change leaves behind."""

import pytest

from provision.facts.files import DAEMON_JSON
from tests.unit.core.machine import DRIVER, OLDER_DRIVER, RUNTIMES, Machine, driver_packages
from tests.unit.core.running import DEFAULT_RUNTIME, run_setup

WRITE = f"write {DAEMON_JSON}"


@pytest.mark.parametrize("restart_says_so", [True, False])
def test_a_change_that_broke_docker_is_put_back(machine, restart_says_so):
    machine.groups = {"ops"}
    machine.fatal_setting, machine.dies_at_once = "default-runtime", restart_says_so
    run = run_setup(machine, DEFAULT_RUNTIME)
    assert run.ending == ("failed", 1)
    assert run.changes[:3] == ["join docker", WRITE, "restart docker"]
    assert run.changes[3:] == [WRITE, "leave docker", "restart docker"]
    assert (machine.files[DAEMON_JSON], machine.groups) == (RUNTIMES, {"ops"})
    assert machine.dockerd
    last = machine.journal[-1]
    assert (last["event"], last["takes_back"]) == ("end", [last["run"]])


def test_a_failure_that_broke_nothing_keeps_what_was_done(machine):
    machine.groups, machine.fails = {"ops"}, {WRITE}
    run = run_setup(machine, DEFAULT_RUNTIME)
    assert run.ending == ("failed", 1)
    assert run.changes == ["join docker", WRITE]
    assert "end" not in run.events


def test_a_first_driver_that_does_not_build_gives_way_to_the_next(machine):
    machine.remove_driver()
    machine.unbuildable = {DRIVER}
    run = run_setup(machine)
    assert run.ending == ("changed", 0)
    assert run.order_of("apt", "modprobe") == ["apt", "modprobe", "apt", "apt", "modprobe"]
    assert machine.loaded == OLDER_DRIVER
    assert not machine.packages.keys() & driver_packages(DRIVER)


def test_no_driver_is_left_when_none_builds(machine):
    machine.remove_driver()
    before, machine.unbuildable = dict(machine.packages), {DRIVER, OLDER_DRIVER}
    run = run_setup(machine)
    assert run.ending == ("failed", 1)
    assert run.changes.count("modprobe") == 2
    assert machine.packages == before


def test_a_canarys_driver_that_fails_here_names_the_way_to_another():
    canary, other = Machine(), Machine(unbuildable={DRIVER})
    for machine in (canary, other):
        machine.remove_driver()
    run_setup(canary)
    report = run_setup(other).report
    assert report.error
    assert any("--no-canary" in note for note in report.notes)
