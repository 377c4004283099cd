"""Inventories: Ansible's INI and YAML, a plain list of hosts, and our own TOML."""

from provision.config.inventory.reading import load_inventory
from provision.config.inventory.selection import select
from provision.config.inventory.tree import Inventory, InventoryHost

__all__ = ["Inventory", "InventoryHost", "load_inventory", "select"]
