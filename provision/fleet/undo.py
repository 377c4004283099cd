"""Take back the last `setup` on one host, or all of them."""

from provision.errors import Failed
from provision.facts import Facts, files
from provision.facts.gather import gather
from provision.facts.journal import Task
from provision.fleet.host import Host
from provision.fleet.procedure import Procedure
from provision.resolve.resolver import exact
from provision.steps.changes import Phase, Reboot, WriteFile
from provision.steps.deferral import Consent
from provision.steps.plan import Plan
from provision.steps.undo import tasks
from provision.steps.undo.files import paths

_SUBJECTS = (
    *("activity", "cdi", "dependencies", "docker"),
    *("driver", "journal", "packages", "system"),
)


class Undo(Procedure):
    def __init__(self, host: Host, consent: Consent, task: Task) -> None:
        self.task = task
        super().__init__(host, consent)

    def _gather(self) -> Facts:
        connection, playbook = self._host.connection, self._host.playbook
        facts = gather(connection, playbook, _SUBJECTS)
        done = tasks.effects(facts, self.task)
        named = [entry.user for entry in done.entries if entry.user]
        more = ("accounts", files.subject(paths(done.files)))
        return facts | gather(connection, playbook, more, users=named)

    def _make_plan(self) -> Plan:
        return exact(self._host.connection, tasks.plan(self.facts, self.task))

    def _change(self) -> None:
        if obstacle := self.obstacle():
            raise obstacle.error
        self._apply(self.plan)
        self._read()
        left = tasks.plan(self.facts, self.task).changes
        if stuck := [c for c in left if c.phase is Phase.PACKAGES or isinstance(c, WriteFile)]:
            raise Failed(f'"{stuck[0].summary}" ran, and had no effect', fix=self._read_the_log)
        self._end()
        if self.task == "rollback":
            self._load_the_earlier_driver()

    def _load_the_earlier_driver(self) -> None:
        for reboot in tasks.afterwards(self.facts).only(Reboot):
            self._host.report.pending = [reboot]
            self._reboot(reboot)
            self._read()
        rest = tasks.afterwards(self.facts)
        if again := rest.only(Reboot):
            raise Failed(f"the reboot did not help: {again[0].why}", fix=self._read_the_log)
        self._apply(rest)
        self._end()
