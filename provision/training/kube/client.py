"""Requests to one namespace, each with a timeout, and with errors that say what to do."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import msgspec

from provision.errors import Failed, ProvisionError, Refused, Unreachable
from provision.training.kube import kubeconfig, tls
from provision.training.kube.manifests import CONTAINER, Manifest
from provision.training.kube.objects import KINDS, Object, Part, Pod

T = TypeVar("T", bound=Part)
Kind = TypeVar("Kind", bound=Object)

TIMEOUT = 30
_FOLLOW_TIMEOUT = 300  # A log that says nothing for so long may be a dead connection.


class NotFound(Refused):
    """The object, or its namespace, is not there."""


class Conflict(Refused):
    """Another object has that name."""


class Forbidden(Unreachable):
    """The user, a quota or a policy does not allow it."""


class Unavailable(Unreachable):
    """No answer, or one that may be different in a moment."""


class _ErrorBody(Part, frozen=True):
    message: str


class _Items(Part, frozen=True):
    items: list[msgspec.Raw]


class Cluster:
    def __init__(self, place: kubeconfig.KubeContext, timeout: int | None = None) -> None:
        self.context, self.namespace = place.context, place.namespace
        self.timeout = timeout or TIMEOUT
        self._api = kubeconfig.log_in(place)

    def __str__(self) -> str:
        return f"{self.context}/{self.namespace}"

    def get(self, kind: type[Kind], name: str) -> Kind | None:
        try:
            return self._decode(self._request("GET", f"{kind.path}/{name}"), kind)
        except NotFound:
            return None

    def find(self, kind: type[Kind], labels: str = "", fields: str = "") -> list[Kind]:
        answer = self._request("GET", kind.path, {"labelSelector": labels, "fieldSelector": fields})
        return [self._decode(item, kind) for item in self._decode(answer, _Items).items]

    def create(self, manifest: Manifest, dry_run: bool = False) -> Object:
        kind = KINDS[manifest["kind"]]
        query = {"fieldValidation": "Strict", "dryRun": "All" if dry_run else ""}
        return self._decode(self._request("POST", kind.path, query, manifest), kind)

    def patch(self, found: Object, change: Manifest) -> None:
        self._request("PATCH", f"{found.path}/{found.name}", body=change)

    def delete(self, found: Object, grace: int | None = None) -> None:
        """That very object, and never a newer one of the same name."""
        options = {
            "preconditions": {"uid": found.metadata.uid},
            "propagationPolicy": "Background",
            "gracePeriodSeconds": grace,
        }
        with suppress(NotFound, Conflict):
            self._request("DELETE", f"{found.path}/{found.name}", body=options)

    def log(self, pod: Pod, follow: bool, tail: int | None, since: str | None) -> Iterator[bytes]:
        """In pieces, as they come. Each line begins with its time and a space."""
        query = {"container": CONTAINER, "timestamps": "true", "follow": "true" if follow else ""}
        query |= {"sinceTime": since or "", "tailLines": "" if tail is None else str(tail)}
        timeout = _FOLLOW_TIMEOUT if follow else self.timeout
        with self._open("GET", f"{pod.path}/{pod.name}/log", query, None, timeout) as answer:
            yield from answer.stream(2**16)

    def _request(
        self, method: str, path: str, query: Mapping[str, str] = {}, body: Manifest | None = None
    ) -> bytes:
        with self._open(method, path, query, body, self.timeout) as answer:
            return bytes(answer.data)

    @contextmanager
    def _open(
        self,
        method: str,
        path: str,
        query: Mapping[str, str],
        body: Manifest | None,
        timeout: int,
    ) -> Iterator[Any]:
        """Not through the generated calls, which cannot resume a log at a given time."""
        from kubernetes.client.exceptions import ApiException
        from urllib3.exceptions import HTTPError

        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = self._api.param_serialize(
            method,
            path.format(namespace=self.namespace),
            query_params=[pair for pair in query.items() if pair[1]],
            header_params={"Accept": "application/json, */*", "Content-Type": content},
            body=body,
            auth_settings=["BearerToken"],
        )
        try:
            answer = self._api.call_api(*request, _request_timeout=(self.timeout, timeout)).response
            try:
                if answer.status >= 300:
                    raise self._error(answer.status, answer.data)
                yield answer
            finally:
                answer.close()  # Unless all was read, in which case the connection is used again.
        except (ApiException, HTTPError, OSError) as error:
            reason = error.reason if isinstance(error, ApiException) else error
            server = self._api.configuration.host
            message, fix = tls.diagnosis(error, server) or (
                f"cannot reach {server}: {reason}",
                "check the network, and that the cluster still exists",
            )
            raise Unavailable(message, fix=fix) from None

    def _error(self, status: int, body: bytes) -> ProvisionError:
        try:
            said = msgspec.json.decode(body, type=_ErrorBody).message
        except (msgspec.DecodeError, UnicodeError):
            said = f"HTTP {status}: {body[:200].decode(errors='replace')}"
        if status == 401:
            return Unreachable(said, fix="log in again, until `kubectl get pods` works")
        if status == 403:
            return Forbidden(said, fix="choose another --namespace, or ask the administrator")
        if status == 404:
            return NotFound(said, fix="check --namespace")
        if status == 409:
            return Conflict(said, fix="choose another --name")
        if status == 429 or status >= 500:
            return Unavailable(said, fix="try again in a moment")
        return Refused(said)

    def _decode(self, data: bytes | msgspec.Raw, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(data, type=kind)
        except msgspec.DecodeError as error:
            raise Failed(f"the server does not answer as Kubernetes does: {error}") from None
