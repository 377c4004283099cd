"""Pick hosts by pattern, for `--host` and `--limit`."""

import fnmatch
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from provision.config.address import Address
from provision.config.inventory.tree import ALL, UNGROUPED, InventoryHost
from provision.config.ranges import split, unroll
from provision.config.validation import did_you_mean
from provision.errors import BadInput

MOST_GLOBS = 1000


def select(entries: Sequence[InventoryHost], patterns: Sequence[str]) -> list[InventoryHost]:
    """As in Ansible: all that is named, within each `&`, less each `!`, whatever their order."""
    if not patterns:
        return list(entries)
    index = _Index(entries)
    if not all(map(split, patterns)):  # An unset shell variable must not mean every host.
        raise BadInput("a host pattern is empty")
    terms = [term for pattern in patterns for item in split(pattern) for term in index.terms(item)]
    named = [index.require(term) for term in terms if term[0] not in "!&"]
    chosen = set[int]().union(*named) if named else set(range(len(entries)))
    for term in terms:
        if term[0] == "&":
            chosen &= index.require(term)
        elif term[0] == "!":
            chosen -= index.require(term)
    if not chosen:
        raise BadInput(f"no host is left by {','.join(patterns)[:200]}")
    return [entries[position] for position in sorted(chosen)]


class _Index:
    """The positions of the entries, under each name that they answer to."""

    def __init__(self, entries: Sequence[InventoryHost]) -> None:
        self._hosts: dict[str, set[int]] = {}
        self._groups: dict[str, set[int]] = {}
        for position, entry in enumerate(entries):
            self._hosts.setdefault(entry.name, set()).add(position)
            with suppress(BadInput):  # So that `dgx1` finds `ops@dgx1:2222`.
                self._hosts.setdefault(Address.parse(entry.name).host, set()).add(position)
            for group in (ALL, *(entry.groups or [UNGROUPED])):
                self._groups.setdefault(group, set()).add(position)

    def terms(self, item: str) -> list[str]:
        """A colon separates, unless it is part of a port or an IPv6 address."""
        parts = split(item, separator=":")
        has_port = bool(parts) and parts[-1].isdigit() and parts[-1] not in self._hosts
        if len(parts) < 2 or has_port or "::" in item or self._find(item):
            return [item]
        return parts

    def require(self, term: str) -> set[int]:
        if found := self._find(term):
            return found
        hint = did_you_mean(_bare(term), [*self._groups, *self._hosts])
        raise BadInput(f"{term[:200]} matches no host or group.{hint}")

    def _find(self, term: str) -> set[int]:
        pattern = _bare(term)
        slice_of = re.fullmatch(r"(.+)\[(0|[1-9]\d*)?(:(0|[1-9]\d*)?)?\]", pattern)
        if slice_of and slice_of[1] in self._groups:
            raise BadInput(
                f"{pattern} could be a range of names, or positions in the group {slice_of[1]}",
                fix="name the hosts, or write the range with a dash, like [1-4]",
            )
        names = unroll(pattern)
        if _is_glob(pattern) and len(names) > MOST_GLOBS:
            raise BadInput(f"{pattern} makes more than the limit of {MOST_GLOBS:,} globs")
        return set[int]().union(*(found for name in names for found in self._matches(name)))

    def _matches(self, name: str) -> Iterator[set[int]]:
        if _is_glob(name):
            for known in (self._hosts, self._groups):
                # `a*` is not meant to reach every host through `all`.
                matching = set(fnmatch.filter(known, name)) - {ALL, UNGROUPED}
                yield from (known[match] for match in matching)
            return
        host, group = self._hosts.get(name), self._groups.get(name)
        if host and group and host != group:
            raise BadInput(f"{name} is both a host and a group", fix="rename one of them")
        yield host or group or set()


def _bare(term: str) -> str:
    return term[1:].strip() if term[0] in "!&" else term


def _is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern
