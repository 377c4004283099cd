"""Keep unattended upgrades from breaking the driver."""

from collections.abc import Iterator

from provision.facts import Facts
from provision.facts.files import UPDATE_RULES
from provision.steps import package_families
from provision.steps.changes import Change, RemoveFile, WriteBeforeApt
from provision.steps.desired_state import DesiredState
from provision.steps.step import Step

_RULES = f"""// Written by gpu-provision.
Unattended-Upgrade::Package-Blacklist {{
    "({package_families.DRIVER})$";
    "({package_families.KERNEL})$";
}};
"""
_WHY = (
    "unattended upgrades leave the driver alone, and the kernel too, since a new kernel under a"
    " frozen driver can boot without the GPUs; other updates go on, and system.upgrade moves"
    " the two together"
)


def plan(facts: Facts, desired: DesiredState, installing: bool = False) -> Iterator[Change]:
    old = facts.files.get(UPDATE_RULES)
    if desired.playbook.driver.unattended_upgrades:
        if old is not None:
            yield RemoveFile(UPDATE_RULES, "", old, why="driver.unattended_upgrades is on")
    elif old != _RULES and (installing or "unattended-upgrades" in facts.packages):
        yield WriteBeforeApt(UPDATE_RULES, _RULES, old, why=_WHY)


STEP = Step("updates", plan, ["packages"], [UPDATE_RULES])
