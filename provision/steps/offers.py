"""What apt has on offer."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from provision.facts.driver import VERSION


@dataclass(frozen=True)
class Offer:
    name: str
    version: str
    depends: tuple[str, ...] = ()
    places: tuple[str, ...] = ()  # The repositories that have it.

    @property
    def driver_version(self) -> str:
        found = re.search(VERSION, self.version)
        return found[0] if found else ""

    @property
    def pinned(self) -> str:
        return f"{self.name}={self.version}"


class Offers:
    def __init__(self, offers: Iterable[Offer] = ()) -> None:
        self._by_name: dict[str, list[Offer]] = {}
        for offer in offers:
            self._by_name.setdefault(offer.name, []).append(offer)

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    @property
    def are_unread(self) -> bool:
        return not self._by_name

    def versions_of(self, name: str) -> list[Offer]:
        return self._by_name.get(name, [])

    def matching(self, pattern: str) -> Iterator[tuple[re.Match[str], Offer]]:
        for name, offers in self._by_name.items():
            if found := re.fullmatch(pattern, name):
                yield from ((found, offer) for offer in offers if offer.driver_version)

    def of_driver(self, name: str, driver_version: str) -> Offer | None:
        offers = self._by_name.get(name, ())
        return next((each for each in offers if each.driver_version == driver_version), None)

    def beside(self, model: Offer, *names: str) -> list[Offer]:
        """Those of the names that were built together with `model`."""
        offers = (offer for name in names for offer in self._by_name.get(name, ()))
        return [offer for offer in offers if offer.version == model.version]

    def family(self, roots: Iterable[Offer]) -> list[Offer]:
        """With their dependencies of the same version, which apt would not pick if not newest."""
        found = list(roots)
        for offer in found:
            found += [each for each in self.beside(offer, *offer.depends) if each not in found]
        return found


def any_of(names: Iterable[str]) -> str:
    """An extended regular expression for these package names."""
    return "(" + "|".join(re.sub(r"[.+]", r"[\g<0>]", name) for name in names) + ")"
