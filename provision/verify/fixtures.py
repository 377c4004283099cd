"""What a check can ask for, under `verify` and under plain pytest. Each supplies `evidence`."""

import pytest

from provision.config.playbook import Playbook
from provision.facts import Facts
from provision.verify.evidence import Evidence, Scope
from provision.verify.verdicts import Seen, Verdict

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


def _probe_fixture(name: str) -> object:
    """Gives the probe of that name, or raises the verdict that `Evidence` has in its place."""

    def probe(evidence: Evidence) -> object:
        if isinstance(found := getattr(evidence, name), Verdict):
            raise found
        return found

    return pytest.fixture(probe, name=name)


login = _probe_fixture("login")
access = _probe_fixture("access")
container = _probe_fixture("container")
cuda = _probe_fixture("cuda")
frameworks = _probe_fixture("frameworks")
