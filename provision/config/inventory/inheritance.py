"""Give each host the variables of its groups, in Ansible's order of precedence."""

from collections.abc import Iterator
from pathlib import Path

from provision.config.inventory.ancestry import Ancestry
from provision.config.inventory.connection import address, ssh_options
from provision.config.inventory.entry import InventoryHost
from provision.config.inventory.overrides import HostOverrides
from provision.config.inventory.tree import ALL, UNGROUPED, Member, Tree
from provision.config.inventory.variables import SETTINGS, Variable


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
