"""What this machine has for reaching a cluster and a registry."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import yaml

_AUTH_PLUGIN = "gke-gcloud-auth-plugin"
# A file that we cannot read counts as not set up. gcloud then fixes it, or says what is wrong.
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True)
class Client:
    has_auth_plugin: bool
    context: str  # The current one.
    server: str  # That context's.
    registries: frozenset[str]  # Those for which Docker has a credential helper.


def read(gcloud: Path) -> Client:
    # gcloud also looks in its own directory, and then writes the whole path into the kubeconfig.
    plugin = shutil.which(_AUTH_PLUGIN) or shutil.which(gcloud.resolve().with_name(_AUTH_PLUGIN))
    return Client(bool(plugin), *_current_context(), _registries())


def _current_context() -> tuple[str, str]:
    """In the one file to which gcloud writes. It gives a context and its cluster the same name."""
    listed = filter(None, os.environ.get("KUBECONFIG", "").split(os.pathsep))
    try:
        config = yaml.safe_load(Path(next(listed, Path.home() / ".kube/config")).read_bytes())
        servers = {each["name"]: each["cluster"].get("server") for each in config["clusters"]}
        return config["current-context"], str(servers[config["current-context"]])
    except (*_UNREADABLE, yaml.YAMLError):
        return "", ""


def _registries() -> frozenset[str]:
    folder = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker")
    try:
        return frozenset(json.loads((folder / "config.json").read_bytes())["credHelpers"])
    except _UNREADABLE:
        return frozenset()
