"""Changes to systemd's units. Each makes systemd reload."""

from provision.steps.changes import Disturbs, Run

_RELOAD = ("systemctl", "daemon-reload")


def reload(unit: str, why: str) -> Run:
    summary, commands = f"reload the unit {unit}", (_RELOAD,)
    return Run(summary, commands, undo=commands, unit=unit, why=why, disturbs=Disturbs.RELOAD)


def enable(unit: str, why: str, has_install_section: bool = True) -> Run:
    how = ("enable",) if has_install_section else ("add-wants", "multi-user.target")
    # Not `disable`, which fails once the unit's package has gone.
    unlink = ("rm", "-f", f"/etc/systemd/system/multi-user.target.wants/{unit}")
    commands, undo = (("systemctl", *how, unit),), (unlink, _RELOAD)
    return Run(f"enable {unit}", commands, undo=undo, why=why, disturbs=Disturbs.RELOAD)
