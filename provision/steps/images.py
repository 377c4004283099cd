"""The playbook's images, so that no job has to wait for one."""

from collections.abc import Iterator

from provision.facts import Facts
from provision.steps.changes import Pull
from provision.steps.desired_state import DesiredState
from provision.steps.step import Step


def plan(facts: Facts, desired: DesiredState) -> Iterator[Pull]:
    for image in desired.playbook.ngc.images if desired.playbook.verify.pull else ():
        if image not in facts.images:
            yield Pull(image, why="ngc.images names it")


STEP = Step("images", plan, ["images"], needs_docker=True)
