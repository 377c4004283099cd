import io
import os
import tarfile

import pytest

from provision.errors import BadInput
from provision.training.jobs import code

FILES = ("a.py", "a.md", "README.md", "lib/b.py", "lib/b.md", "data/x", "data/keep/y", "lib/data")
PRIVATE = (".env", ".env.local", "lib/.env", ".git/config", "lib/__pycache__/b.pyc")


def packed(folder, ignore=""):
    for name in FILES + PRIVATE:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    (folder / ".dockerignore").write_bytes(ignore.encode("utf-8-sig"))
    with tarfile.open(fileobj=io.BytesIO(code.pack(folder))) as tar:
        return {member.name for member in tar if not member.isdir()} - {".dockerignore"}


@pytest.mark.parametrize(
    ("ignore", "left_out"),
    [
        ("", ()),
        ("# a.py\r\n/data/\r\n", ("data/x", "data/keep/y")),
        ("*.md\n!README.md", ("a.md",)),
        ("**/*.md", ("a.md", "README.md", "lib/b.md")),
        ("data\n!data/keep", ("data/x",)),
        ("./lib/?.[pq]y\n*/data", ("lib/b.py", "lib/data")),
        ("*\n!lib/*.py", {*FILES} - {"lib/b.py"}),
    ],
)
def test_dockerignore_means_what_it_does_to_docker(tmp_path, ignore, left_out):
    assert packed(tmp_path, ignore) == {*FILES} - {*left_out}


def test_a_default_can_be_taken_back(tmp_path):
    assert packed(tmp_path, "!.env") == {*FILES, ".env"}


def test_a_link_is_not_followed_and_a_pipe_is_not_read(tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    assert packed(tmp_path) == {*FILES, "loop"}


def test_a_data_set_is_refused_before_it_is_read(tmp_path):
    with (tmp_path / "imagenet.tar").open("wb") as sparse:
        sparse.truncate(code.LIMIT + 1)
    with pytest.raises(BadInput, match=r"imagenet\.tar"):
        code.pack(tmp_path)
