import os
from pathlib import Path

import pytest

from tests.gpu.masking import Mask
from tests.gpu.recording import Recording


@pytest.fixture(scope="session")
def folder():
    if "GPU_TESTS_SAVE_TO" not in os.environ:
        pytest.skip("these tests are started by `make test-gpu`")
    folder = Path(os.environ["GPU_TESTS_SAVE_TO"])
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in "facts.json", "verify.json", "training.log":
        (folder / earlier).unlink(missing_ok=True)
    return folder


@pytest.fixture(scope="session")
def mask():
    return Mask()


@pytest.fixture(scope="session")
def recording(request, mask):
    if replay := os.environ.get("GPU_TESTS_REPLAY"):
        return Recording.load(Path(replay))
    folder, recording = request.getfixturevalue("folder"), Recording.of_this_machine()
    recording.save(folder, mask)
    return recording


@pytest.fixture(scope="session")
def save(folder, mask, recording):
    """After the recording, from which the mask learns the serials."""

    def save(name, text):
        with (folder / name).open("a") as file:
            file.write(mask(text))

    return save
