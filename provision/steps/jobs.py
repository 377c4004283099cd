"""What `run` needs on a host, besides Docker."""

from collections.abc import Iterator

from provision.facts import Facts
from provision.steps.changes import Change, Install
from provision.steps.desired_state import DesiredState
from provision.steps.step import Step


def plan(facts: Facts, desired: DesiredState) -> Iterator[Change]:
    if desired.playbook.jobs.tmux and "tmux" not in facts.packages:
        yield Install(("tmux",), why="jobs run in its sessions")


STEP = Step("jobs", plan, ["packages"])
