"""What the tasks share that work on one job, on one host."""

from collections.abc import Callable

from provision.cli import selection
from provision.cli.command import Invocation
from provision.cli.options.hosts import HostOptions
from provision.cli.output import JobOutput, OutputClosed
from provision.cli.session import Session
from provision.config.ranges import fold
from provision.errors import BadInput, State
from provision.fleet.parallel import record_failure


class OneHost(JobOutput):
    def __init__(
        self, options: HostOptions, invocation: Invocation, default_to_known: bool = False
    ) -> None:
        chosen = (selection.named_or_known if default_to_known else selection.as_set_up)(options)
        if len(chosen) != 1:
            names = fold([target.name for target in chosen])
            raise BadInput(f"a job is on one host, and this names {names}", fix="give one --host")
        super().__init__(options.json)
        self._invocation = invocation
        self._session = Session(chosen, options, invocation, self.terminal)
        self.host = self._session.hosts[0]
        self.after_close: Callable[[], int] = lambda: 0  # Once the connection is closed.
        self._notes_shown = 0

    def run(self, work: Callable[[], object]) -> int:
        """On this thread, so that the work sees Ctrl-C itself."""
        host = self.host

        def attempt() -> None:
            host.report.state = State.UNCHANGED
            try:
                work()
            except OutputClosed:
                pass
            except Exception as error:
                record_failure(host, error)

        report = self._session.collect(attempt)
        self.show_notes()
        return self.finish(report)

    def show_notes(self) -> None:
        notes = self.host.report.notes
        for note in notes[self._notes_shown :]:
            self.print_status(f"note: {note}")
        self._notes_shown = len(notes)

    def command(self, task: str, name: str) -> str:
        return f"{selection.command_for(self._invocation, task, self.host.target)} --name {name}"
