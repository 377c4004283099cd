"""A site's proxy and certificate authority, for apt and for dockerd."""

from collections.abc import Iterator

from provision.config.network import Proxy
from provision.facts import Facts, files
from provision.facts.services import DOCKER
from provision.steps import docker, units
from provision.steps.changes import HEADER, Change, RunBeforeApt, WriteFile, WriteKey, WriteSource
from provision.steps.desired_state import DesiredState
from provision.steps.step import Step


def plan(facts: Facts, desired: DesiredState) -> Iterator[Change]:
    network = desired.playbook.network
    old = facts.files.get(files.SITE_CA)
    is_new = bool(desired.certificates) and desired.certificates != old
    if is_new:
        yield WriteKey(files.SITE_CA, desired.certificates, old, why=f"trust {network.ca_file}")
    if is_new or facts.system.trust_is_stale:
        update, afresh = (("update-ca-certificates",),), (("update-ca-certificates", "--fresh"),)
        why = "add the site's CA"
        yield RunBeforeApt("update the trusted certificates", update, undo=afresh, why=why)
    with_docker = desired.playbook.docker.package != "none"
    is_unread = is_new or files.SITE_CA in facts.docker.started_before
    if with_docker and facts.docker.running and is_unread:
        yield docker.restart("dockerd reads the trusted certificates once")
    if network.proxy:
        proxy = Proxy.parse(network.proxy)
        yield from _for_apt(facts, proxy, network.no_proxy)
        yield from _for_docker(facts, proxy, network.no_proxy) if with_docker else ()


def _for_apt(facts: Facts, proxy: Proxy, direct: tuple[str, ...]) -> Iterator[Change]:
    url, settings = f"{proxy.scheme}://{proxy.address}", HEADER
    for scheme in ("http", "https"):
        settings += f'Acquire::{scheme}::Proxy "{url}";\n'
        settings += "".join(f'Acquire::{scheme}::Proxy::{host} "DIRECT";\n' for host in direct)
    if (old := facts.files.get(files.APT_PROXY)) != settings:
        yield WriteSource(files.APT_PROXY, settings, old, why="send apt through the proxy")

    # Apart, since every user must be able to read apt.conf.d. apt 1.6 takes only the second line.
    login = "".join(
        f"machine {machine} login {proxy.user} password {proxy.password}\n"
        for machine in (url, proxy.address)
    )
    if proxy.user and (old := facts.files.get(files.APT_PROXY_LOGIN)) != login:
        yield WriteSource(files.APT_PROXY_LOGIN, login, old, secret=True, why="the proxy's login")


def _for_docker(facts: Facts, proxy: Proxy, direct: tuple[str, ...]) -> Iterator[Change]:
    # A file, since any user can ask systemd for a unit's own variables.
    exempt = ",".join(("localhost", "127.0.0.1", *direct))
    wanted = {
        files.DOCKER_PROXY: f"HTTP_PROXY={proxy.url}\nHTTPS_PROXY={proxy.url}\nNO_PROXY={exempt}\n",
        files.DOCKER_PROXY_UNIT: f"{HEADER}[Service]\nEnvironmentFile={files.DOCKER_PROXY}\n",
    }
    why = "send dockerd through the proxy"
    writes = [
        WriteFile(path, text, facts.files.get(path), secret=path == files.DOCKER_PROXY, why=why)
        for path, text in wanted.items()
        if facts.files.get(path) != text
    ]
    yield from writes
    daemon = facts.docker.daemon
    if writes or (daemon and not daemon.has_proxy) or {*wanted} & {*facts.docker.started_before}:
        yield units.reload(DOCKER, why)
        if facts.docker.running or not facts.docker.installed:
            yield docker.restart(why)


STEP = Step(
    "network",
    plan,
    ["docker", "system"],
    [*docker.READ_AT_START, files.APT_PROXY, files.APT_PROXY_LOGIN],
)
