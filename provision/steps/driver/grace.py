"""On Grace the kernel adds the GPU's memory to its own, and the driver needs it to be movable."""

from collections.abc import Iterator

from provision.facts import Facts
from provision.facts.files import KERNEL_OPTIONS
from provision.facts.hardware import MEMORY_ONLINING
from provision.steps.changes import Change, Note, RunBeforeApt, WriteBeforeApt
from provision.steps.sources import HEADER

_POLICY = "online_movable"
_OPTION = f"memhp_default_state={_POLICY}"


def needs_policy(facts: Facts) -> bool:
    hardware = facts.hardware
    is_grace = any(gpu.has_coherent_memory for gpu in hardware.gpus)
    return is_grace and hardware.memory_onlining not in (_POLICY, "")


def plan(facts: Facts) -> Iterator[Change | Note]:
    """Before apt, since the persistence daemon may start the GPU as soon as it is installed."""
    if not needs_policy(facts):
        return
    why = "the driver brings a Grace GPU's memory online only as movable"
    if "grub2-common" in facts.packages:
        text = f'{HEADER}GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX {_OPTION}"\n'
        if (old := facts.files.get(KERNEL_OPTIONS)) != text:
            yield WriteBeforeApt(KERNEL_OPTIONS, text, old, why=why)
        update = (("update-grub",),)
        yield RunBeforeApt("update GRUB's menu", update, slow=True, undo=update, why=why)
    else:
        yield Note(f"add {_OPTION} to the kernel's command line, or the GPU fails at the next boot")
    now = (("sh", "-c", f"echo {_POLICY} > {MEMORY_ONLINING}"),)
    yield RunBeforeApt("bring new memory online as movable", now, why=why)
