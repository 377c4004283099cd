"""The initramfs has its own copy of modprobe's settings."""

from provision.facts import Facts
from provision.steps.changes import Run


def rebuild(facts: Facts, why: str) -> Run:
    # With no -k it takes the newest kernel, which this very plan may install.
    which = ("-k", facts.system.next_kernel) if facts.system.kernel_is_pinned else ()
    commands = (("update-initramfs", "-u", *which),)
    return Run("rebuild the initramfs", commands, slow=True, undo=commands, why=why)
