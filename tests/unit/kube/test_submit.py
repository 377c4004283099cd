"""`submit` as far as it goes with no cluster."""

import json
import re
import socket
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from provision.cli import program
from provision.cli.tasks import TASKS
from provision.training.jobs.description import Job
from provision.training.kube import manifests
from provision.training.kube.job_spec import ClusterJobSpec

NGC_IMAGE = "nvcr.io/nvidia/pytorch:24.01-py3"
JOB = ("submit", "--name", "thesis", "--image", NGC_IMAGE)
PUSH = ("--push", "us-west1-docker.pkg.dev/project/images/thesis")


@pytest.fixture
def run(capsys):
    def run(*words, expect=0):
        code = program.run("invoke", TASKS, [str(word) for word in words])
        printed = capsys.readouterr()
        assert code == expect, printed
        return printed

    return run


def pod_of(printed):
    return list(yaml.safe_load_all(printed.out))[-1]["spec"]["template"]["spec"]


def test_a_job_asks_for_a_gpu_and_warns_that_results_are_lost(run):
    printed = run(*JOB, "--dry-run", "--", "python", "train.py")
    pod = pod_of(printed)
    assert pod["containers"][0]["resources"] == {"limits": {"nvidia.com/gpu": 1}}
    assert pod["containers"][0]["args"] == ["python", "train.py"]
    assert pod["tolerations"][0]["key"] == "nvidia.com/gpu"
    assert "nowhere to go" in printed.err


def test_a_job_without_gpus_sees_none_and_keeps_off_gpu_nodes(run):
    pod = pod_of(run(*JOB, "--dry-run", "--gpu-count", "0"))
    assert "tolerations" not in pod and "resources" not in pod["containers"][0]
    assert pod["containers"][0]["env"] == [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}]


KARPENTER = {"karpenter.sh/do-not-disrupt": "true"}
AUTOSCALER = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}


@pytest.mark.parametrize(
    ("words", "annotations"),
    [
        ((), KARPENTER | AUTOSCALER),
        (("--nodes", "2"), KARPENTER | AUTOSCALER),
        (("--node-selector", "cloud.google.com/gke-spot=true"), KARPENTER),
        (("--allow-eviction",), None),
    ],
)
def test_autoscalers_are_asked_to_leave_the_pod_alone(run, words, annotations):
    job = list(yaml.safe_load_all(run(*JOB, "--dry-run", *words).out))[-1]
    assert job["spec"]["template"]["metadata"].get("annotations") == annotations


@pytest.mark.parametrize(
    ("words", "name", "is_noted"),
    [
        ((), None, True),
        (("--gpu-count", "0"), None, False),
        (("--runtime-class", "none"), None, False),
        (("--runtime-class", "nvidia-cdi"), "nvidia-cdi", False),
    ],
)
def test_a_dry_run_has_only_the_runtime_class_that_it_is_given(run, words, name, is_noted):
    printed = run(*JOB, "--dry-run", *words)
    assert pod_of(printed).get("runtimeClassName") == name
    assert ("--runtime-class nvidia" in printed.err) == is_noted


def test_the_users_port_reaches_torchrun(run):
    pod = pod_of(run(*JOB, "--dry-run", "--nodes", "2", "--env", "MASTER_PORT=1234"))
    variables = {each.pop("name"): each for each in pod["containers"][0]["env"]}
    assert "secretKeyRef" in variables["MASTER_PORT"]["valueFrom"]
    assert variables["PET_MASTER_PORT"] == {"value": "$(MASTER_PORT)"}
    assert list(variables).index("MASTER_PORT") < list(variables).index("PET_MASTER_PORT")


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_the_dry_run_has_the_dockerfile_and_no_secret(run, tmp_path, monkeypatch, form):
    monkeypatch.setenv("NGC_API_KEY", "nvapi-not-to-be-seen")
    words = ("--code", tmp_path, "--push", "nvcr.io/org/thesis", "--env", "PLAIN=also-hidden")
    words += ("--env", "HF_TOKEN=hf_not-to-be-seen", "--dry-run", *form)
    printed = run(*JOB, *words, "--", "train", "--token=hf_not-to-be-seen")
    assert f"FROM {NGC_IMAGE}" in printed.out and "thesis-ngc" in printed.out
    assert re.search(r"nvcr.io/org/thesis:\d{8}-\d{6}-thesis", printed.out)
    assert not re.search("not-to-be-seen|also-hidden", printed.out + printed.err)
    assert "the command holds a secret" in printed.err


@pytest.mark.parametrize(
    "words",
    [
        ("--image", "nvcr.io.example.org/x"),
        ("--image", "ubuntu"),
        ("--set", "ngc.login=false"),
        ("--code", ".", *PUSH),
    ],
)
def test_the_ngc_key_goes_only_with_an_image_on_ngc(run, monkeypatch, words):
    monkeypatch.setenv("NGC_API_KEY", "nvapi-not-to-be-seen")
    assert "imagePullSecrets" not in pod_of(run(*JOB, *words, "--dry-run", "--", "true"))


@given(st.text("$()A"))
def test_the_kubelets_expansion_gives_each_word_back(word):
    pod = manifests.job(ClusterJobSpec(Job("a", "b", (word,))))["spec"]["template"]["spec"]
    (sent,) = pod["containers"][0]["args"]
    assert re.sub(r"\$(\$|\(A\))", lambda found: "$" * (found[1] == "$"), sent) == word


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--name", "My_Thesis"), "use --name my-thesis"),
        (("--name", "1st", "--nodes", "2"), "begin it with a letter"),
        (("--nodes", "0"), "--nodes must be"),
        (("--cpus", "nan"), "--cpus must be"),
        (("--memory", "lots"), "--memory takes a size"),
        (("--memory", "1g", "--shm-size", "2g"), "larger than --memory"),
        (("--volume-claim", "results:results"), "cannot be mounted"),
        (("--volume-claim", "results:/"), "cannot be mounted"),
        (("--volume-claim", "../secrets/x"), "Kubernetes name"),
        (("--runtime-class", "../nodes"), "Kubernetes name"),
        (("--namespace", "a/b"), "Kubernetes name"),
        (("--node-selector", "gpu"), "LABEL=VALUE"),
        (("--node-selector", "a=1,a=2"), "two values"),
        (PUSH, "--push is for a build"),
        (("--host", "dgx1"), "--host is for a build"),
        (("--code", "."), "add --push"),
        (("--code", ".", "--push", "nvcr.io/org/x:latest"), "with no tag"),
        (("--code", "missing", *PUSH), "needs a directory"),
        (("--code", ".", *PUSH), "nothing would run the code"),
        (("--dockerfile", "Dockerfile", *PUSH), "--image or --dockerfile"),
    ],
)
def test_mistakes_are_named(run, words, message):
    assert message in run(*JOB, "--dry-run", *words, expect=2).err


def test_a_host_and_a_cluster_are_not_both_taken(run):
    assert "name both" in run("stop", "--name", "a", "--host", "h", "--cluster", expect=2).err


def test_without_the_client_only_the_dry_run_works(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "kubernetes", None)
    run(*JOB, "--dry-run")
    for words in JOB, ("jobs", "--cluster"), ("logs", "--name", "a", "--context", "b"):
        assert "pip install '.[kubernetes]'" in run(*words, expect=2).err
    run(*JOB, "--wait", expect=125)


def write_config(path, user=None, server=""):
    config = {
        "current-context": "mine",
        "contexts": [{"name": "mine", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": {"server": server}}],
        "users": [{"name": "u", "user": user or {}}],
    }
    path.write_text(json.dumps(config))
    return path


def test_a_cluster_that_never_answers_is_unreachable(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server = f"http://127.0.0.1:{silent.getsockname()[1]}"
        config = write_config(tmp_path / "config", server=server)
        printed = run("jobs", "--kubeconfig", config, "--timeout", "1", "--json", expect=3)
    (place,) = json.loads(printed.out)["hosts"]
    assert (place["name"], place["state"]) == ("mine/default", "unreachable")


def test_gkes_missing_login_program_is_named(run, tmp_path):
    plugin = {"apiVersion": "v1", "command": str(tmp_path / "gke-gcloud-auth-plugin")}
    config = write_config(tmp_path / "config", {"exec": plugin})
    assert "gcloud components install" in run("jobs", "--kubeconfig", config, expect=3).err
