"""What an inventory says about its hosts, whatever its format."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class InventoryHost:
    name: str
    address: str  # As `Address.parse` takes it.
    ssh_options: tuple[str, ...] = ()  # More arguments for `ssh -G`.
    playbook: str | None = None  # A shipped name or an absolute path.
    settings: tuple[str, ...] = field(default=(), repr=False)  # May hold a proxy's password.
    groups: tuple[str, ...] = ()  # The most specific first.


@dataclass(frozen=True)
class Inventory:
    entries: tuple[InventoryHost, ...]
    notes: tuple[str, ...] = ()
