"""What DKMS needs in order to build the module: headers, and each kernel's own compiler."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from provision.facts import Facts
from provision.steps import kernel
from provision.steps.available import AvailablePackages
from provision.steps.changes import Install
from provision.steps.kernel import ArchiveKernel

BUILD_FAILED = "dkms-build-failed"


@dataclass(frozen=True)
class Build:
    tools: tuple[str, ...] = ()
    kernels: tuple[str, ...] = ()  # The installed ones for which it can be built.
    new_kernel: ArchiveKernel | None = None

    def installs(self, facts: Facts) -> Iterator[Install]:
        if self.new_kernel and kernel.is_fixed(facts):
            raise kernel.refusal_to_replace(facts, self.new_kernel)
        if self.new_kernel:
            gone = f"the headers of {facts.system.next_kernel} have left the archive"
            yield Install(self.new_kernel.packages, why=f"kernel {self.new_kernel.release}: {gone}")
        if self.tools:
            yield Install(self.tools, why="DKMS builds the module with them")


def prepare(
    facts: Facts, kernels: Sequence[str], available: AvailablePackages, has_failed: bool = False
) -> Build:
    """Archives drop superseded headers, so a kernel may have to go without a module.

    The default compiler often does. Once a build `has_failed`, the kernel's own is required.
    """

    def is_available(package: str) -> bool:
        return package in facts.packages or package in available or available.are_unread

    def has_headers(release: str) -> bool:
        return is_available(f"linux-headers-{release}")

    upcoming = facts.system.next_kernel
    new = None if has_headers(upcoming) else kernel.from_archive(facts, available)
    # With no other kernel to be had, the next one's are asked for anyway, so that apt names them.
    served = [each for each in kernels if has_headers(each) or (each == upcoming and not new)]
    wanted = [f"linux-headers-{each}" for each in served]
    if not new and not kernel.is_fixed(facts):
        wanted += (f"linux-headers-{name}" for name in kernel.flavours(facts) if has_headers(name))
    compilers = (facts.system.compilers.get(each) for each in kernels)
    wanted += (name for name in compilers if name and (has_failed or is_available(name)))
    tools = tuple(name for name in dict.fromkeys(wanted) if name not in facts.packages)
    return Build(tools, tuple(served), new)
