"""What the kernel has said about the GPUs in this boot."""

import re
from dataclasses import dataclass

from provision.facts.collector import Collector

_XID = re.compile(r"\b(S?)Xid \((?:PCI:)?([^)]*)\): (\d+)")


@dataclass(frozen=True)
class Xid:
    number: int
    address: str
    line: str
    of_switch: bool = False

    @property
    def says_fatal(self) -> bool:
        return bool(re.search(r"[ ,]Fatal\b", self.line))


@dataclass(frozen=True)
class KernelLog:
    readable: bool = True
    xids: tuple[Xid, ...] = ()  # The first of each number on each device.
    rest: str = ""


def parse_log(text: str) -> KernelLog:
    lines = text.splitlines()
    xids = tuple(
        Xid(int(found[3]), found[2], line, bool(found[1]))
        for line in lines
        if (found := _XID.search(line))
    )
    rest = "\n".join(line for line in lines if not _XID.search(line))
    return KernelLog("unreadable" not in lines, xids, rest)


# The ring buffer wraps, and the journal may be off, so both are read. One faulty program can log
# millions of Xids, so the host thins them out.
_READ_LOG = r"""
    { journalctl --dmesg --quiet --no-pager --output=short-iso; dmesg; } 2>/dev/null | awk '
        /^-- / { next }
        { any = 1 }
        match($0, /S?Xid \([^)]*\): [0-9]+/) {
            if (!seen[substr($0, RSTART, RLENGTH), $0 ~ /[ ,]Fatal/]++) print
            next
        }
        /fallen off the bus/ { if (lost++ < 20) print; next }
        /NVRM|nvidia/ { if (others++ < 200) print }
        END { if (!any) print "unreadable" }'"""
COLLECTOR = Collector(
    "kernel_log", {"log": _READ_LOG}, lambda outputs: parse_log(outputs["log"].checked())
)
