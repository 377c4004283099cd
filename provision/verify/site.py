"""A site's own testinfra tests, which need no marker. A file that cannot be loaded is unknown."""

import io
import re
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import pytest

from provision.report.model import Check, Status
from provision.verify.results import CheckSpec
from provision.verify.session import HOST_ID, PytestSession


class SiteSession(PytestSession):
    def __init__(self, ours: PytestSession) -> None:
        super().__init__(list(ours.hosts.values()))
        self.results_by_host = ours.results_by_host

    def spec_of(self, item: Any) -> CheckSpec:
        file, *names = item.nodeid.partition("[")[0].split("::")
        words = [*Path(file).with_suffix("").parts, *names]
        marked = super().spec_of(item) if item.get_closest_marker("check") else None
        name = marked.id if marked else ".".join(word.removeprefix("test_") for word in words)
        cases = re.sub(rf"^{HOST_ID}_?\d*-?|-{HOST_ID}_?\d*", "", item.callspec.id)
        id_ = f"site.{name.removeprefix('site.')}" + (f"[{cases}]" if cases else "")
        return CheckSpec(id_, marked.needs, marked.follows) if marked else CheckSpec(id_)

    def could_not_load(self, name: str, why: str) -> None:
        check = Check(f"site.{name}", Status.UNKNOWN, "could not be loaded", evidence=why[-600:])
        for host in self.hosts:
            self.results_by_host[host].record(CheckSpec(check.id), check)

    def run_site(self, folder: Path) -> None:
        said = io.StringIO()
        with redirect_stdout(said), redirect_stderr(said):
            status = self.run(folder, "--continue-on-collection-errors", "--tb=line")
        if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            self.could_not_load("checks", said.getvalue().strip())
