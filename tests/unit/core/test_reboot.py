"""A host whose loaded driver is older than the one on its disk."""

import pytest

from provision.steps.changes import Reboot
from tests.unit.core.machine import DRIVER, OLDER_DRIVER, Machine
from tests.unit.core.running import run_setup


@pytest.fixture
def machine():
    return Machine(loaded=OLDER_DRIVER)


def test_without_permission_the_rest_is_done_and_the_run_stays_open(machine):
    del machine.packages["tmux"]
    run = run_setup(machine)
    assert run.ending == ("reboot-needed", 4)
    assert run.order_of("apt", "reboot", "end") == ["apt"]
    assert [type(change) for change in run.report.pending] == [Reboot]
    assert run.report.error.fix == "gpu-provision setup --reboot"

    machine.reboot()
    again = run_setup(machine)
    assert again.ending == ("unchanged", 0)
    assert again.order_of("apt", "reboot", "end") == ["end"]


def test_with_permission_it_comes_last_and_the_lock_is_taken_again(machine):
    del machine.packages["tmux"]
    run = run_setup(machine, reboot=True)
    assert run.ending == ("changed", 0)
    expected = ["lock", "apt", "reboot", "reconnect", "lock", "end"]
    assert run.order_of(*expected) == expected
    assert machine.loaded == DRIVER


def test_one_that_does_not_help_is_not_repeated(machine):
    machine.boots_with = OLDER_DRIVER
    run = run_setup(machine, reboot=True)
    assert run.ending == ("failed", 1)
    assert run.changes == ["reboot"]


def test_permission_to_reboot_is_none_to_interrupt_work(machine):
    machine.containers = ["database"]
    run = run_setup(machine, reboot=True)
    assert run.ending == ("busy", 4)
    assert not run.changes
