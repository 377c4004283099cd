import pytest

from provision.errors import BadInput
from provision.training.kube.kubeconfig import locate, log_in

CONFIG = "current-context: {0}\ncontexts:\n- name: {0}\n  context: {{namespace: of-{0}}}\n"


@pytest.fixture
def two_files(tmp_path, monkeypatch):
    (tmp_path / "empty").touch()
    for name in ("first", "second"):
        (tmp_path / name).write_text(CONFIG.format(name))
    monkeypatch.setenv("KUBECONFIG", "missing:empty:first::second")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ((None, None, None), ("first", "of-first")),
        ((None, "second", None), ("second", "of-second")),
        (("second", None, "mine"), ("second", "mine")),
    ],
)
def test_the_place_is_the_one_that_kubectl_takes(two_files, flags, expected):
    place = locate(*flags)
    assert (place.context, place.namespace) == expected


def test_an_unknown_context_lists_the_known(two_files):
    with pytest.raises(BadInput, match="no context third") as caught:
        locate(None, "third", None)
    assert "first, second" in caught.value.fix


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there is no kubeconfig"),
        ("- a list", "not a kubeconfig"),
        ("contexts: [1]", "not a kubeconfig's"),
        ("kind: Config", "no current context"),
        ("users:\n token: s3cret: x", "line 2: not valid YAML(?!.*s3cret)"),
    ],
)
def test_a_wrong_file_is_named_and_never_quoted(tmp_path, text, message):
    (tmp_path / "config").write_text(text)
    with pytest.raises(BadInput, match=message):
        locate("config", None, None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_login_merges_files_and_finds_what_is_beside_them(tmp_path, monkeypatch, encoding):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/token").write_text("from-the-file")
    mine = "# café\ncurrent-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n"
    cluster = "clusters: [{name: k, cluster: {server: 'http://%s.invalid'}}]\n"
    user = "users: [{name: u, user: {tokenFile: token}}]"
    (tmp_path / "mine").write_text(mine + cluster % "first", encoding)
    (tmp_path / "site/config").write_text(cluster % "second" + user, encoding)
    monkeypatch.setenv("KUBECONFIG", "mine:site/config")
    settings = log_in(locate(None, None, None)).configuration
    assert settings.host == "http://first.invalid"
    assert list(settings.api_key.values()) == ["Bearer from-the-file"]
