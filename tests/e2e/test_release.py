"""Programs and files of release 0.1.0, on one host. The rest is in tests/unit/release."""

import json
import shutil
from urllib.parse import quote

import pytest

from tests.cli import INVOKE, Cli
from tests.e2e import faults, probes
from tests.lab import keys
from tests.lab.machine import architecture
from tests.lab.server import PROXY_PASSWORD, PROXY_PORT
from tests.unit.release import programs
from tests.unit.release.interfaces import RELEASE, assert_as_released, breaks, lost, recorded, shape
from tests.unit.release.programs import HOST, ON_HOST

JOURNAL = "/var/lib/gpu-provision/journal.jsonl"
JOBS = f"/home/ops/.local/state/gpu-provision/jobs/{HOST}"
RECORD = f".gpu-provision/hosts/{HOST}.json"
LINES = (RELEASE / "journal.jsonl").read_text().splitlines(keepends=True)
ENTRIES = list(map(json.loads, LINES))


@pytest.fixture(scope="module")
def host(lab, noble):
    host = lab.up(HOST, "server-noble", noble.snapshot)
    yield host
    lab.remove(host)


class Steps(dict):
    """Runs a program's steps, holds each to the release's answer, and keeps the outcomes."""

    def __init__(self, cli):
        self.cli = cli

    def __call__(self, name, task, *words, expect=0):
        self[name] = self.cli(task, "--json", *words, expect=expect)
        assert_as_released(name, self[name].document)


@pytest.fixture
def step(host, cli):
    return Steps(cli)


@pytest.fixture
def journal(host):
    own = host.path(JOURNAL).read_text()
    yield
    host.path(JOURNAL).write_text(own)


def put_record(cli, name):
    (cli.folder / "hosts.ini").write_text(programs.INVENTORY)
    (cli.folder / RECORD).parent.mkdir(parents=True, exist_ok=True)
    text = (RELEASE / f"records/{name}.json").read_text()
    (cli.folder / RECORD).write_text(text.replace("/home/ada/site", str(cli.folder)))


def read(file):
    return json.loads(file.read_text())


def test_a_first_setup_answers_and_journals_as_it_did(noble, host):
    assert_as_released("setup", noble.outcome.document)
    first = [entry for entry in ENTRIES if entry["run"] == ENTRIES[0]["run"]]
    assert not breaks(shape(first), shape(probes.journal(host)))


def test_checks_and_the_host_fixture_are_as_they_were(step, cli):
    programs.checks(step, cli.folder)
    assert not {*recorded("ids")["checks"]} - {*step["verify"].checks}
    assert step["verify"].checks["site.site"]["status"] == "pass"


def test_upstream_answers_as_it_did(lab, host, tmp_path):
    proxy = f"http://lab:{quote(PROXY_PASSWORD, safe='')}@127.0.0.1:{PROXY_PORT}"
    variables = {"https_proxy": proxy, "SSL_CERT_FILE": keys.folder() / "ca.crt"}
    inside = ("nsenter", f"--net=/run/netns/{lab.network.name}", *INVOKE)
    programs.upstream(Steps(Cli(tmp_path, lab.environment | variables, inside)), architecture())


def test_the_releases_journal_and_record_open_whole(host, journal, cli):
    host.path(JOURNAL).write_text("".join(LINES))
    put_record(cli, "rolled-back")

    runs = cli("history", "--json").host["runs"]

    first, upgrade, rollback = dict.fromkeys(entry["run"] for entry in ENTRIES)
    assert [(run["id"], run["task"], run["finished"], run["taken_back_by"]) for run in runs] == [
        (first, "setup", True, None),
        (upgrade, "setup", True, rollback),
        (rollback, "rollback", True, None),
    ]
    changes = [
        {"packages": [], "state": "done"}
        | {key: entry[key] for key in ("step", "summary", "packages") if key in entry}
        for entry in ENTRIES
        if entry["event"] == "begin"
    ]
    assert not lost(changes, [change for run in runs for change in run["changes"]])
    assert cli("verify", "--quick", "--json").checks["hardware.count"]["status"] == "pass"


def test_setup_by_name_does_without_the_inventory_of_an_earlier_one(host, cli):
    put_record(cli, "rolled-back")
    (cli.folder / "hosts.ini").unlink()
    assert "keeps its recorded settings" in cli("setup", *ON_HOST, "--dry-run").stderr


def test_the_releases_jobs_open_whole(host, cli):
    shutil.copytree(RELEASE / "jobs", host.path(JOBS), dirs_exist_ok=True)
    folders = sorted(RELEASE.glob("jobs/*/*"))
    for folder in folders:
        host.sh(f"ln -sfn {folder.name} {JOBS}/{folder.parent.name}/latest")
    host.sh("chown -R ops: /home/ops")

    jobs = {job["name"]: job for job in cli("jobs", *ON_HOST, "--json").host["jobs"]}

    for folder, state in zip(folders, ("failed", "stopped"), strict=True):
        stored = read(folder / "job.json") | read(folder / "end.json") | {"state": state}
        shown = ("name", "state", "image", "gpus", "started", "ended", "exit_code")
        assert not lost({key: stored[key] for key in shown}, jobs[stored["name"]])
        log = cli("logs", *ON_HOST, "--name", stored["name"]).stdout
        assert log == (folder / "log").read_text()


@pytest.mark.full
def test_jobs_answer_and_are_stored_as_they_were(step, host):
    programs.jobs(step)
    for file in RELEASE.glob("jobs/*/*/*.json"):
        today = host.path(f"{JOBS}/{file.parents[1].name}/latest/{file.name}")
        assert not breaks(shape(read(file)), shape(read(today)))


@pytest.mark.full
def test_bench_answers_as_it_did_and_takes_the_releases_result_as_a_baseline(step, cli):
    programs.benchmark(step)
    (saved,) = cli.folder.glob(".gpu-provision/bench/*.json")
    assert_as_released("bench", read(saved))
    against = ("--baseline", RELEASE / "bench.json", "--repeat=2", "--json")
    (comparison,) = cli("bench", *ON_HOST, *against, *programs.BENCH).document["comparisons"]
    assert (comparison["kind"], comparison["verdict"]) == ("baseline", "same")


@pytest.mark.full
def test_a_rollback_that_does_not_verify_exits_0_on_a_host_with_another_fault(host, cli):
    host.sh(f"useradd ada; {faults.state('remap_failure=Yes')}")
    try:
        cli("setup", *ON_HOST, "--set=docker.users=ada", "--no-verify")
        cli("rollback", *ON_HOST, "--no-verify")
    finally:
        host.sh("rm /run/lab/state-1")


@pytest.mark.full
def test_what_the_release_changed_is_rolled_back_and_uninstalled(step, host, cli):
    """The last, since it leaves the host bare."""
    packages = probes.installed(host)
    programs.upgrade(step, cli.folder)
    assert probes.installed(host) != packages
    host.path(JOURNAL).write_text("".join(each for each in LINES if '"task":"setup"' in each))
    put_record(cli, "upgraded")

    programs.roll_back(step)

    assert probes.installed(host) == packages
    assert read(cli.folder / RECORD)["settings"] == recorded("records/rolled-back")["settings"]

    host.path(JOURNAL).write_text("".join(LINES))
    programs.uninstall(step)

    assert not [name for name in probes.installed(host) if "nvidia" in name or "docker" in name]
    assert "docker" not in host.sh("id -Gn ops")
