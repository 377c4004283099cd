"""Programs written against release 0.1.0. What it answered them is in 0.1.0/json.json.

Each takes `step(name, *words, expect=0)`, which runs a task with --json and returns its outcome.
"""

from tests.e2e.student import IMAGE, TRAINING

HOST = "gpu1"
ON_HOST = ("--host", HOST)
INVENTORY = f"[train]\n{HOST}\n\n[train:vars]\ngpu_provision_settings=verify.gpus=2\n"
SITE_CHECKS = """
def test_site(host):
    assert host.file("/etc/passwd").is_file and host.service("docker").is_running
    assert host.run("exit 3").rc == 3 and host.check_output("id -un") == "ops"
    with host.sudo():
        assert host.check_output("id -un") == "root"
"""
# A warm-up, and then ten percent slower in a container.
WORKLOAD = """[ -e /.dockerenv ] && rate=90 || rate=100
for figure in 3 $rate $rate $rate; do echo "$figure samples/s"; done"""
BENCH = ("--image", IMAGE, "--pattern", r"(\d+) samples/s", "--", "sh", "-c", WORKLOAD)
ERRORS = """NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.
E: Could not get lock /var/lib/dpkg/lock-frontend"""
UPGRADE = ("setup", "--inventory=hosts.ini", "--set=driver.version=595", "--no-verify")


def without_a_host(step, folder):
    step("bad flag", "setup", "--dry", expect=2)
    step("bad flag with --wait", "run", "--wait", "--dry", expect=125)
    step("advise", "advise", "--gpu", "10de:1db5")
    step("advise from lspci", "advise", stdin="3b:00.0 3D controller [0302]: NVIDIA [10de:102d]\n")
    step("advise refuses", "advise", "--gpu", "nonsense", expect=2)
    step("explain", "explain", stdin=ERRORS)
    step("explain nothing", "explain", stdin="all is well\n")
    rows = (f"bench: step {n} images/sec {800 + n % 3}.5 loss 1.0\n" for n in range(1, 9))
    (folder / "train.log").write_text("".join(rows))
    step("bench --from-log", "bench", "--from-log", "train.log")
    (folder / "code").mkdir()
    (folder / "code/train.py").touch()
    submit = ("submit", "--dry-run", "--name=thesis", f"--image={IMAGE}", "--env=EPOCHS=3")
    built = ("--code=code", "--push=registry.example.org/thesis", "--nodes=2")
    step("submit --dry-run", *submit, *built, "--", "python", "train.py")


def on_gke(step):
    step("gke.create --dry-run", "gke.create", "--name=train", "--dry-run")
    step("gke.create", "gke.create", "--name=train", "--yes")
    step("gke.delete", "gke.delete", "--name=train", "--yes")


def upstream(step, architecture):
    step("upstream", "upstream", "--release=ubuntu 24.04", f"--architecture={architecture}")


def checks(step, folder):
    (folder / "site").mkdir()
    (folder / "site/test_site.py").write_text(SITE_CHECKS)
    step("verify", "verify", *ON_HOST, "--checks", "site")
    step("verify fails", "verify", *ON_HOST, "--quick", "--set=verify.gpus=3", expect=1)
    step("unreachable", "status", "--host", f"{HOST}:1", expect=3)
    step("login", "login", *ON_HOST)


def jobs(step):
    run = ("run", *ON_HOST, "--image", IMAGE, "--gpus=0")
    step("pull", "pull", *ON_HOST, "--image", IMAGE)
    step("run --dry-run", *run, "--name=thesis", "--env=EPOCHS=3", "--dry-run", "--", "true")
    step("run", *run, "--name=thesis", "--watch=1", "--", *TRAINING)
    step("run on a busy GPU", *run, "--name=second", "--", "true", expect=4)
    step("status", "status", *ON_HOST)
    step("stop", "stop", *ON_HOST, "--name=thesis")
    step(
        "run --wait", *run, "--name=crash", "--wait", "--", "sh", "-c", "echo no; exit 3", expect=3
    )
    step("jobs", "jobs", *ON_HOST)
    step("logs", "logs", *ON_HOST, "--name=thesis")


def benchmark(step):
    step("bench", "bench", *ON_HOST, "--compare-native", "--repeat=2", *BENCH)


def upgrade(step, folder):
    (folder / "hosts.ini").write_text(INVENTORY)
    step("setup again", "setup", "--inventory=hosts.ini", "--no-verify")
    step("setup --dry-run", *UPGRADE, "--dry-run")
    step("setup needs a reboot", *UPGRADE, expect=4)
    step("setup --reboot", *UPGRADE, "--reboot")


def roll_back(step):
    step("rollback --dry-run", "rollback", *ON_HOST, "--dry-run")
    step("rollback", "rollback", *ON_HOST, "--reboot")


def uninstall(step):
    step("uninstall --dry-run", "uninstall", *ON_HOST, "--dry-run")
    step("uninstall", "uninstall", *ON_HOST, "--yes")
