"""The options that bear on trust, and that paramiko cannot follow. None is on by default."""

from collections.abc import Iterator, Mapping

_OFF = ("no", "false")
_REKEY_BYTES = 2**29  # paramiko's own limit.
_INSTEAD = {
    "VerifyHostKeyDNS": "host keys are checked against known hosts, and not against DNS",
    "NoHostAuthenticationForLocalhost": "the key of localhost is checked like any other",
    "GSSAPIKeyExchange": "a host proves itself by its key, and not by Kerberos",
    "HostbasedAuthentication": "only keys and passwords are tried",
    "PKCS11Provider": "to use its keys, load them with ssh-add -s",
    "BindAddress": "the system chooses the address to connect from",
    "BindInterface": "the system chooses the interface to connect from",
}


def warnings(option: Mapping[str, str]) -> Iterator[str]:
    """`option` is what `ssh -G` printed."""
    for name, instead in _INSTEAD.items():
        if option.get(name.lower(), "no") not in _OFF:
            yield f"{name} is ignored: {instead}"
    if option.get("pubkeyauthentication") == "host-bound":
        yield "PubkeyAuthentication host-bound is taken as yes: no signature names the host's key"
    size, seconds = map(int, option.get("rekeylimit", "0 0").split())
    if seconds or 0 < size < _REKEY_BYTES:
        yield "RekeyLimit is ignored: keys are renewed every 512 MiB, or when the host asks"
