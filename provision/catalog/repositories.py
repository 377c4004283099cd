"""Where the vendors' packages and signing keys are."""

from dataclasses import dataclass, replace

from provision import catalog
from provision.catalog.platforms import platforms
from provision.config.playbook import Mirror


@dataclass(frozen=True)
class Repository:
    title: str
    file: str
    suite: str
    url: str = ""  # Empty for the distribution's own archive.
    key_url: str = ""
    fingerprint: str = ""
    component: str = ""
    older_urls: tuple[str, ...] = ()  # The same repository.
    retired_urls: tuple[str, ...] = ()  # Beginnings of URLs that it replaces.
    preferences: str = ""
    name: str = ""


def repository(name: str, mirror: Mirror, release: str, codename: str, cpu: str) -> Repository:
    """The catalog's entry for one host, with whatever the playbook overrides."""
    entry = catalog.load("repositories", dict[str, Repository])[name]
    cuda_key = platforms().release(release).cuda_key
    host = {
        "distribution": release.split()[0],
        "codename": codename,
        "cuda_release": release.replace(" ", "").replace(".", ""),
        "cuda_architecture": platforms().architectures[cpu],
        "cuda_key": cuda_key,
        "cuda_fingerprint": platforms().cuda_keys[cuda_key],
    }
    url = mirror.url.rstrip("/") or entry.url.format(**host)
    fingerprint = mirror.fingerprint.replace(" ", "").upper() or entry.fingerprint.format(**host)
    return replace(
        entry,
        name=name,
        file=entry.file.format(**host),
        url=url,
        older_urls=() if mirror.url else entry.older_urls,
        suite=entry.suite.format(**host),
        key_url=mirror.key_url or entry.key_url.format(url=url, fingerprint=fingerprint, **host),
        fingerprint=fingerprint,
    )
