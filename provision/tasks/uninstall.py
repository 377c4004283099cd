"""`uninstall`: remove what every setup has added, and forget the host."""

from provision.config import missed, targets
from provision.fleet.host import Host
from provision.plan.blockers import Permissions
from provision.tasks.changing import FleetTask
from provision.tasks.undo import Undo


class Uninstall(FleetTask[Undo]):
    def gather(self, host: Host) -> Undo:
        command = self.request.command_for("uninstall", host.target)
        return Undo(host, Permissions(False, self.request.interrupt_jobs, command), "uninstall")

    def apply(self, host: Host, task: Undo) -> None:
        task.apply()
        targets.forget(host.name)
        missed.forget(host.name)
