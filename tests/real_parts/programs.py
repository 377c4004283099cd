"""Switch a lab host between builds of nvidia-smi, and read it as the product does."""

from dataclasses import dataclass, field

from provision.config.loading import load_playbook
from provision.facts.gather import gather
from provision.log import HostLog
from provision.transport.process import Result
from provision.transport.shell import ENVIRONMENT
from tests.lab.host import Host
from tests.lab.machine import standin, write
from tests.lab.real import nvidia

FIRST_ON_PATH = "/usr/local/bin/nvidia-smi"


def use(host, build, real=True):
    """Gives the driver's branch. The stand-in plays the same driver."""
    version, program = nvidia.nvidia_smi(build)
    write(host.path(FIRST_ON_PATH), program.read_bytes() if real else standin("nvidia-smi"), 0o755)
    for file in "/run/lab/module", "/usr/lib/nvidia/nvml-version":
        host.path(file).write_text(f"{version}\n")
    return int(version.split(".")[0])


def fit(host, device, count):
    """Other GPUs, all healthy, for the driver to report."""
    rows = (
        f"0000:{10 + 17 * n:02x}:00.0 {device} GPU-{n + 1:08x}-0000-4000-8000-00000000{device}\n"
        for n in range(count)
    )
    host.sh("rm -f /run/lab/state-* /run/lab/devices-denied; cp -a /run/as-it-was/. /run/lab")
    host.path("/run/lab/gpus").write_text("".join(rows))


@dataclass
class Console:
    host: Host
    user: str = "root"
    timeout: int = 90
    log: HostLog = field(default_factory=HostLog)

    def run(self, script, **_):
        # Through a file, since nvidia-smi prints stray bytes of a GPU that has no name.
        status = self.host.try_sh(f"set +e\n{ENVIRONMENT}exec > /run/said\n{script}").returncode
        return Result(status, self.host.path("/run/said").read_text(errors="replace"), "")


def read(host, collectors):
    return gather(Console(host), load_playbook(), collectors).records
