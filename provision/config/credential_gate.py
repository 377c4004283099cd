"""A secret is tried on one host first, so that a wrong one does not lock an account everywhere."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from provision.errors import ProvisionError

_PATIENCE = 10  # Seconds, after which a host that hangs gives the next its turn.


class CredentialGate:
    def __init__(self, secret_name: str) -> None:
        self._name = secret_name
        self._turn = threading.Condition()
        self._trials = 0
        self._is_proven = False
        self._rejection: ProvisionError | None = None

    @contextmanager
    def trial(self, is_rejection: Callable[[ProvisionError], bool]) -> Iterator[None]:
        """A block that ends without an error proves the secret."""
        self._wait_for_a_turn()
        try:
            yield
            self._is_proven = True
        except ProvisionError as error:
            if is_rejection(error) and not self._is_proven:
                self._rejection = error
            raise
        finally:
            with self._turn:
                self._trials = 0
                self._turn.notify_all()

    def _wait_for_a_turn(self) -> None:
        with self._turn:
            while (seen := self._trials) and not (self._is_proven or self._rejection):
                if not self._turn.wait(_PATIENCE) and self._trials == seen:
                    break
            if (first := self._rejection) and not self._is_proven:
                message = f"{self._name} was not tried here, since it has been rejected once"
                raise type(first)(message, fix=first.fix, cause=first.cause)
            self._trials += 1
