"""Start the tests with whatever this machine has. Only the standard library may be used here."""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent.parent
WHEELS = CHECKOUT / "dist/wheels"
VERSION = "{}.{}".format(*sys.version_info)
NEEDED = (
    "invoke",
    "jinja2",
    "msgspec",
    "packaging",
    "platformdirs",
    "pytest",
    "rich",
    "testinfra",
    "yaml",
)


def why_no_gpu():
    # Without this, nvidia-smi would try to load the module.
    if not any(map(os.path.exists, ("/dev/nvidiactl", "/proc/driver/nvidia/version", "/dev/dxg"))):
        return "NVIDIA's driver is not loaded"
    try:
        done = subprocess.run(["nvidia-smi", "-L"], capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    said = (done.stdout + done.stderr).decode(errors="replace").strip()
    return "" if "UUID: GPU-" in said else f"nvidia-smi says: {said}"


def libraries(scratch):
    """The folders that this Python lacks. Wheels are unpacked, since there may be no pip."""
    missing = [name for name in NEEDED if not importlib.util.find_spec(name)]
    if not missing:
        return []
    wheels = list((WHEELS / VERSION).glob("*.whl"))
    if not wheels:
        sys.exit(
            f"test-gpu: {sys.executable} lacks {', '.join(missing)}\n"
            f"  fix: where there is a network, run `make wheels FOR_PYTHON={VERSION}`,"
            " and bring dist/wheels here"
        )
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(scratch / "libraries")
    return [scratch / "libraries"]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--save-to", type=Path, required=True)
    parser.add_argument("--replay", type=Path)
    options = parser.parse_args()
    if options.replay and not (options.replay / "facts.json").is_file():
        sys.exit(f"test-gpu: {options.replay} has no facts.json; name a folder that it has saved")
    if not options.replay and (reason := why_no_gpu()):
        sys.exit(f"test-gpu: there is no working NVIDIA GPU here: {reason}")

    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        variables = {
            "GPU_TESTS_REPLAY" if options.replay else "GPU_TESTS_SAVE_TO": (
                options.replay or options.save_to
            ).resolve(),
            "GPU_TESTS_OWN_PYTHONPATH": os.environ.get("PYTHONPATH", ""),
            "PYTHONPATH": os.pathsep.join(map(str, [CHECKOUT, *libraries(scratch)])),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1,
            "PYTHONPYCACHEPREFIX": scratch / "bytecode",
            "XDG_STATE_HOME": scratch,  # For verify's log.
            "TMPDIR": scratch,
        }
        tests = HERE / "test_parsers.py" if options.replay else HERE
        status = subprocess.call(
            [sys.executable, "-m", "pytest", "-v", "-rsP", "-pno:cacheprovider", tests],
            cwd=CHECKOUT,
            env=os.environ | {name: str(value) for name, value in variables.items()},
        )
    if not options.replay:
        print(f"test-gpu: the output is in {options.save_to}, with serials and UUIDs masked")
    return status


sys.exit(main())
