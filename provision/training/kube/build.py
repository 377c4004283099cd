"""Build an image with a host's Docker, and push it with that user's logins."""

import re
import shlex
from collections import deque
from collections.abc import Callable

from provision.errors import Failed
from provision.facts.registry import cause_of
from provision.fleet.host import Host
from provision.training.kube.image_build import ImageBuild, registry_of

_NO_DOCKER = 127
_SHOWN_LINES = 15


def build_and_push(host: Host, build: ImageBuild, context: bytes) -> None:
    """`context` is the code as a gzipped tar."""
    image = shlex.quote(build.image)
    platform = f"--platform {shlex.quote(build.platform)} " if build.platform else ""
    # The Dockerfile stays outside the context, where `COPY .` would pick it up.
    # Its list of files to ignore is empty, since those were never sent.
    script = f"""
        command -v docker >/dev/null || exit {_NO_DOCKER}
        set -e
        folder=$(mktemp -d)
        trap 'chmod -R u+w "$folder"; rm -rf "$folder"' EXIT
        trap 'exit 129' HUP PIPE
        printf %s {shlex.quote(build.dockerfile)} > "$folder/Dockerfile"
        : > "$folder/Dockerfile.dockerignore"
        mkdir "$folder/code"
        tar -xzf - -C "$folder/code"
        docker build {platform}--force-rm --tag {image} --file "$folder/Dockerfile" "$folder/code"
    """
    _run(host, f"build {build.image}", script, context, _build_fix)
    _run(host, f"push {build.image}", f"docker push {image}", b"", lambda *_: _push_fix(build))


def _run(
    host: Host, what: str, script: str, stdin: bytes, fix: Callable[[str | None], str | None]
) -> None:
    last: deque[str] = deque(maxlen=_SHOWN_LINES)

    def show(line: str) -> None:
        if line.strip():
            last.append(line)
            host.progress(line)

    host.progress(what)
    timeout = host.playbook.timeouts.pull
    result = host.connection.run(f"exec 2>&1\n{script}", stdin=stdin, timeout=timeout, on_line=show)
    if result.status == _NO_DOCKER and not last:
        fix_it = "add --host with one that `setup` has set up, or install Docker"
        raise Failed(f"{host.name} has no Docker to build with", fix=fix_it)
    if not result.ok:
        said = "\n".join(last)
        cause = cause_of(said)
        raise Failed(f"could not {what} on {host.name}:\n{said}", fix=fix(cause), cause=cause)


def _build_fix(cause: str | None) -> str | None:
    from provision.catalog import causes

    return cause and causes.cause(cause).advice


def _push_fix(build: ImageBuild) -> str:
    registry = registry_of(build.image)
    login = f"docker login {registry}"
    if re.search(r"(?:^|\.)gcr\.io$|-docker\.pkg\.dev$", registry):
        login = f"gcloud auth configure-docker {registry}"
    return (
        f"check that the repository exists and may be written; to log in where it builds: {login}"
    )
