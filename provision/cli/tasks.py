"""The tasks. Each one's module is imported only when it runs, which keeps --help quick."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from provision.cli.command import Command, Invocation
from provision.cli.options.bench import BenchOptions
from provision.cli.options.gke import GkeCreateOptions, GkeDeleteOptions
from provision.cli.options.hosts import (
    AdviseOptions,
    ExplainOptions,
    HistoryOptions,
    LoginOptions,
    RollbackOptions,
    SetupOptions,
    StatusOptions,
    UninstallOptions,
    UpstreamOptions,
    VerifyOptions,
)
from provision.cli.options.jobs import (
    AttachOptions,
    JobsOptions,
    LogsOptions,
    PullOptions,
    RunOptions,
    StopOptions,
)
from provision.cli.options.submit import SubmitOptions


def _in_module(name: str) -> Callable[[Any, Invocation], int]:
    return lambda *arguments: int(import_module(f"provision.cli.{name}").run(*arguments))


def _on_host_or_cluster(options: Any, invocation: Invocation) -> int:
    return _in_module("cluster" if options.names_a_cluster else "jobs")(options, invocation)


TASKS = [
    Command("setup", SetupOptions, _in_module("setup")),
    Command("verify", VerifyOptions, _in_module("verify")),
    Command("status", StatusOptions, _in_module("status")),
    Command("login", LoginOptions, _in_module("login")),
    Command("history", HistoryOptions, _in_module("history")),
    Command("rollback", RollbackOptions, _in_module("rollback")),
    Command("uninstall", UninstallOptions, _in_module("uninstall")),
    Command("pull", PullOptions, _in_module("pull")),
    Command("run", RunOptions, _in_module("run")),
    Command("jobs", JobsOptions, _on_host_or_cluster),
    Command("logs", LogsOptions, _on_host_or_cluster),
    Command("attach", AttachOptions, _in_module("jobs")),
    Command("stop", StopOptions, _on_host_or_cluster),
    Command("bench", BenchOptions, _in_module("bench")),
    Command("submit", SubmitOptions, _in_module("submit")),
    Command("advise", AdviseOptions, _in_module("advise")),
    Command("explain", ExplainOptions, _in_module("explain")),
    Command("upstream", UpstreamOptions, _in_module("upstream")),
    Command("gke.create", GkeCreateOptions, _in_module("gke")),
    Command("gke.delete", GkeDeleteOptions, _in_module("gke")),
]
