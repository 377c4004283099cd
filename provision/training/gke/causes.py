"""Why gcloud or GKE said no, and what to do about it."""

import re

from provision.catalog import causes
from provision.diagnosis import likeliest_in
from provision.errors import FIX_AND_RETRY, Failed, ProvisionError, Refused, Unreachable

_KINDS: dict[str, type[ProvisionError]] = {
    "gcloud-login": Unreachable,
    "gcloud-network": Unreachable,
    "gke-permission": Unreachable,
    "gke-stockout": Failed,
}


def error(
    cause: str, message: str = "", project: str = "PROJECT", service: str = "SERVICE"
) -> ProvisionError:
    """With the catalog's fix, made ready to paste."""
    known = causes.cause(cause)
    fix = known.fix.replace("PROJECT", project).replace("SERVICE", service)
    return _KINDS.get(cause, Refused)(message or known.summary, fix=fix, cause=cause)


def diagnose(what: str, said: str, project: str) -> ProvisionError:
    cause = likeliest_in(("gke",), said)
    if cause is None:
        return Failed(f"{what}:\n{said}", fix=FIX_AND_RETRY)
    api = re.search(r"/apis/api/([\w.-]+)/overview", said)
    message = f"{what}. {cause.summary}\n{said}"
    return error(cause.id, message, project, api[1] if api else "SERVICE")


def error_tail(stderr: str) -> str:
    """gcloud's error, without the advice before it or the dump of an operation inside it."""
    start = max(stderr.find("ERROR: "), 0)
    said = re.sub(r"(?s)Operation \[<Operation.*>\] (?=finished|is still)", "It ", stderr[start:])
    lines = [line.strip() for line in said.splitlines() if line.strip()]
    return "\n".join(lines[:12] if "ERROR: " in stderr else lines[-12:])
