"""What ssh would do and we do not. Each is said once a run, however many hosts it concerns."""

import threading

from provision.terminal import Terminal


class Notices:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._said: set[str] = set()
        self._lock = threading.Lock()

    def say(self, host: str, text: str) -> None:
        with self._lock:
            is_new = text not in self._said
            self._said.add(text)
        if is_new:
            self._terminal.say(host, f"note: {text}")
