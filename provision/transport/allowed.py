"""The algorithms that ssh_config allows. `ssh -G` has already applied +, - and wildcards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_LEAST_RSA_BITS = 1024  # What ssh required before it had an option for it.


@dataclass(frozen=True)
class Allowed:
    option: str
    names: tuple[str, ...] | None  # None when this ssh is too old to print the option.

    def allows(self, name: str) -> bool:
        return self.names is None or name in self.names

    def among(self, ours: Sequence[str]) -> tuple[str, ...]:
        """In the user's order."""
        return tuple(name for name in self.names or ours if name in ours)


@dataclass(frozen=True)
class Algorithms:
    key_exchanges: Allowed
    ciphers: Allowed
    macs: Allowed
    host_keys: Allowed
    ca_signatures: Allowed
    user_keys: Allowed
    least_rsa_bits: int


def parse(option: Mapping[str, str]) -> Algorithms:
    def allowed(*spellings: str) -> Allowed:
        for name in spellings:
            if name.lower() in option:
                return Allowed(name, tuple(option[name.lower()].split(",")))
        return Allowed(spellings[0], None)

    return Algorithms(
        key_exchanges=allowed("KexAlgorithms"),
        ciphers=allowed("Ciphers"),
        macs=allowed("MACs"),
        host_keys=allowed("HostKeyAlgorithms"),
        ca_signatures=allowed("CASignatureAlgorithms"),
        user_keys=allowed("PubkeyAcceptedAlgorithms", "PubkeyAcceptedKeyTypes"),  # Before 8.5.
        least_rsa_bits=int(option.get("requiredrsasize", _LEAST_RSA_BITS)),
    )
