"""What apt says and does on a `Machine`."""

import re
import shlex

from provision.transport.process import Result

_UNMET = "The following packages have unmet dependencies:\n {} : Depends: libc7\n"


def request(script):
    """The words after `install`, in the script's apt-get command."""
    words = shlex.split(re.search(r"(?m)^\s*apt-get .* install .*", script)[0].split("&&")[0])
    return words[words.index("install") + 1 :]


def simulate(machine, words):
    if broken := machine.uninstallable & {word.partition("=")[0] for word in words}:
        return Result(100, _UNMET.format(min(broken)), "E: Unable to correct problems.\n")
    lines = []
    for name, new in _transaction(machine, words).items():
        old = f"[{machine.packages[name]}] " if name in machine.packages else ""
        lines.append(f"Inst {name} {old}({new} Ubuntu [amd64])" if new else f"Remv {name} {old}")
    return Result(0, "\n".join(lines), "")


def install(machine, words):
    after = machine.packages | _transaction(machine, words)
    machine.packages = {name: version for name, version in after.items() if version}


def listing(machine):
    """`apt-cache madison`, and then `apt-cache show`."""
    origin, madison, records = "http://archive.ubuntu.com/ubuntu noble/restricted amd64", "", ""
    for name, version in machine.archive.items():
        needs = name.replace("-dkms-", "-kernel-source-") if "-dkms-" in name else "libc6"
        madison += f"{name} | {version} | {origin} Packages\n"
        records += f"Package: {name}\nVersion: {version}\nDepends: {needs}\n"
    return madison + records


def sizes(machine):
    record = "Package: {}\nVersion: {}\nInstalled-Size: 900\nSize: 400000\n"
    return "\n".join(record.format(*package) for package in machine.archive.items())


def _transaction(machine, words):
    """Each package's new version, or None for one that goes."""
    wanted = {}
    for name, _, version in (word.partition("=") for word in words):
        if name.endswith("-"):
            wanted[name[:-1]] = None
            continue
        wanted[name] = version or machine.archive[name]
        if needed := machine.depends.get(name):
            wanted[needed] = machine.archive[needed]
        if rival := machine.conflicts.get(name):
            wanted[rival] = None
    return {name: new for name, new in wanted.items() if machine.packages.get(name) != new}
