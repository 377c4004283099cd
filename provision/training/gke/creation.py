"""`gke.create`: make what is missing, and point this machine at it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from provision.errors import BadInput, ProvisionError, Refused
from provision.plan.plan import Plan
from provision.steps.changes import Run
from provision.training.gke import causes, changes, client, facts, readiness, sizing
from provision.training.gke.base import GkeTask, had_no_effect
from provision.training.gke.changes import ClusterLocation
from provision.training.gke.cluster_spec import ZONE, ClusterSpec
from provision.training.gke.gcloud import Gcloud
from provision.training.gke.resources import GkeCluster


class Creation(GkeTask):
    _place: ClusterLocation

    def __init__(self, spec: ClusterSpec) -> None:
        super().__init__(spec.address)
        self._spec = spec
        self.details |= dict.fromkeys(("context", "repository"))

    def _plan(self, gcloud: Gcloud, project: facts.Project, waits: bool) -> Plan:
        spec, nodes = self._spec, self._spec.nodes
        if not client.read(gcloud.program).has_auth_plugin:
            raise causes.error("gke-auth-plugin-missing")
        enabled = facts.apis(gcloud)
        if spec.may_create and facts.is_billed(gcloud) is False:  # First, since every API needs it.
            raise causes.error("gke-billing", f"project {project.id} has no billing", project.id)
        readiness.require_apis(spec, project.id, enabled)

        same_name = self._clusters(gcloud, "PROVISIONING" if waits else None)
        cluster = readiness.find_cluster(self.address, same_name)
        location = cluster.location if cluster else _new_zone(spec, project, same_name)
        self._place = ClusterLocation(self.address.name, project.id, location)
        self.details |= {"zone": location, "context": self._place.context}
        if cluster:
            readiness.require_working(cluster, self._place)
            readiness.require_as_asked(cluster, nodes)
            rest = tuple(self._other_changes(gcloud, cluster))
            notes = self._notes(cluster)
            if nodes.scopes or nodes.driver or nodes.service_account:
                notes.insert(0, "--scopes, --driver and --service-account shape only a new cluster")
            return Plan(rest, tuple(notes))

        sizing.require_available(nodes, location, facts.accelerators(gcloud))
        size = sizing.size(nodes, facts.machine(gcloud, sizing.machine_type(nodes), location))
        unchecked = tuple(sizing.check_on_demand(size))
        unchecked += tuple(sizing.check_quotas(size, facts.quotas(gcloud, location), project.id))
        # What is quick and cheap comes first, so that its failure leaves no GPUs running.
        *first, last = self._other_changes(gcloud, None)
        return Plan((*first, changes.create_cluster(self._place, size, nodes), last), unchecked)

    def _other_changes(self, gcloud: Gcloud, cluster: GkeCluster | None) -> Iterator[Run]:
        """The changes other than making the cluster. Its credentials come last."""
        place, name, here = self._place, self._spec.repository, client.read(gcloud.program)
        found = facts.repository(gcloud, name, place.location) if name else None
        if found:
            changes.require_docker_format(found)
        if name and (found or self._spec.may_create):
            self.details["repository"] = place.images(name)
            if not found:
                yield changes.create_repository(place, name)
            yield from changes.let_docker_push(place, here)
        yield from changes.fetch_credentials(place, cluster, here)

    def _notes(self, cluster: GkeCluster) -> list[str]:
        notes = list(readiness.cluster_notes(cluster, self._spec.nodes))
        if images := self.details["repository"]:
            notes.append(f"push images under {images}/")
        elif self._spec.repository:
            notes.append(f"its region has no repository called {self._spec.repository}")
        return notes

    def _prove(self, gcloud: Gcloud) -> list[str]:
        cluster = readiness.find_cluster(self.address, self._clusters(gcloud, "PROVISIONING"))
        if cluster is None:
            raise had_no_effect("create the cluster")
        readiness.require_working(cluster, self._place)
        for change in self._other_changes(gcloud, cluster):
            raise had_no_effect(change.summary)
        cost = f"it costs money until: {self._place.how_to_delete}"
        return self._notes(cluster) + ([cost] if self._spec.may_create else [])

    def _failure_notes(self, gcloud: Gcloud, is_cut_short: bool) -> list[str]:
        delete = self._place.how_to_delete
        if is_cut_short:
            return [f"GKE may go on creating the cluster, which then costs money until: {delete}"]
        with suppress(ProvisionError):
            if not self._clusters(gcloud):
                return []
        return [f"a broken cluster may remain, and cost money until: {delete}"]


def _new_zone(spec: ClusterSpec, project: facts.Project, same_name: Sequence[GkeCluster]) -> str:
    zone = spec.address.location or project.default_zone
    if same_name:  # A mistyped zone must not pay for a second cluster.
        raise Refused(
            f"there is a cluster of that name in {readiness.places(same_name)}, not in {zone}",
            fix="leave out --zone to use it, or choose another --name, or delete it",
        )
    if not spec.may_create:
        fix = f"see those that it has: gcloud container clusters list --project={project.id}"
        raise Refused(f"project {project.id} has no cluster of that name", fix=fix)
    if zone is None:
        fix = "add --zone ZONE, or run: gcloud config set compute/zone ZONE"
        raise BadInput("no zone was given, and gcloud has none set", fix=fix)
    if not re.fullmatch(ZONE, zone):
        raise BadInput(
            f"{zone} is not a zone, and a regional cluster has --nodes in each of three",
            fix="give a zone, like us-central1-a",
        )
    return zone
