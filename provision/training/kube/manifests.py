"""The objects that make up a job. Secrets are kept apart, so that the rest can be printed."""

import base64
import json
import re
from typing import Any

from provision.facts.ngc import USER_NAME
from provision.training.jobs.description import GRACE
from provision.training.kube.job_spec import DEFAULT_RUNTIME, SHARED_MEMORY, ClusterJobSpec

Manifest = dict[str, Any]

FORMAT = "1"
FORMAT_KEY = "gpu-provision/format"
JOB_KEY = "gpu-provision/job"
RANK_KEY = "batch.kubernetes.io/job-completion-index"
GPU = "nvidia.com/gpu"
CONTAINER = "job"
PULL_SECRET_TYPE = "kubernetes.io/dockerconfigjson"
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
_GKE_SPOT = {("cloud.google.com/gke-spot", "true"), ("cloud.google.com/gke-provisioning", "spot")}
_PORT = 29500  # PyTorch's default.


def labels(name: str) -> dict[str, str]:
    return {"app.kubernetes.io/managed-by": "gpu-provision", JOB_KEY: name}


def variables_secret(name: str) -> str:
    return f"{name}-variables"


def ngc_secret(name: str) -> str:
    return f"{name}-ngc"


def job(spec: ClusterJobSpec) -> Manifest:
    name, nodes = spec.job.name, spec.nodes
    body: Manifest = {"backoffLimit": 0}  # A retry would start again, over the first run's results.
    if nodes > 1:
        body |= {"completionMode": "Indexed", "completions": nodes, "parallelism": nodes}
    of_pod = _without_empty(labels=labels(name), annotations=_eviction_annotations(spec))
    body["template"] = {"metadata": of_pod, "spec": _pod(spec)}
    metadata = _metadata(name, name) | {"annotations": {FORMAT_KEY: FORMAT}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": body}


def dry_run_pod(spec: ClusterJobSpec) -> Manifest:
    """Like the Job's pods, and only ever sent as a dry run."""
    metadata = {"generateName": f"{spec.job.name}-"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": _pod(spec)}


def services(spec: ClusterJobSpec) -> list[Manifest]:
    if spec.nodes == 1:
        return []
    name = spec.job.name
    body = {
        "clusterIP": "None",
        "selector": labels(name),
        "publishNotReadyAddresses": True,  # The others look for rank 0 while it is still starting.
        "ports": [{"name": "rendezvous", "port": _PORT}],
    }
    metadata = _metadata(name, name)
    return [{"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": body}]


def secrets(spec: ClusterJobSpec) -> list[Manifest]:
    name, found = spec.job.name, []
    if variables := spec.job.variables:
        found.append(_secret(variables_secret(name), name, "Opaque", variables))
    if ngc := spec.ngc:
        login = {".dockerconfigjson": docker_config(ngc.registry, ngc.key.value)}
        found.append(_secret(ngc_secret(name), name, PULL_SECRET_TYPE, login))
    return found


def docker_config(registry: str, key: str) -> str:
    return json.dumps({"auths": {registry: {"username": USER_NAME, "password": key}}})


def _secret(name: str, job: str, kind: str, values: dict[str, str]) -> Manifest:
    data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
    metadata = _metadata(name, job)
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": kind, "data": data}


def _metadata(name: str, job: str) -> Manifest:
    return {"name": name, "labels": labels(job)}


def _eviction_annotations(spec: ClusterJobSpec) -> dict[str, str]:
    """Autoscalers evict pods to empty a node, and a job is not retried."""
    if spec.allows_eviction:
        return {}
    if spec.node_selector.items() & _GKE_SPOT:
        return {DO_NOT_DISRUPT: "true"}  # With the other, Autopilot adds no Spot node for the pod.
    return {DO_NOT_DISRUPT: "true", SAFE_TO_EVICT: "false"}


def _pod(spec: ClusterJobSpec) -> Manifest:
    job, claim = spec.job, spec.claim
    pull_secrets = (*spec.pull_secrets, ngc_secret(job.name)) if spec.ngc else spec.pull_secrets
    toleration = {"key": GPU, "operator": "Exists", "effect": "NoSchedule"}
    # Left alone, /dev/shm has 64 MiB, which PyTorch's data loaders soon fill.
    memory = _without_empty(medium="Memory", sizeLimit=_quantity(job.shared_memory))
    volumes = [{"name": "shm", "emptyDir": memory}]
    mounts = [{"name": "shm", "mountPath": SHARED_MEMORY}]
    if claim:
        volumes.append({"name": "results", "persistentVolumeClaim": {"claimName": claim.name}})
        mounts.append({"name": "results", "mountPath": claim.path})
    container = _without_empty(
        name=CONTAINER,
        image=job.image,
        # Not `command`: as with `docker run`, the image's entrypoint goes first.
        args=[_escape(word) for word in job.command],
        env=_environment(spec),
        resources=_resources(spec),
        volumeMounts=mounts,
    )
    return _without_empty(
        restartPolicy="Never",
        terminationGracePeriodSeconds=GRACE,
        enableServiceLinks=False,  # A Service that is named master would set MASTER_PORT.
        subdomain=job.name if spec.nodes > 1 else None,
        runtimeClassName=None if spec.runtime_class == DEFAULT_RUNTIME else spec.runtime_class,
        serviceAccountName=spec.service_account,
        nodeSelector=spec.node_selector,
        tolerations=[toleration] if job.gpu_count else None,
        imagePullSecrets=[{"name": name} for name in pull_secrets],
        containers=[container],
        volumes=volumes,
    )


def _resources(spec: ClusterJobSpec) -> Manifest:
    cpus = spec.cpus and f"{round(spec.cpus * 1000)}m"
    limits = {GPU: spec.job.gpu_count or None, "memory": _quantity(spec.memory)}
    return _without_empty(limits=_without_empty(**limits), requests=_without_empty(cpu=cpus))


def _environment(spec: ClusterJobSpec) -> list[Manifest]:
    job = spec.job
    ours = _rendezvous(spec) if spec.nodes > 1 else {}
    if not job.gpu_count:  # A CUDA image would otherwise see every GPU of its node.
        ours["NVIDIA_VISIBLE_DEVICES"] = {"value": "void"}
    theirs = {
        name: {"valueFrom": {"secretKeyRef": {"name": variables_secret(job.name), "key": name}}}
        for name in job.variables
    }
    # A variable can refer only to those before it, and a dict keeps a replaced key in its place.
    return [{"name": name, **source} for name, source in (ours | theirs).items()]


def _rendezvous(spec: ClusterJobSpec) -> dict[str, Manifest]:
    """The usual names, and the same after PET_, from which torchrun takes its flags."""
    job = spec.job
    rank = {"fieldRef": {"fieldPath": f"metadata.annotations['{RANK_KEY}']"}}
    usual: dict[str, Manifest] = {
        "MASTER_ADDR": {"value": f"{job.name}-0.{job.name}"},
        "MASTER_PORT": {"value": str(_PORT)},
        "NNODES": {"value": str(spec.nodes)},
        "NODE_RANK": {"valueFrom": rank},
        "NPROC_PER_NODE": {"value": str(job.gpu_count or 1)},
    }
    return usual | {f"PET_{name}": {"value": f"$({name})"} for name in usual}


def _escape(word: str) -> str:
    """The kubelet would expand $(NAME), and turn $$ into $."""
    return re.sub(r"\$(?=[$(])", "$$", word)


def _quantity(size: int | None) -> str | None:
    if size is None:
        return None
    return f"{size >> 30}Gi" if size % 2**30 == 0 else f"{-(-size // 2**20)}Mi"


def _without_empty(**fields: object) -> Manifest:
    return {name: value for name, value in fields.items() if value not in (None, [], {})}
