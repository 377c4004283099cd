"""The system upgrade, on request."""

from collections.abc import Iterator, Sequence

from provision.facts import Facts
from provision.facts.packages import PackageChange
from provision.steps.changes import Change, Disturbs, Reboot, UpgradeSystem
from provision.steps.desired_state import DesiredState
from provision.steps.step import Step

# Those whose scripts ask Ubuntu for a reboot.
_NEED_REBOOT = ("linux-image-", "linux-base", "libc6", "dbus", "nvidia-kernel-common-")


def plan(facts: Facts, desired: DesiredState) -> Iterator[Change]:
    if desired.playbook.system.upgrade:
        why = "system.upgrade is on; cannot be undone"
        yield UpgradeSystem(why=why, disturbs=Disturbs.EVERYONE)
        if facts.system.reboot_required:
            yield Reboot(why="upgraded packages ask for it")


def expects_reboot(upgraded: Sequence[PackageChange]) -> bool:
    return any(package.new and package.name.startswith(_NEED_REBOOT) for package in upgraded)


STEP = Step("system", plan, ["system"])
