"""`bench`: measure hosts or read logs, compare, save and report."""

import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from provision.cli import bench_flags, selection
from provision.cli.command import Invocation
from provision.cli.options.bench import BenchOptions
from provision.errors import BadInput, ProvisionError
from provision.redaction import sanitize
from provision.report import json
from provision.report.model import Report
from provision.report.text import Writer
from provision.training.bench import files, rules, text
from provision.training.bench.results import BenchRun


def run(options: BenchOptions, invocation: Invocation) -> int:
    bench_flags.check(options)
    reader = bench_flags.reader(options)
    baseline = files.read_runs(options.baseline, reader) if options.baseline else []
    if baseline and not any(each.complete and each.place != "native" for each in baseline):
        raise BadInput(f"no run in {options.baseline} reached its end, so it is no baseline")
    if options.save:
        files.check_writable(Path(options.save).expanduser())
    if options.from_log:
        report = Report()
        runs = [each for name in options.from_log for each in files.read_runs(name, reader)]
    else:
        report, runs = _measure(options, invocation, baseline)

    failed = [host for host in report.hosts if host.state.exit_code]
    names = {host.name for host in failed}
    usable = [each for each in runs if each.source not in names]
    comparisons = rules.compare(usable, baseline, options.tolerance, options.max_overhead)
    rules.record_failures(comparisons, report)
    more = {"runs": msgspec.to_builtins(runs), "comparisons": msgspec.to_builtins(comparisons)}
    path = rules.where_to_save(options.save, options.baseline, report)
    unsaved = _save(json.render(report, **more), path) if runs and path else None
    report.error = report.error or unsaved
    if options.json:
        print(json.render(report, **more))
    else:
        if runs:
            print(text.render(runs, comparisons, sys.stdout.encoding or "utf-8"), flush=True)
        Writer(sys.stdout).hosts(failed)
    if unsaved:
        Writer(sys.stderr).error(invocation.binary, unsaved)
    return report.exit_code


def _measure(
    options: BenchOptions, invocation: Invocation, baseline: Sequence[BenchRun]
) -> tuple[Report, list[BenchRun]]:
    from provision.cli.session import Session
    from provision.fleet.host import Host
    from provision.training.bench.measurement import measure

    plan = bench_flags.plan(options, baseline)
    if not options.save:
        files.check_writable(rules.RESULTS / "result.json")
    session = Session(selection.as_set_up(options), options, invocation)
    found: dict[str, list[BenchRun]] = {host.name: [] for host in session.hosts}

    def work(host: Host) -> None:
        for each in measure(host, plan):
            found[host.name].append(each)  # One by one, so that a failure keeps the earlier ones.

    report = session.collect_each(work)
    for host in report.hosts:
        for note in host.notes if not host.state.exit_code else ():
            print(sanitize(f"{host.name}: note: {note}"), file=sys.stderr)
    return report, [each for runs in found.values() for each in runs]


def _save(document: str, path: Path) -> ProvisionError | None:
    try:
        files.check_writable(path)
        files.save(path, document)
    except BadInput as error:
        return error
    print(sanitize(f"Saved as {path}"), file=sys.stderr)
    return None
