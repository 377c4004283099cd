"""Docker as the user's own `docker` command finds it, in whatever context they have chosen."""

from provision.facts.collector import Collector
from provision.facts.docker import IS_RUNNING

_VERSION = f"{IS_RUNNING} && docker version --format '{{{{.Server.Version}}}}'"
COLLECTOR = Collector("docker_client", {"version": _VERSION}, lambda outputs: outputs["version"])
