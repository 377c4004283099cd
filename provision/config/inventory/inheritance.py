"""Give each host the variables of its groups, in Ansible's order of precedence."""

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from provision.config.inventory.connection import address, ssh_options
from provision.config.inventory.origin import Origin
from provision.config.inventory.overrides import HostOverrides
from provision.config.inventory.tree import ALL, UNGROUPED, InventoryHost, Member, Tree
from provision.config.inventory.variables import PRIORITY, SETTINGS, Variable, first_set

MOST_ANCESTORS = 200


class Ancestry:
    def __init__(self, groups: dict[str, Member]) -> None:
        self._lineage: dict[str, set[str]] = {}
        self._rank: dict[str, tuple[int, int, str]] = {}
        for name in _parents_first(groups):
            group = groups[name]
            self._lineage[name] = {name, *self._above(group.parents, group.origin)}
            depth = max((self._rank[parent][0] + 1 for parent in group.parents), default=1)
            self._rank[name] = (depth, _priority(group), name)

    def of(self, host: Member) -> list[str]:
        """As Ansible orders them: by depth, priority and name, so that the last one wins."""
        names = self._above(host.parents or [UNGROUPED], host.origin) - {ALL}
        return [ALL, *sorted(names, key=self._rank.__getitem__)]

    def _above(self, parents: Iterable[str], origin: Origin) -> set[str]:
        names = {name for parent in parents for name in self._lineage[parent]}
        if len(names) > MOST_ANCESTORS:
            raise origin.error(f"this is inside more than the limit of {MOST_ANCESTORS} groups")
        return names


def _parents_first(groups: dict[str, Member]) -> list[str]:
    for origin in groups[ALL].parents.values():
        raise origin.error("all holds every group, so it cannot be a child")
    graph = {name: group.parents for name, group in groups.items()}
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = error.args[1]
        origin = groups[cycle[-1]].parents[cycle[-2]]
        raise origin.error(f"groups contain each other: {' > '.join(cycle)[:300]}") from None


def _priority(group: Member) -> int:
    if not (variable := first_set(group.variables, PRIORITY)):
        return 1
    try:
        return int(variable.text())
    except ValueError:
        raise variable.origin.error(f"{PRIORITY} must be a whole number") from None


def entries(tree: Tree, folder: Path) -> Iterator[InventoryHost]:
    ancestry, overrides = Ancestry(tree.groups), HostOverrides(folder)
    for name, host in tree.hosts.items():
        lineage = ancestry.of(host)
        layers = _weakest_first(host, [tree.groups[group] for group in lineage])
        variables = {variable.name: variable for variable in layers}
        if reached_at := address(name, variables, tree):
            yield InventoryHost(
                name=name,
                address=reached_at,
                ssh_options=ssh_options(variables, tree),
                playbook=overrides.playbook(variables),
                settings=overrides.settings(layer for layer in layers if layer.name == SETTINGS),
                groups=tuple(group for group in lineage[::-1] if group not in (ALL, UNGROUPED)),
            )


def _weakest_first(host: Member, groups: list[Member]) -> list[Variable]:
    port = [Variable("ansible_port", str(host.port), host.origin)] if host.port else []
    return [
        *(variable for group in groups for variable in group.variables.values()),
        *(variable for group in groups for variable in group.beside.values()),
        *port,
        *host.variables.values(),
        *host.beside.values(),
    ]
