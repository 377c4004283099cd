"""Stands in for gcloud: one project, kept in $HOME/cloud.json, with a record of every call.

Commands, flags and shapes follow the source of Google Cloud CLI 578. Anything else exits 2.
"""
# Importing pathlib would slow each of its many starts.
# ruff: noqa: PTH103, PTH120, PTH123

import json
import os
import sys
import time

HOME = os.environ["HOME"]
STATE, KUBECONFIG, DOCKER = (
    f"{HOME}/{name}" for name in ("cloud.json", ".kube/config", ".docker/config.json")
)
BUILT_IN = {"g2-standard-8": ("nvidia-l4", 1), "a2-highgpu-2g": ("nvidia-tesla-a100", 2)}
BUILT_IN |= {f"a3-highgpu-{count}g": ("nvidia-h100-80gb", count) for count in (1, 2, 4, 8)}
BUILT_IN |= {"a4-highgpu-8g": ("nvidia-b200", 8)}
GPUS = {
    "us-central1-a": {"nvidia-l4": 8, "nvidia-tesla-t4": 4, "nvidia-tesla-a100": 16},
    "us-west1-b": {"nvidia-l4": 8, "nvidia-tesla-p100": 4},
    "us-east4-b": {"nvidia-h100-80gb": 8, "nvidia-b200": 8},
}
COMMANDS = {}


def command(words, *flags, api=None, named=False, changes=False):
    """A flag that ends in ? may be left out."""
    flags = (*flags, "quiet" if changes else "format")
    return lambda body: COMMANDS.update({words: (body, flags, api, named)})


def fail(text, status=1):
    print(f"ERROR: (gcloud.{called.replace(' ', '.')}) {text}", file=sys.stderr)
    sys.exit(status)


def load(path):
    try:
        with open(path) as file:
            return json.load(file)
    except FileNotFoundError:
        return {}


def save(path, content):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w") as file:
        json.dump(content, file)


def cluster(name, location):
    for each in cloud["clusters"]:
        if (each["name"], each["location"]) == (name, location):
            return each
    return fail(f"ResponseError: code=404, message=Not found: clusters/{name}.")


@command("config list")
def _():
    return cloud["settings"]


@command("services list", "enabled", "project")
def _(**_):
    return [{"config": {"name": f"{api}.googleapis.com"}} for api in cloud["apis"]]


@command("billing projects describe", "project", named=True)
def _(name, **_):
    return {"projectId": name, "billingEnabled": cloud["billing"]}


@command("compute accelerator-types list", "project", api="compute")
def _(project):
    url = f"https://www.googleapis.com/compute/v1/projects/{project}/zones"
    return [
        {"name": name, "zone": f"{url}/{zone}", "maximumCardsPerInstance": most}
        for zone in GPUS
        for name, most in GPUS[zone].items()
    ]


@command("compute machine-types describe", "zone", "project", api="compute", named=True)
def _(name, zone, project):
    if name.startswith("n1-"):
        return {"name": name}
    kind, count = BUILT_IN.get(name, ("", 0))
    if kind not in GPUS.get(zone, ()):
        path = f"projects/{project}/zones/{zone}/machineTypes/{name}"
        fail(f"Could not fetch resource:\n - The resource '{path}' was not found")
    gpus = {"guestAcceleratorType": kind, "guestAcceleratorCount": count}
    return {"name": name, "accelerators": [gpus]}


@command("compute project-info describe", "project", api="compute")
def _(**_):
    return {"quotas": [{"metric": "GPUS_ALL_REGIONS", "limit": cloud["all_gpus"], "usage": 0.0}]}


@command("compute regions describe", "project", api="compute", named=True)
def _(region, **_):
    if not any(zone[:-2] == region for zone in GPUS):
        fail(f"Could not fetch resource:\n - Unknown region {region}")
    metrics = (f"NVIDIA_{model}_GPUS" for model in ("L4", "T4", "P100", "A100"))
    return {"quotas": [{"metric": metric, "limit": 8.0, "usage": 2.0} for metric in metrics]}


@command("compute disks list", "project", api="compute")
def _(**_):
    return cloud["disks"]


@command("artifacts repositories list", "location", "project", api="artifactregistry")
def _(location, **_):
    return [each for each in cloud["repositories"] if f"/{location}/" in each["name"]]


@command(
    "artifacts repositories create",
    *("location", "project", "repository-format", "labels?"),
    api="artifactregistry",
    named=True,
    changes=True,
)
def _(name, location, project, repository_format, **_):
    path = f"projects/{project}/locations/{location}/repositories/{name}"
    if any(each["name"] == path for each in cloud["repositories"]):
        fail("ALREADY_EXISTS: the repository already exists")
    cloud["repositories"].append({"name": path, "format": repository_format.upper()})


@command("auth configure-docker", named=True, changes=True)
def _(registry):
    config = load(DOCKER)
    save(DOCKER, config | {"credHelpers": config.get("credHelpers", {}) | {registry: "gcloud"}})


@command("container clusters list", "project", api="container")
def _(**_):
    answer = json.loads(json.dumps(cloud["clusters"]))
    for each in list(cloud["clusters"]):  # What was under way is over by the next look.
        if each["status"] == "PROVISIONING":
            each["status"] = "RUNNING"
        elif each["status"] == "STOPPING":
            cloud["clusters"].remove(each)
    return answer


@command(
    "container clusters create",
    *("location", "project", "num-nodes", "machine-type", "accelerator", "scopes"),
    *("labels?", "spot?", "service-account?"),
    api="container",
    named=True,
    changes=True,
)
def _(name, location, num_nodes, machine_type, accelerator, labels, spot=False, **_):
    if any((each["name"], each["location"]) == (name, location) for each in cloud["clusters"]):
        fail(f"ResponseError: code=409, message=Already exists: clusters/{name}.")
    asked = dict(pair.split("=") for pair in accelerator.split(","))
    drivers = {"default": "DEFAULT", "latest": "LATEST", "disabled": "INSTALLATION_DISABLED"}
    kind, count, driver = asked.pop("type"), asked.pop("count"), asked.pop("gpu-driver-version")
    fixed = BUILT_IN.get(machine_type, (kind, int(count)))
    if asked or kind not in GPUS[location] or fixed != (kind, int(count)):
        fail("ResponseError: code=400, message=Invalid accelerator specs.")
    if kind == "nvidia-h100-80gb" and int(count) < 8 and not spot:  # Google's wording is unknown.
        fail(f"ResponseError: code=400, message={machine_type} is not sold on demand.")
    gpus = {
        "acceleratorType": kind,
        "acceleratorCount": count,
        "gpuDriverInstallationConfig": {"gpuDriverVersion": drivers[driver]},
    }
    config = {"machineType": machine_type, "accelerators": [gpus], "spot": spot}
    made = {
        "name": name,
        "location": location,
        "status": "RUNNING",
        "endpoint": f"192.0.2.{len(cloud['calls'])}",
        "currentNodeCount": int(num_nodes),
        "nodePools": [{"name": "default-pool", "status": "RUNNING", "config": config}],
        "resourceLabels": dict([labels.split("=")]),
    }
    cloud["clusters"].append(made)
    if cloud.get("slow"):
        made["status"] = "PROVISIONING"
        save(STATE, cloud)
        time.sleep(60)
    if trouble := cloud.get("operation_error"):
        made |= {"status": "ERROR", "conditions": [{"message": trouble}]}
        print("Note: Machines with GPUs have certain limitations.", file=sys.stderr)
        dump = "<Operation\n clusterConditions: []\n status: StatusValueValuesEnum(DONE, 3)>"
        fail(f"Operation [{dump}] finished with error: {trouble}")


@command(
    "container clusters get-credentials",
    *("location", "project"),
    api="container",
    named=True,
    changes=True,
)
def _(name, location, project):
    context, server = f"gke_{project}_{location}_{name}", cluster(name, location)["endpoint"]
    entry = {"name": context, "cluster": {"server": f"https://{server}"}}
    save(KUBECONFIG, {"current-context": context, "clusters": [entry]})


@command(
    "container clusters delete", "location", "project", api="container", named=True, changes=True
)
def _(name, location, **_):
    cloud["clusters"].remove(cluster(name, location))


def answer(words):
    body, allowed, api, named = COMMANDS[called]
    names = [word for word in words if not word.startswith("-")]
    pairs = (word[2:].partition("=") for word in words if word not in names)
    flags = {flag: setting or True for flag, _, setting in pairs}
    needed = {flag for flag in allowed if not flag.endswith("?")}
    if len(names) != named or not needed <= {*flags} <= {flag.strip("?") for flag in allowed}:
        fail(f"the stand-in does not accept {words}", 2)
    if flags.pop("format", "json") != "json":
        fail("the stand-in speaks only JSON", 2)
    flags.pop("quiet", None)

    if "project" in flags and "account" not in cloud["settings"]["core"]:
        fail("You do not currently have an active account selected.")
    if flags.get("project", cloud["project"]) != cloud["project"] or called in cloud["denied"]:
        fail("PERMISSION_DENIED: The caller does not have permission")
    if api and api not in cloud["apis"]:
        page = f"https://console.developers.google.com/apis/api/{api}.googleapis.com/overview"
        fail(
            f"PERMISSION_DENIED: It is disabled. Enable it by visiting {page}?project=1 then retry."
        )
    print(cloud["warnings"].get(called, ""), file=sys.stderr)
    if called not in cloud["ignored"]:
        print(json.dumps(body(*names, **{k.replace("-", "_"): v for k, v in flags.items()})))


cloud = load(STATE)
cloud["calls"].append(sys.argv[1:])
called = next((each for each in COMMANDS if " ".join(sys.argv[1:]).startswith(each + " ")), "")
try:
    if not called:
        fail(f"the stand-in does not know {sys.argv[1:]}", 2)
    answer(sys.argv[1 + len(called.split()) :])
finally:
    save(STATE, cloud)
