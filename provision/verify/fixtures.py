"""What a check can ask for, under `verify` and under plain pytest. Each supplies `evidence`."""

from typing import TypeVar

import pytest

from provision.config.playbook import Playbook
from provision.facts import Facts
from provision.verify.evidence import Evidence, Scope
from provision.verify.probes import ContainerProbe, CudaProbe, FrameworkProbe
from provision.verify.registry import AccessProbe, LoginProbe
from provision.verify.verdicts import Seen, Verdict

T = TypeVar("T")

SEEN = pytest.StashKey[str]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "check(id, needs=[], follows=[]): and the checks before it")
    config.addinivalue_line("markers", "reads(*facts, files=[]): what a check uses of `facts`")


@pytest.fixture(autouse=True)
def _for_each_host(evidence: Evidence) -> None:
    pass


@pytest.fixture
def seen(request: pytest.FixtureRequest) -> Seen:
    return lambda detail: request.node.stash.__setitem__(SEEN, detail)


@pytest.fixture(scope="module")
def facts(evidence: Evidence) -> Facts:
    return evidence.facts


@pytest.fixture(scope="module")
def playbook(evidence: Evidence) -> Playbook:
    return evidence.playbook


@pytest.fixture
def scope(evidence: Evidence) -> Scope:
    return evidence.scope


@pytest.fixture
def login(evidence: Evidence) -> LoginProbe:
    return _or_raise(evidence.login)


@pytest.fixture
def access(evidence: Evidence) -> AccessProbe:
    return _or_raise(evidence.access)


@pytest.fixture
def container(evidence: Evidence) -> ContainerProbe:
    return _or_raise(evidence.container)


@pytest.fixture
def cuda(evidence: Evidence) -> CudaProbe:
    return _or_raise(evidence.cuda)


@pytest.fixture
def frameworks(evidence: Evidence) -> FrameworkProbe:
    return _or_raise(evidence.frameworks)


def _or_raise(probe: T | Verdict) -> T:
    if isinstance(probe, Verdict):
        raise probe
    return probe
