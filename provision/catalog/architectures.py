"""What an image needs in order to run on a GPU's architecture."""

from dataclasses import dataclass

from provision import catalog


@dataclass(frozen=True)
class Architecture:
    capability: float
    first_cuda: str


def architectures() -> dict[str, Architecture]:
    return catalog.load("architectures", dict[str, Architecture])
