"""Roll back several hosts: only those that the run changed, and behind a canary."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from provision.config import missed, targets
from provision.errors import Busy, Locked, RebootNeeded, Refused
from provision.fleet.host import Host
from provision.fleet.rollout import Outcome, Rollout, Ticket
from provision.plan import attempts, canary_versions
from provision.plan.history import History
from provision.plan.undo import tasks
from provision.tasks.undo import Undo


def choose_hosts(undos: Mapping[Host, Undo], to: str | None) -> None:
    """Leave alone those that had no part in the run."""
    histories = {host: History(undo.facts.journal) for host, undo in undos.items()}
    if to:
        lacking = [host for host in undos if to not in (run.id for run in histories[host].runs)]
        if lacking and len(lacking) == len(undos):
            raise Refused("no host has had the run in --to", fix="see their runs with `history`")
        for host in lacking:
            # A rollout can take several commands. A host that was first set up later was in none.
            standing = [run.id for run in histories[host].standing]
            if standing and min(standing) < to < max(standing):
                undos[host].go_back_to(min(run for run in standing if run > to))
            else:
                undos[host].leave_alone(f"run {to} did not change this host")
        return
    last = {h.name: attempts.last_on(histories[h], missed.recall(h.name)) for h in undos}
    untouched = attempts.untouched({name: each for name, each in last.items() if each})
    for host in undos:
        if (newest := untouched.get(host.name)) and not histories[host].open_run("rollback"):
            undos[host].leave_alone(f"the last setup, {newest}, did not change this host")


@dataclass(frozen=True)
class RollbackTurn:
    rollout: Rollout
    verify: Callable[[Host], bool] | None
    has_work: bool  # On any of the hosts.

    def run(self, host: Host, undo: Undo) -> None:
        history = History(undo.facts.journal)
        is_example = self.has_work and history.was_rolled_back and not undo.reason_to_stay
        if not (undo.plan.changes or is_example):
            self.rollout.skip(host.name)
            undo.apply()
            _restore_settings(host, undo)
            return
        kind = canary_versions.kind(undo.facts, host.playbook)
        ticket, outcome = Ticket(host.name, kind, undo.facts.system.boot_id), Outcome.FAILED
        host.doing("waiting for its turn")
        turn = self.rollout.enter(ticket)
        try:
            if turn.has_waited:
                undo.refresh()
            try:
                undo.apply()
            finally:
                if host.report.changes:  # Also when the reboot is still to come.
                    _restore_settings(host, undo)
            outcome = Outcome.DONE if self._is_proven(host, undo) else Outcome.FAILED
        except (Busy, Locked, RebootNeeded):
            outcome = Outcome.HALF_WAY if host.report.changes else Outcome.UNTOUCHED
            raise
        finally:
            self.rollout.leave(ticket, outcome)

    def _is_proven(self, host: Host, undo: Undo) -> bool:
        if self.verify and (parts := tasks.missing_parts(undo.facts, host.playbook)):
            host.note(f"not verified, since the host is back to having no {' or '.join(parts)}")
            return True
        return not self.verify or self.verify(host)


def _restore_settings(host: Host, undo: Undo) -> None:
    """A setup that put itself back has still left its settings in our record."""
    history = History(undo.facts.journal)
    last = history.last_setup
    if undo.run_ids:
        targets.roll_back(host.name, undo.run_ids[0])
    elif last and history.taken_back_by.get(last.id) == last:
        targets.roll_back(host.name, last.id)
