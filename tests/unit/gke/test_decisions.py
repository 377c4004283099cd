import pytest

from provision.catalog.gke import accelerators
from provision.errors import BadInput, Busy, Failed, Refused
from provision.training.gke import causes, readiness, sizing
from provision.training.gke.changes import ClusterLocation
from provision.training.gke.cluster_spec import Nodes
from provision.training.gke.resources import (
    AcceleratorType,
    BuiltInGpus,
    GkeCluster,
    Gpus,
    MachineType,
    NodeConfig,
    Pool,
    Quota,
)

G2 = MachineType("g2-standard-24", (BuiltInGpus("nvidia-l4", 2),))
PLACE = ClusterLocation("train", "example.com:lab", "europe-west4-a")


# In the words of gcloud's source, and of Google's servers as public reports quote them.
@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("There was a problem refreshing your current auth tokens: invalid_grant", "gcloud-login"),
        ("Your current active account [a] does not have any valid credentials", "gcloud-login"),
        (
            "problem refreshing auth tokens: host='oauth2.googleapis.com': Max retries exceeded",
            "gcloud-network",
        ),
        ("code=403, message=Insufficient regional quota to satisfy request", "gke-quota"),
        ("code=403, message=\n (1) insufficient project quota to satisfy request", "gke-quota"),
        ("Quota 'GPUS_ALL_REGIONS' exceeded. Limit: 0.0 globally.", "gke-quota"),
        ("code=403, message=This API method requires billing to be enabled.", "gke-billing"),
        ("Compute Engine does not have enough resources available to fulfill", "gke-stockout"),
        ('code=403, message=Required "container.clusters.list" permission(s)', "gke-permission"),
        ("unrecognized arguments: --location=us-central1-a", "gcloud-too-old"),
        ("code=500, message=Internal error encountered.", None),
    ],
)
def test_causes(said, cause):
    error = causes.diagnose("could not", said, "lab")
    assert error.cause == cause
    assert said in str(error)


@pytest.mark.parametrize(
    ("spot", "limits", "is_enough"),
    [
        (False, {"NVIDIA_L4_GPUS": 5}, True),
        (False, {"NVIDIA_L4_GPUS": 4}, False),
        (False, {"NVIDIA_L4_GPUS": -1}, True),
        (False, {"NVIDIA_L4_GPUS": 9, "GPUS_ALL_REGIONS": 4}, False),
        (False, {"NVIDIA_L4_GPUS": 0, "PREEMPTIBLE_NVIDIA_L4_GPUS": 9}, False),
        (True, {"NVIDIA_L4_GPUS": 0, "PREEMPTIBLE_NVIDIA_L4_GPUS": 9}, True),
        (True, {"NVIDIA_L4_GPUS": 9, "PREEMPTIBLE_NVIDIA_L4_GPUS": 0}, True),
        (True, {"NVIDIA_L4_GPUS": 9, "PREEMPTIBLE_NVIDIA_L4_GPUS": 2}, False),
    ],
)
def test_quota_for_four_gpus_when_one_is_in_use(spot, limits, is_enough):
    quotas = {metric: Quota(metric, limit, 1) for metric, limit in limits.items()}
    size = sizing.size(Nodes(2, machine_type=G2.name, spot=spot), G2)
    notes = sizing.check_quotas(size, quotas, "lab")
    if is_enough:
        assert not list(notes)
    else:
        with pytest.raises(Refused, match="too small for 4 x nvidia-l4"):
            list(notes)


@pytest.mark.parametrize(
    ("nodes", "machine", "message"),
    [
        (Nodes(machine_type=G2.name, gpu_count=1), G2, "always has 2 x nvidia-l4"),
        (Nodes(machine_type=G2.name, accelerator="nvidia-tesla-t4"), G2, "always has"),
        (Nodes(machine_type="n1-standard-8"), MachineType("n1-standard-8"), "no GPU of its own"),
        (Nodes(gpu_count=3), None, "no machine type is known for 3 x nvidia-l4"),
        (Nodes(accelerator="t4"), None, "Did you mean nvidia-tesla-t4"),
        (Nodes(accelerator="nvidia-t4"), None, "Did you mean nvidia-tesla-t4"),
        (Nodes(gpu_count=16), None, "at most 8"),
    ],
)
def test_nodes_that_cannot_be(nodes, machine, message):
    offers = [AcceleratorType(name, "zones/us-east1-c", 8) for name in accelerators()]
    with pytest.raises(BadInput, match=message):
        sizing.require_available(nodes, "us-east1-c", offers)
        sizing.machine_type(nodes)
        sizing.size(nodes, machine)


def test_a_cluster_works_only_while_it_stays_and_one_of_its_gpu_pools_does():
    def cluster(status, *pools):
        config = NodeConfig(accelerators=(Gpus("nvidia-l4", 1),))
        pools = tuple(Pool("gpus", each, config=config) for each in pools)
        return GkeCluster("train", status, location=PLACE.location, node_pools=pools)

    readiness.require_working(cluster("RECONCILING", "ERROR", "RUNNING"), PLACE)
    with pytest.raises(Failed, match="does not work"):
        readiness.require_working(cluster("RUNNING", "ERROR"), PLACE)
    with pytest.raises(Busy):
        readiness.require_working(cluster("STOPPING", "RUNNING"), PLACE)


def test_images_of_a_project_that_has_a_domain():
    assert PLACE.images("r") == "europe-west4-docker.pkg.dev/example.com/lab/r"
