"""The lab host of real parts, after its first `setup`."""

import pytest

from tests.cli import Cli
from tests.e2e.conftest import FirstSetup, boot, cli, lab, wheel  # noqa: F401
from tests.lab.machine import architecture
from tests.leaving_out import leave_out


@pytest.fixture(scope="session")
def first(lab, tmp_path_factory):  # noqa: F811
    if architecture() != "amd64":
        leave_out("Debian has these builds of nvidia-smi only for amd64")
    host = lab.up("dgx1", "real-parts")
    boot_id, invoke = host.boot_id(), Cli(tmp_path_factory.mktemp("dgx1"), lab.environment)
    outcome = invoke("setup", "--host", "dgx1", "--reboot", "--json")
    done = FirstSetup(outcome, host.boot_id() != boot_id, host.freeze(lab.state / "dgx1"))
    lab.remove(host)
    return done


@pytest.fixture
def ready(boot, first):  # noqa: F811
    return boot("real-parts", first.snapshot)


@pytest.fixture(scope="module")
def shared(lab, first):  # noqa: F811
    host = lab.up("shared", "real-parts", first.snapshot)
    host.sh("cp -a /run/lab /run/as-it-was")
    yield host
    lab.remove(host)
