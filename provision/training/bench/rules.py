"""Which results pass, and where they are saved."""

import secrets
import time
from collections.abc import Sequence
from pathlib import Path

from provision.errors import Failed, Refused
from provision.report.model import Report
from provision.training.bench import comparison
from provision.training.bench.results import BenchRun, Comparison

RESULTS = Path(".gpu-provision/bench")


def compare(
    runs: Sequence[BenchRun],
    baseline: Sequence[BenchRun],
    tolerance: float | None,
    max_overhead: float | None,
) -> list[Comparison]:
    tolerance = comparison.TOLERANCE if tolerance is None else tolerance
    return [
        *comparison.with_native(runs, max_overhead),
        *comparison.with_peers(runs, tolerance),
        *(comparison.with_baseline(runs, baseline, tolerance) if baseline else ()),
    ]


def record_failures(comparisons: Sequence[Comparison], report: Report) -> None:
    hosts = {host.name: host for host in report.hosts}
    for each in comparisons:
        if not each.ok:
            error = (Refused if each.verdict == "unlike" else Failed)(each.summary)
            if each.source in hosts:
                hosts[each.source].fail(error)
            else:
                report.error = report.error or error


def where_to_save(save: str | None, baseline: str | None, report: Report) -> Path | None:
    """Runs that were read from logs are saved only on request."""
    path = Path(save).expanduser() if save else None
    if path and baseline and report.exit_code:  # Or a regression would pass the next time.
        path = None if path.resolve() == Path(baseline).expanduser().resolve() else path
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.json"
    return path or (RESULTS / name if report.hosts else None)
