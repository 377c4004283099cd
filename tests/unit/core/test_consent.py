"""Nothing changes in a dry run, or before a yes."""

import copy

import pytest

from provision.steps.changes import Install, JoinGroup, Service, WriteFile
from tests.unit.core.running import DEFAULT_RUNTIME, run_setup

PLANNED = [Install, JoinGroup, WriteFile, Service]


@pytest.fixture
def lacking(machine):
    del machine.packages["tmux"]
    machine.groups = {"ops"}
    return machine


def test_a_dry_run_reports_the_plan_and_changes_nothing(lacking):
    before = copy.deepcopy(lacking)
    run = run_setup(lacking, DEFAULT_RUNTIME, dry_run=True)
    assert run.ending == ("planned", 0)
    assert [type(change) for change in run.report.changes] == PLANNED
    assert [package.name for package in run.report.packages] == ["libevent", "tmux"]
    assert not run.order_of("lock", "download")
    assert lacking == before


def test_a_declined_plan_changes_nothing(lacking):
    before = copy.deepcopy(lacking)
    run = run_setup(lacking, DEFAULT_RUNTIME, confirm=lambda plans: False)
    assert run.ending == ("not-attempted", 1)
    assert [type(change) for change in run.report.pending] == PLANNED
    assert not run.order_of("lock", "download")
    assert lacking == before


def test_the_plan_that_was_shown_is_the_one_that_is_made(lacking):
    shown = []

    def agree(plans):
        assert not (lacking.journal or lacking.locked_by)
        shown.extend(plans.values())
        return True

    run = run_setup(lacking, DEFAULT_RUNTIME, confirm=agree)
    assert run.ending == ("changed", 0)
    assert [list(plan.changes) for plan in shown] == [run.report.changes]


def test_a_converged_host_needs_no_question(machine):
    asked = []
    run = run_setup(machine, confirm=asked.append)
    assert not asked
    assert run.ending == ("unchanged", 0)
