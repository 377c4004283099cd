"""The checks under plain pytest, where testinfra supplies the hosts."""

import warnings
from collections.abc import Generator
from typing import Any

import pytest

from provision.config.loading import DEFAULT, load_playbook
from provision.errors import BadInput
from provision.redaction import sanitize
from provision.report.model import Check, Status
from provision.verify import fixtures
from provision.verify.backend import HostRunner
from provision.verify.evidence import Evidence, Scope, collect
from provision.verify.plugin import CheckPlugin


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("gpu-provision")
    group.addoption("--playbook", default=DEFAULT, help="the wanted state")
    group.addoption("--quick", action="store_true", help="pull nothing and start no container")


def pytest_configure(config: pytest.Config) -> None:
    if not config.getoption("--hosts", None) and not config.getoption("--help"):
        raise pytest.UsageError("name the hosts, as in --hosts=ssh://dgx1 or --hosts=local://")
    config.pluginmanager.register(fixtures)
    config.pluginmanager.register(_StandalonePlugin(config))


class _StandalonePlugin(CheckPlugin):
    def __init__(self, config: pytest.Config) -> None:
        super().__init__()
        try:
            self._playbook = load_playbook(config.getoption("--playbook"))
        except BadInput as error:
            raise pytest.UsageError(str(error)) from None
        self._quick = config.getoption("--quick")
        self._evidence: dict[str, Evidence] = {}

    def host_of(self, item: Any) -> str:
        return str(item.callspec.params["_testinfra_host"].backend.get_pytest_id())

    @pytest.fixture(scope="module")
    def evidence(self, host: Any) -> Evidence:
        name = host.backend.get_pytest_id()
        if name not in self._evidence:
            runner = HostRunner(host, self._playbook.timeouts.command)
            flag = f"--host {host.backend.get_hostname()}"
            scope = Scope(self._quick, command=lambda task: f"gpu-provision {task} {flag}")
            self._evidence[name] = collect(name, runner, self._playbook, scope, print)
        return self._evidence[name]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        check = self.record(item, call)
        if check is None or check.status is Status.PASS:
            return report
        if check.status is Status.WARN:
            warnings.warn(_text(check), stacklevel=1)
            # A fixture's verdict leaves nothing to call.
            report.outcome = "passed" if call.when == "call" else "skipped"
        else:
            report.outcome = "failed" if check.fails_host and not check.because else "skipped"
        where = (str(item.path), item.location[1] or 0, _text(check))
        report.longrepr = _text(check) if report.failed else where if report.skipped else None
        return report


def _text(check: Check) -> str:
    return sanitize(f"{check.status.value} {check.id}: {check.full_text}")
