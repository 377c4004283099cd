"""Each GPU's NVLinks, and how it reaches every other GPU."""

import re
from dataclasses import dataclass

from provision.facts.collector import Collector, Outputs
from provision.facts.nvidia_smi import IF_LOADED

_NOT_ON_THIS_DEVICE = 3

Topology = tuple[tuple[str, ...], ...]  # Cells as nvidia-smi has them: X, NV2, PIX, SYS and so on.


@dataclass(frozen=True)
class Links:
    gpu: int
    speeds: tuple[float, ...] = ()  # In GB/s, of those that are up.


def parse_links(text: str) -> tuple[Links, ...]:
    """Some GPUs without NVLink print nothing at all."""
    _, *parts = re.split(r"(?m)^GPU (\d+):", text)
    return tuple(
        Links(int(index), tuple(map(float, re.findall(r"Link \d+: ([\d.]+) GB/s", block))))
        for index, block in zip(parts[::2], parts[1::2], strict=True)
    )


def parse_topology(text: str) -> Topology:
    """Without the columns of network adapters and CPUs. The header starts with a tab."""
    rows = [row.split() for row in re.findall(r"(?m)^GPU\d+\s(.*)", text)]
    if any(row[n : n + 1] != ["X"] or len(row) < len(rows) for n, row in enumerate(rows)):
        raise ValueError(f"not a whole matrix: {text.strip()[:200]}")
    return tuple(tuple(row[: len(rows)]) for row in rows)


def links_in(cell: str) -> int:
    return int(found[1]) if (found := re.fullmatch(r"NV(\d+)", cell)) else 0


def _parse_status(outputs: Outputs) -> tuple[Links, ...]:
    status = outputs["status"]
    if status.status == _NOT_ON_THIS_DEVICE or re.search("(?i)support|inactive", status.text):
        return parse_links(status.text)
    return parse_links(status.checked())


LINKS = Collector("links", {"status": f"{IF_LOADED} nvidia-smi nvlink -s"}, _parse_status)
TOPOLOGY = Collector(
    "topology",
    {"matrix": f"{IF_LOADED} nvidia-smi topo -m"},
    lambda outputs: parse_topology(outputs["matrix"].checked()),
)
