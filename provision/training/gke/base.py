"""Read, decide, ask, change, and read again to prove it."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from provision.errors import FIX_AND_RETRY, Failed, ProvisionError, State, TimedOut
from provision.plan.plan import Plan
from provision.report.model import HostReport, Report
from provision.steps.changes import Run
from provision.training.gke import changes, facts, readiness
from provision.training.gke.cluster_spec import ClusterAddress
from provision.training.gke.gcloud import Gcloud
from provision.training.gke.resources import GkeCluster

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 15.0


class GkeTask(ABC):
    def __init__(self, address: ClusterAddress) -> None:
        self.address = address
        self.details: dict[str, object] = dict.fromkeys(("project", "zone"))  # For --json.
        self.commands: list[tuple[str, ...]] = []
        self._report = HostReport(address.name)

    @abstractmethod
    def _plan(self, gcloud: Gcloud, project: facts.Project, waits: bool) -> Plan: ...

    @abstractmethod
    def _prove(self, gcloud: Gcloud) -> list[str]:
        """Raises unless the changes had their effect. Returns notes on how things now stand."""

    @abstractmethod
    def _failure_notes(self, gcloud: Gcloud, is_cut_short: bool) -> list[str]:
        """Notes on what became of the cluster, after its own change failed."""

    def run(self, gcloud: Gcloud, confirm: Callable[[Plan], None] | None) -> Report:
        """`confirm` raises to object. Without it this is a dry run."""
        report = Report([self._report])
        self._report.log = gcloud.log.path
        try:
            project = facts.project(gcloud, self.address)
            self.details["project"] = gcloud.project = project.id
            plan = self._plan(gcloud, project, waits=confirm is not None)
            self.commands = [command for run in plan.only(Run) for command in run.commands]
            self._report.notes += plan.notes
            if not plan.changes:
                self._report.state = State.UNCHANGED
            elif confirm is None:
                self._report.state, self._report.changes = State.PLANNED, list(plan.changes)
            else:
                self._apply(gcloud, plan, confirm)
        except KeyboardInterrupt:
            report.interrupted = True
            self._report.fail(Failed("interrupted", fix="run the same command again"))
        except ProvisionError as error:
            self._report.fail(error)
        return report

    def _apply(self, gcloud: Gcloud, plan: Plan, confirm: Callable[[Plan], None]) -> None:
        report = self._report
        report.pending = list(plan.changes)
        if any(change.step != changes.CLIENT for change in plan.changes):
            confirm(plan)
        try:
            for change in plan.only(Run):
                self._make(gcloud, change)
                report.changes.append(report.pending.pop(0))
            report.notes = self._prove(gcloud)
        except ProvisionError as error:
            # Whatever the reason, it is no longer a refusal that left all as it was.
            raise Failed(str(error), fix=error.fix, cause=error.cause) from None
        report.state = State.CHANGED

    def _make(self, gcloud: Gcloud, change: Run) -> None:
        try:
            gcloud.change(change.summary, *change.commands)
        except (ProvisionError, KeyboardInterrupt) as error:
            if change.step == changes.CLUSTER:
                is_cut_short = isinstance(error, TimedOut | KeyboardInterrupt)
                self._report.notes += self._failure_notes(gcloud, is_cut_short)
            raise

    def _clusters(self, gcloud: Gcloud, wait_while: str | None = None) -> list[GkeCluster]:
        """Those of that name, once ours is past a status in which an earlier run may leave it."""
        deadline, pause = time.monotonic() + gcloud.change_timeout, _FIRST_PAUSE
        while True:
            same_name = facts.clusters(gcloud, self.address.name)
            cluster = readiness.find_cluster(self.address, same_name)
            if cluster is None or cluster.status != wait_while:
                return same_name
            if time.monotonic() + pause > deadline:
                message = f"the cluster is still {wait_while} after {gcloud.change_timeout} s"
                raise TimedOut(message, fix="run the same command again, to go on waiting")
            if pause == _FIRST_PAUSE:
                gcloud.say(f"waiting, since the cluster is {wait_while}")
            time.sleep(pause)
            pause = min(pause * 4, _LONGEST_PAUSE)


def had_no_effect(what: str) -> Failed:
    return Failed(f"gcloud reported success, but did not {what}", fix=FIX_AND_RETRY)
