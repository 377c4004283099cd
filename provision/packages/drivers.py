"""Find the best driver that the host's apt can really install."""

from collections.abc import Sequence
from itertools import islice

from provision.catalog.repositories import Repository
from provision.errors import ProvisionError, Refused
from provision.facts import Facts
from provision.packages.apt.repositories import Trial
from provision.packages.apt.sandbox import Sandbox, Unsatisfiable
from provision.plan import planner
from provision.plan.plan import Plan
from provision.steps.driver import secure_boot, sources
from provision.steps.driver.candidate import Candidate
from provision.steps.offers import Offers
from provision.steps.wishes import Wishes

_MOST_TRIES_PER_SOURCE = 24  # Each takes apt about a second.


class NoDriver(Refused):
    pass


class DriverSearch:
    def __init__(self, apt: Sandbox, trial: Trial, facts: Facts, wishes: Wishes) -> None:
        self._apt, self._trial, self._facts, self._wishes = apt, trial, facts, wishes
        self._demand = wishes.demand(facts)
        self._branches: set[int] = set()
        self.offers = Offers()
        self.is_held = False  # To an older driver than it would have chosen.

    def read_offers(self) -> None:
        self.offers = self._apt.offers(sources.offer_pattern(self._facts))

    def choose(self, others: Sequence[Repository]) -> Candidate:
        """`others` are the repositories that the rest of the plan needs."""
        failures: list[ProvisionError] = []
        groups = sources.in_order(self._facts, self._wishes.playbook)
        every = [repository for group in groups for repository in group]
        for group in groups:
            self._trial.use([*group, *others], optional=group if len(every) > 1 else ())
            ranked = self._ranked(group)
            loadable = [each for each in ranked if secure_boot.can_load(self._facts, each)]
            for candidate in islice(loadable, _MOST_TRIES_PER_SOURCE * len(group)):
                try:
                    self._try(candidate, others)
                    return candidate
                except (Unsatisfiable, Refused) as failure:
                    failures.append(failure)
            if loadable != ranked:
                failures.insert(0, secure_boot.enrolment_needed(self._facts))
        raise failures[0] if failures else self._nothing_fits(every)

    def _ranked(self, group: Sequence[Repository]) -> list[Candidate]:
        self.read_offers()
        found = sources.on_offer(self._facts, self._wishes.playbook, group, self.offers)
        self._branches |= {each.module.branch for each in found}
        failed = self._wishes.failed_builds
        found = [each for each in found if each.precompiled or each.module.version not in failed]
        ranked = list(sources.ranked(self._facts, self._demand, found, self.offers))
        like = self._wishes.like
        if not (like and like.driver):
            return ranked
        self.is_held |= bool(ranked) and ranked[0].module.version != like.driver
        return [each for each in ranked if each.module.version == like.driver]

    def _try(self, candidate: Candidate, others: Sequence[Repository]) -> None:
        """With only its own repository, since the host gets no other."""
        self._trial.use([*filter(None, [candidate.repository]), *others])
        alone = planner.with_driver(Plan(), self._facts, self._wishes, candidate, self.offers)
        self._apt.simulate(alone.apt_request)

    def _nothing_fits(self, searched: Sequence[Repository]) -> NoDriver:
        demand, like = self._demand, self._wishes.like
        needs = [demand.needs, demand.request and f"the playbook asks for {demand.request}"]
        if self._facts.hardware.has_nvswitch:
            needs.append("NVSwitches need a matching Fabric Manager")
        if like and like.driver:
            needs.append(f"{like.canary} got {like.driver}, which holds unless you add --no-canary")
        branches = ", ".join(map(str, sorted(self._branches))) or "none"
        return NoDriver(
            f"no driver fits in {' or '.join(each.title for each in searched)}"
            f" (branches on offer: {branches}): {'; '.join(filter(None, needs))}",
            fix="try another driver.source or driver.version, or a later release of the system",
            cause="gpu-not-supported-by-release",
        )
