"""How apt-get is called, and how its answers are read."""

import re
import shlex
from collections.abc import Sequence

from provision.facts.packages import PackageChange
from provision.facts.sources import place
from provision.plan.space import Sizes
from provision.steps.available import AvailablePackage, AvailablePackages

_OPTIONS = (
    "--yes",
    "--allow-downgrades",  # A playbook may ask for an older driver. The plan shows it.
    "--no-install-recommends",
    "-oAcquire::Retries=3",
    "-oAcquire::http::Timeout=30",  # Older apt waits two minutes for each file.
    "-oDpkg::Use-Pty=0",
    "-oDpkg::Options::=--force-confdef",
    "-oDpkg::Options::=--force-confold",
)
RETRY_PAUSES = (2, 8)  # Seconds before the second and third try.
_TRANSIENT = (
    r"Hash Sum mismatch|unexpected size|\b(429|50[0234]) |Connection (failed|reset)|Undetermined"
)
_INSTALL = re.compile(r"(?m)^Inst (\S+) (?:\[(\S+)\] )?\((\S+) ")
_NOT_AVAILABLE = re.compile(
    r"(?m)^E: (?:Unable to locate package (\S+)|Package '(\S+)' has no installation candidate"
    r"|Version '(\S+)' for '(\S+)' was not found)"
)
_REMOVE = re.compile(r"(?m)^(?:Remv|Purg) (\S+) \[(\S+)\]")


def apt_get(arguments: Sequence[str]) -> str:
    return shlex.join(["apt-get", *_OPTIONS, *arguments])


def parse_simulation(text: str) -> list[PackageChange]:
    found = _INSTALL.findall(text)
    installs = {name: PackageChange(name, old or None, new) for name, old, new in found}
    removals = {name: PackageChange(name, old, None) for name, old in _REMOVE.findall(text)}
    return sorted((removals | installs).values(), key=lambda package: package.name)


def parse_origins(madison: str) -> dict[tuple[str, str], tuple[str, ...]]:
    """The repositories that have each version of each package."""
    origins: dict[tuple[str, str], tuple[str, ...]] = {}
    for name, version, url in re.findall(r"(?m)^ *(\S+) \| +(\S+) \| (\S+) .*Packages$", madison):
        origins[name, version] = (*origins.get((name, version), ()), place(url))
    return origins


def parse_available(text: str) -> AvailablePackages:
    """From `apt-cache madison` and `apt-cache show`. What is only installed is not available."""
    origins, available = parse_origins(text), {}
    for record in re.split(r"(?m)^(?=Package: )", text)[1:]:
        fields = dict(re.findall(r"(?m)^(\w+): (.*)", record))
        depends = re.findall(r"(?:^|, )([\w.+-]+)", fields.get("Depends", ""))
        if (key := (fields["Package"], fields["Version"])) in origins:
            available[key] = AvailablePackage(*key, tuple(depends), origins[key])
    return AvailablePackages(available.values())


def fetch_failures(stdout: str) -> list[str]:
    """`apt-get update` can exit 0 after failing to fetch, so its words are what counts."""
    found = re.findall(r"(?m)^Err:\d+ (.*)\n((?:[ \t].*\n?)*)", stdout)
    return list(dict.fromkeys(f"{what}: {' '.join(why.split())}" for what, why in found))


def is_transient(failure: str) -> bool:
    """A fault of the moment, such as a mirror in the middle of its sync."""
    return bool(re.search(_TRANSIENT, failure))


def parse_sizes(text: str, transaction: Sequence[PackageChange]) -> Sizes:
    """From `apt-cache show`."""
    sizes = {}
    for stanza in text.split("\n\n"):
        fields = dict(re.findall(r"(?m)^([\w-]+): (.*)$", stanza))
        both = int(fields.get("Size", 0)), 1024 * int(fields.get("Installed-Size", 0))
        sizes[fields.get("Package"), fields.get("Version")] = both
    new = [sizes.get((each.name, each.new), (0, 0)) for each in transaction]
    old = [sizes.get((each.name, each.old), (0, 0)) for each in transaction]
    return Sizes(
        sum(size[0] for size in new), sum(size[1] for size in new), sum(size[1] for size in old)
    )


def problems(text: str) -> list[str]:
    return re.findall(r"(?m)^E: .*", text)


def dpkg_errors(text: str) -> list[str]:
    """The first failed package's error, with the lines that led to it."""
    lines = text.splitlines()
    first = next((n for n, line in enumerate(lines) if line.startswith("dpkg: error")), None)
    return [] if first is None else lines[max(0, first - 6) : first + 2]


def not_available(stderr: str) -> list[str]:
    """The packages of a request that no source has, with the version if only that is lacking."""
    return [
        unknown or virtual or f"{name} {version}"
        for unknown, virtual, version, name in _NOT_AVAILABLE.findall(stderr)
    ]


def explanation(stdout: str, stderr: str) -> str:
    """Why apt could not satisfy a request."""
    unmet = stdout.partition("The following packages have unmet dependencies:")[2]
    return "\n".join(filter(None, (unmet.strip("\n"), *problems(stderr)))) or stderr.strip()
