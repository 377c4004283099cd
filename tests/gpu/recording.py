"""What the fact snippets printed on one machine, kept so that the parsers can meet it again."""

import json
import tarfile
from dataclasses import dataclass, replace
from pathlib import Path

from provision.config.loading import load_playbook
from provision.config.secrets import Passwords
from provision.facts import COLLECTORS, Facts
from provision.facts.collector import Collector, Output, UnknownFact
from provision.facts.gather import gather
from provision.facts.nvidia_smi import IF_LOADED
from provision.log import HostLog
from provision.terminal import Terminal
from provision.transport.local import LocalConnection

FROM_NVIDIA_SMI = (
    "nvidia_smi",
    "banner",
    "load",
    "computing",
    "occupancy",
    "health",
    "links",
    "topology",
)
# The other subjects can hold passwords, addresses and people's files.
SAVED = (*FROM_NVIDIA_SMI, "witness", "hardware", "driver", "kernel_log", "system")
# A second account of the GPUs, against which the parsers are checked.
WITNESS = Collector(
    "witness",
    {
        "gpus": "nvidia-smi --format=csv,noheader,nounits"
        " --query-gpu=uuid,pci.device_id,driver_version,memory.total,name"
    },
    lambda outputs: [line.split(", ", 4) for line in outputs["gpus"].checked().splitlines()],
)
EVERY_SUBJECT = COLLECTORS | {"witness": WITNESS}


@dataclass(frozen=True)
class Recording:
    outputs: dict[str, dict[str, Output]]  # By subject and command. One that hung is missing.

    @classmethod
    def of_this_machine(cls):
        playbook = load_playbook()
        connection = LocalConnection(Passwords(Terminal()), HostLog(), playbook.timeouts.command)
        raw = [
            replace(each, commands=_commands(each), parse=dict) for each in EVERY_SUBJECT.values()
        ]
        read = gather(connection, playbook, raw, user=None).records
        return cls({name: each for name, each in read.items() if isinstance(each, dict)})

    @classmethod
    def load(cls, folder):
        collectors = json.loads((folder / "facts.json").read_text())["subjects"]
        return cls(
            {
                name: {
                    key: Output(each["status"], "\n".join(each["lines"]))
                    for key, each in outputs.items()
                }
                for name, outputs in collectors.items()
            }
        )

    def save(self, folder, mask):
        kept = {name: self.outputs[name] for name in SAVED if name in self.outputs}
        for outputs in kept.values():
            for output in outputs.values():
                mask.learn(output.text)
        collectors = {
            name: {
                key: {"status": each.status, "lines": mask(each.text).split("\n")}
                for key, each in outputs.items()
            }
            for name, outputs in kept.items()
        }
        (folder / "facts.json").write_text(
            json.dumps({"format": 1, "subjects": collectors}, indent=1) + "\n"
        )

    def facts(self):
        """A subject that has gained a command since, or is gone, is unknown."""
        return Facts(**{name: self._parsed(name) for name in self.outputs})

    def _parsed(self, name):
        try:
            return EVERY_SUBJECT[name].parse(self.outputs[name])
        except (ValueError, LookupError, tarfile.TarError) as error:
            return UnknownFact(f"could not read {name}: {error!r}")


def _commands(collector):
    """Some sandboxes hide /proc/driver. A GPU has answered, so no module is loaded by asking."""
    if collector.name not in FROM_NVIDIA_SMI or Path("/proc/driver/nvidia/version").exists():
        return collector.commands
    return {key: command.replace(IF_LOADED, "") for key, command in collector.commands.items()}
