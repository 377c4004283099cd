import subprocess
import time

import pytest

from tests.unit.core.machine import Machine


@pytest.fixture(autouse=True)
def no_sleep_and_no_programs(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    monkeypatch.setattr(subprocess.Popen, "__init__", _refuse)


def _refuse(_, command, *args, **options):
    raise RuntimeError(f"a test of the core started {command}")


@pytest.fixture
def machine():
    return Machine()
