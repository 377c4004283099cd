"""`gke.create`: make what is missing, and point this machine at it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from provision.errors import BadInput, ProvisionError, Refused
from provision.plan.plan import Plan
from provision.steps.changes import Run
from provision.training.gke import changes, client, facts, readiness, sizing
from provision.training.gke.changes import Place
from provision.training.gke.gcloud import Gcloud
from provision.training.gke.procedure import Procedure, had_no_effect
from provision.training.gke.resources import Cluster
from provision.training.gke.wishes import ZONE, Wishes


class Creation(Procedure):
    _place: Place

    def __init__(self, wishes: Wishes) -> None:
        super().__init__(wishes.address)
        self._wishes = wishes
        self.details |= dict.fromkeys(("context", "repository"))

    def _plan(self, gcloud: Gcloud, project: facts.Project, waits: bool) -> Plan:
        wishes, nodes = self._wishes, self._wishes.nodes
        readiness.require_auth_plugin(client.read(gcloud.program))
        enabled = facts.apis(gcloud)
        if wishes.may_create:  # First, since no API can be enabled without it.
            readiness.require_billing(project.id, facts.is_billed(gcloud))
        readiness.require_apis(wishes, project.id, enabled)

        namesakes = self._clusters(gcloud, "PROVISIONING" if waits else None)
        cluster = readiness.meant(self.address, namesakes)
        location = cluster.location if cluster else _new_zone(wishes, project, namesakes)
        self._place = Place(self.address.name, project.id, location)
        self.details |= {"zone": location, "context": self._place.context}
        if cluster:
            readiness.require_working(cluster, self._place)
            readiness.require_as_asked(cluster, nodes)
            unused = nodes.scopes or nodes.driver or nodes.service_account
            notes = ["--scopes, --driver and --service-account shape only a new cluster"]
            rest = tuple(self._around(gcloud, cluster))
            return Plan(rest, (*notes * bool(unused), *self._remarks(cluster)))

        sizing.require_offered(nodes, location, facts.accelerators(gcloud))
        size = sizing.size(nodes, facts.machine(gcloud, sizing.machine_type(nodes), location))
        unchecked = tuple(sizing.check_sold(size))
        unchecked += tuple(sizing.check_quotas(size, facts.quotas(gcloud, location), project.id))
        # What is quick and cheap comes first, so that its failure leaves no GPUs running.
        *first, last = self._around(gcloud, None)
        return Plan((*first, changes.create_cluster(self._place, size, nodes), last), unchecked)

    def _around(self, gcloud: Gcloud, cluster: Cluster | None) -> Iterator[Run]:
        """The changes other than making the cluster. Its credentials come last."""
        place, name, here = self._place, self._wishes.repository, client.read(gcloud.program)
        found = facts.repository(gcloud, name, place.location) if name else None
        if found:
            changes.require_docker_format(found)
        if name and (found or self._wishes.may_create):
            self.details["repository"] = place.images(name)
            if not found:
                yield changes.create_repository(place, name)
            yield from changes.let_docker_push(place, here)
        yield from changes.fetch_credentials(place, cluster, here)

    def _remarks(self, cluster: Cluster) -> list[str]:
        notes = list(readiness.remarks(cluster, self._wishes.nodes))
        if images := self.details["repository"]:
            notes.append(f"push images under {images}/")
        elif self._wishes.repository:
            notes.append(f"its region has no repository called {self._wishes.repository}")
        return notes

    def _prove(self, gcloud: Gcloud) -> list[str]:
        cluster = readiness.meant(self.address, self._clusters(gcloud, "PROVISIONING"))
        if cluster is None:
            raise had_no_effect("create the cluster")
        readiness.require_working(cluster, self._place)
        for change in self._around(gcloud, cluster):
            raise had_no_effect(change.summary)
        ending = f"it costs money until: {self._place.how_to_delete}"
        return [*self._remarks(cluster), *[ending] * self._wishes.may_create]

    def _left_behind(self, gcloud: Gcloud, is_cut_short: bool) -> list[str]:
        delete = self._place.how_to_delete
        if is_cut_short:
            return [f"GKE may go on creating the cluster, which then costs money until: {delete}"]
        with suppress(ProvisionError):
            if not self._clusters(gcloud):
                return []
        return [f"a broken cluster may remain, and cost money until: {delete}"]


def _new_zone(wishes: Wishes, project: facts.Project, namesakes: Sequence[Cluster]) -> str:
    zone = wishes.address.location or project.default_zone
    if namesakes:  # A mistyped zone must not pay for a second cluster.
        raise Refused(
            f"there is a cluster of that name in {readiness.places(namesakes)}, not in {zone}",
            fix="leave out --zone to use it, or choose another --name, or delete it",
        )
    if not wishes.may_create:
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
