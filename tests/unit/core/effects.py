"""What the script of each kind of change does to a `Machine`."""

import re
from functools import partial

from tests.unit.core import apt


class CommandFailed(Exception):
    pass


def recognise(machine, script, stdin):
    """A short name for the change, and a function that makes it or raises `CommandFailed`."""
    if found := re.search(r"file=\$\(readlink -m (\S+)\)", script):
        if script.endswith('rm "$file"'):
            return f"remove {found[1]}", partial(machine.files.pop, found[1])
        backup = re.search(r"(?m)^backup=(\S+)", script)
        return f"write {found[1]}", partial(_write, machine, found[1], stdin.decode(), backup)
    if re.search(r"(?m)^apt-get ", script):
        return "apt", partial(apt.install, machine, apt.request(script))
    if re.search(r"(?m)^systemctl (re)?start docker.service ", script):
        return "restart docker", partial(_restart_docker, machine)
    if script.endswith("systemctl reboot"):
        return "reboot", machine.reboot
    if script == "gpasswd --add ops docker":
        return "join docker", partial(machine.groups.add, "docker")
    if script == "gpasswd --delete ops docker":
        return "leave docker", partial(machine.groups.remove, "docker")
    if script == "modprobe nvidia\nmodprobe nvidia-uvm":
        return "modprobe", partial(_load, machine)
    raise AssertionError(f"the machine does not know this change:\n{script}")


def _write(machine, path, text, backup):
    if backup:
        machine.files[backup[1]] = machine.files[path]
    machine.files[path] = text


def _restart_docker(machine):
    machine.restart_docker()
    if machine.dockerd is None and machine.dies_at_once:
        raise CommandFailed("Job for docker.service failed")


def _load(machine):
    machine.loaded = machine.on_disk
    if not machine.loaded:
        raise CommandFailed("modprobe: FATAL: Module nvidia not found")
