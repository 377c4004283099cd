"""Ask dockerd whether it would start, before a plan stops it."""

from provision.facts import Facts
from provision.facts.config_errors import VALIDATE
from provision.facts.files import DAEMON_JSON, encoded
from provision.facts.services import DOCKER
from provision.plan.plan import Plan
from provision.steps import daemon_json_rules
from provision.steps.changes import Disturbs, Reboot, Remove, Service, WriteFile
from provision.transport.connection import ROOT, Connection

_FROM_INPUT = f"""{VALIDATE}
file=$(mktemp /run/daemon.XXXXXX.json) || exit
trap 'rm -f "$file"' EXIT
cat > "$file" && validate "$file"
"""


def require_docker_could_start(connection: Connection, facts: Facts, plan: Plan) -> None:
    written = [change for change in plan.only(WriteFile) if change.path == DAEMON_JSON]
    text = written[-1].result if written else facts.files.get(DAEMON_JSON)
    if not (text and _starts_docker(facts, plan)):
        return
    said = ""
    if facts.docker.installed:
        said = connection.run(_FROM_INPUT, user=ROOT, stdin=encoded(text)).stdout
    daemon_json_rules.require_valid(text, said)


def _starts_docker(facts: Facts, plan: Plan) -> bool:
    installs = [change for change in plan.package_changes if not isinstance(change, Remove)]
    return (
        any(change.unit == DOCKER for change in plan.only(Service))
        or any(Disturbs.CONTAINERS in change.disturbs for change in installs)
        or (facts.docker.running and bool(plan.only(Reboot)))
    )
