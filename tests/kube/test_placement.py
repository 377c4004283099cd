"""The runtime that gives a pod its GPUs, and the annotations that keep it on its node."""

import json
import uuid

import pytest

from tests.kube.conftest import IMAGE, NOWHERE, eventually

SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"


@pytest.fixture
def add(kube, request):
    """Makes an object of the whole cluster, for one test."""

    def add(version, kind, name, **fields):
        manifest = {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}
        kube.kubectl("create", "--filename=-", stdin=json.dumps(manifest))
        request.addfinalizer(lambda: kube.kubectl("delete", kind, name))

    return add


def add_class(add, name, handler):
    add("node.k8s.io/v1", "RuntimeClass", name, handler=handler)


def class_of(kube, name):
    return kube.get("job", name)["spec"]["template"]["spec"].get("runtimeClassName")


def test_a_job_with_gpus_runs_under_nvidias_runtime_as_on_k3s(kube, add):
    add_class(add, "nvidia", "nvidia")
    words = ("--wait", "--", "sh", "-c", "echo ${LAB_RUNTIME:-runc}")
    assert kube.submit("gpu", *words).stdout == "nvidia\n"
    assert kube.submit("plain", "--runtime-class", "none", *words).stdout == "runc\n"
    kube.queue("cpu", "--gpu-count", "0")
    assert class_of(kube, "cpu") is None


def test_the_class_is_found_without_the_right_to_read_classes(kube, add):
    eve = {"KUBECONFIG": kube.cluster.user("eve")}
    kube.kubectl("create", "rolebinding", "eve", "--clusterrole=edit", "--user=eve")
    assert "runtime" not in kube.queue("before", **eve).stderr
    assert "no RuntimeClass" in kube.queue("typo", "--runtime-class", "x", expect=2, **eve).stderr
    add_class(add, "nvidia", "nvidia")
    kube.queue("after", **eve)
    kube.apply("ResourceQuota", "gpus", spec={"hard": {"requests.nvidia.com/gpu": "0"}})
    eventually(lambda: kube.get("quota", "gpus")["status"].get("used"))
    kube.queue("queued", **eve)
    found = [class_of(kube, name) for name in ("before", "after", "queued")]
    assert found == [None, "nvidia", "nvidia"]


def test_a_user_who_may_not_make_pods_is_told_of_the_flag(kube):
    bob = {"KUBECONFIG": kube.cluster.user("bob")}
    for role, verbs, resources in ("jobs", "*", "jobs,secrets"), ("pods", "get,list", "pods"):
        kube.kubectl("create", "role", role, f"--verb={verbs}", f"--resource={resources}")
        kube.kubectl("create", "rolebinding", role, f"--role={role}", "--user=bob")
    assert "--runtime-class nvidia" in kube.queue("unsure", **bob).stderr
    kube.queue("told", "--runtime-class", "nvidia", **bob)
    assert [class_of(kube, name) for name in ("unsure", "told")] == [None, "nvidia"]


def test_a_missing_class_or_runtime_is_named(kube, add):
    assert "no RuntimeClass kata" in kube.queue("a", "--runtime-class", "kata", expect=2).stderr
    assert not kube.objects()
    add_class(add, "nvidia", "absent")
    kube.submit("thesis", "--watch", "0")
    reason = eventually(lambda: kube.jobs()["thesis"]["reason"])
    assert reason["cause"] == "kube-no-runtime"
    assert "--runtime-class none" in reason["fix"]


def test_a_policy_against_the_annotation_is_met_with_a_fix_that_works(kube, add):
    kube.queue("kept")
    (pod,) = eventually(lambda: kube.get("pods")["items"])
    assert pod["metadata"]["annotations"][SAFE_TO_EVICT] == "false"

    rule = {"apiGroups": ["batch"], "apiVersions": ["v1"], "resources": ["jobs"]}
    check = {
        "expression": f"!object.spec.template.metadata.?annotations['{SAFE_TO_EVICT}'].hasValue()",
        "message": f"{SAFE_TO_EVICT} is not allowed",
    }
    scope = {"resourceRules": [rule | {"operations": ["CREATE"]}]}
    version, policy = "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy"
    add(version, policy, kube.name, spec={"matchConstraints": scope, "validations": [check]})
    here = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": kube.name}}}
    binding = {"policyName": kube.name, "validationActions": ["Deny"], "matchResources": here}
    add(version, f"{policy}Binding", kube.name, spec=binding)

    def refusal():  # A new policy takes a moment to apply.
        words = ("--name", f"try-{uuid.uuid4().hex[:8]}", "--image", IMAGE, *NOWHERE, "--watch=0")
        outcome = kube.cli.finish(kube.start("submit", *words))
        return outcome.code and outcome

    assert "add --allow-eviction" in eventually(refusal, 60).stderr
    kube.queue("thesis", "--allow-eviction")
