"""A pod's log, which goes on where it left off when the connection is cut."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from provision.errors import ProvisionError
from provision.training.kube.client import Cluster, NotFound, Unavailable
from provision.training.kube.objects import Pod

Write = Callable[[bytes], None]

_LONGEST_LINE = 2**20
_MOST_TRIES = 5


class PodLog:
    def __init__(
        self, cluster: Cluster, pod: Pod, write: Write, say: Callable[[str], None], tail: int | None
    ) -> None:
        self._cluster, self._pod, self._write, self._tail = cluster, pod, write, tail
        self._say, self._last_warning = say, b""
        self._last = b""  # The latest time of a line that was written.

    def read(self, follow: bool = False) -> None:
        """What has not been written yet."""
        since, tail = self._last.decode() or None, None if self._last else self._tail
        pieces = self._cluster.log(self._pod, follow, tail, since)
        for stamp, text in new_lines(pieces, self._last):
            if stamp:
                self._write(text)
                self._last = max(self._last, stamp)  # Output and errors are stamped apart.
            elif text != self._last_warning:
                self._last_warning, said = text, text.decode(errors="replace").strip()
                self._say(f"warning: the log of {self._pod.name} may be cut short: {said}")


def new_lines(pieces: Iterable[bytes], last: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each line's time and text. The API resumes at a whole second, so it repeats some.

    The kubelet's own complaints come in the same stream, with no time.
    """
    stamp, is_continued, is_new = b"", False, not last
    for line in _lines(pieces):
        if not is_continued:
            first, _, rest = line.partition(b" ")
            stamp, line = (first, rest) if first[:4].isdigit() else (b"", line)
            is_new = is_new or stamp > last
        is_continued = not line.endswith(b"\n")
        if is_new or not stamp:
            yield stamp, line


def _lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for piece in pieces:
        *whole, rest = (rest + piece).split(b"\n")
        yield from (line + b"\n" for line in whole)
        if len(rest) > _LONGEST_LINE:
            yield rest
            rest = b""
    if rest:
        yield rest


class Follower(threading.Thread):
    """Follows one pod until it has ended or gone."""

    def __init__(self, cluster: Cluster, pod: Pod, log: PodLog, wake: threading.Event) -> None:
        super().__init__(daemon=True)
        self._cluster, self._pod, self._log, self._wake = cluster, pod, log, wake
        self._stopping = threading.Event()
        self.error: ProvisionError | OSError | None = None

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        try:
            self._follow()
        except NotFound:
            pass
        except (ProvisionError, OSError) as error:
            self.error = error
        finally:
            self._wake.set()

    def _follow(self) -> None:
        pod: Pod | None = self._pod
        failures = 0
        while pod and not self._stopping.is_set():
            try:
                if pod.has_ended:
                    return self._log.read()
                self._log.read(follow=True)
                self._wake.set()
            except Unavailable:
                failures += pod.has_ended
                if failures >= _MOST_TRIES:
                    raise
            self._stopping.wait(1)
            with suppress(Unavailable):
                pod = self._cluster.get(Pod, pod.name)
        return None
