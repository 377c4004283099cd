from pathlib import Path

import pytest

from provision.config.inventory import InventoryHost, load_inventory
from provision.config.loading import load_playbook
from provision.errors import BadInput

INI = """\
dgx1 ansible_host=10.0.0.5 ansible_port=2222
[rack1]
gpu[01:02] gpu_provision_settings="driver.version=580 docker.users=ada,grace"
[train:children]
rack1
[train:vars]
gpu_provision_playbook=hgx
gpu_provision_settings={"system": {"upgrade": true}, "driver.version": 570}
ansible_ssh_common_args='-C -J bastion'
[all:vars]
ansible_user=ops
"""
YAML = """\
all:
  vars: {ansible_user: ops}
  hosts:
    dgx1:2222: {ansible_host: 10.0.0.5}
train:
  vars:
    gpu_provision_playbook: hgx
    gpu_provision_settings: {system: {upgrade: yes}, driver.version: 570}
    ansible_ssh_common_args: -J bastion
  children:
    rack1:
      hosts:
        gpu[01:02]:
          gpu_provision_settings: [driver.version=580, "docker.users=ada,grace"]
"""
TOML = """\
format = 1
user = "ops"
[hosts.dgx1]
address = "10.0.0.5"
port = 2222
[groups.train]
children = ["rack1"]
playbook = "hgx"
jump = "bastion"
settings = { system.upgrade = true, driver.version = 570 }
[groups.rack1]
hosts = ["gpu[01-02]"]
settings = { driver.version = 580, docker.users = ["ada", "grace"] }
"""
SETTINGS = ("system.upgrade=true", "driver.version=580", 'docker.users=["ada", "grace"]')
FLEET = (
    InventoryHost("dgx1", "ops@10.0.0.5:2222"),
    *(
        InventoryHost(name, f"ops@{name}", ("-J", "bastion"), "hgx", SETTINGS, ("rack1", "train"))
        for name in ("gpu01", "gpu02")
    ),
)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return Path(name)


def load(text, name="hosts"):
    return load_inventory(write(name, text))


def addresses(text):
    return {entry.name: entry.address for entry in load(text).entries}


@pytest.mark.parametrize("text", [INI, YAML, TOML], ids=["ini", "yaml", "toml"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "  \r\n\r\n", " # a = b\n# c\n"])
def test_each_format_however_it_is_saved(text, encoding, line_end):
    Path("hosts").write_bytes((line_end + text.replace("\n", line_end)).encode(encoding))
    inventory = load_inventory(Path("hosts"))
    assert (inventory.entries, inventory.notes) == (FLEET, ())


def test_settings_are_what_a_playbook_takes():
    playbook = load_playbook("hgx", load(INI).entries[1].settings)
    assert (playbook.driver.version, playbook.docker.users) == (580, ("ada", "grace"))


def test_a_plain_list_names_hosts_as_the_flag_does():
    names = ["n1", "n2", "ops@lab:2201", "ops@lab:2202", "[::1]:22", "local"]
    text = " n[1-2] # new\n\nops@lab:2201, ops@lab:2202\nn1\n[::1]:22\nlocal"
    assert list(addresses(text).items()) == [(name, name) for name in names]


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("n ansible_connection=local", "local"),
        ("n ansible_host=fe80::1 ansible_port='22'", "[fe80::1]:22"),
        ("n ansible_user = ops ; mine", "ops@n"),
        ("n ansible_user=new\n[all:vars]\nansible_ssh_user=old", "old@n"),
        ("n:22\n[all:vars]\nansible_port=23", "n:22"),
        ("n\n[ungrouped:vars]\nansible_user=u", "u@n"),
        ("n\n[g]\nn\n[ungrouped:vars]\nansible_user=u", "n"),
        ("[b]\nn\n[a]\nn\n[b:vars]\nansible_user=b\n[a:vars]\nansible_user=a", "b@n"),
        (
            "[b]\nn\n[a]\nn\n[b:vars]\nansible_user=b\n"
            "[a:vars]\nansible_user=a\nansible_group_priority=2",
            "a@n",
        ),
        ("n ansible_user=u\n[all:vars]\nansible_user={{ overridden }}", "u@n"),
        ("g:\n  hosts: n\n  vars: {token: !vault x, other: '{{ y }}'}", "n"),
        ("g:\n  vars: {x: &x {ansible_user: u}}\n  hosts:\n    n: {<<: *x}\n    n: *x", "u@n"),
        ("g:\n  hosts: {n: ''}\n  vars: {x: 1, x: 2, ansible_user: a, ansible_user: b}", "b@n"),
        ("g:\n\xa0\xa0hosts:\xa0n", "n"),
        ('{"g": {"hosts": {"n": {"ansible_port": 22}}}}', "n:22"),
    ],
)
def test_ansibles_rules(text, address):
    assert addresses(text) == {"n": address}


def test_yaml_names_keep_their_spelling():
    assert list(addresses("all:\n  hosts:\n    010:\n    no:\n    1.10:")) == ["010", "no", "1.10"]


def test_variables_beside_the_inventory():
    write("group_vars/all/main.yml", "ansible_user: beside\nansible_port: 23")
    write("group_vars/all/main.yml~", "ansible_user: backup")
    write("group_vars/all/vault.yml", "$ANSIBLE_VAULT;1.1;AES256\n3030")
    write("host_vars/b.yaml", "ansible_port: 25")
    text = "[g]\na\nb ansible_user=own ansible_port=24\n[g:vars]\nansible_user=group"
    assert addresses(text) == {"a": "beside@a:23", "b": "own@b:25"}
    assert "vault.yml: files encrypted" in load(text).notes[0]


def test_paths_start_at_the_inventory():
    write("site/mine.toml", "")
    text = 'format = 1\nhosts = ["n"]\nplaybook = "mine.toml"\nkey_file = "key"\n'
    (entry,) = load(f'{text}settings.network.ca_file = "ca.pem"', "site/hosts.toml").entries
    site = Path("site").absolute()
    assert entry.playbook == f"{site}/mine.toml"
    assert entry.ssh_options == ("-i", f"{site}/key")
    assert entry.settings == (f'network.ca_file="{site}/ca.pem"',)


def test_a_bastion_and_a_key():
    (entry,) = load(
        "n ansible_private_key_file=~/key\n[all:vars]\n"
        "ansible_ssh_common_args='-o ProxyCommand=\"ssh -W %h:%p b\" -p 23'\n"
        "ansible_ssh_extra_args=-oIdentitiesOnly=yes"
    ).entries
    assert entry.ssh_options == (
        *("-i", str(Path.home() / "key"), "-o", "ProxyCommand=ssh -W %h:%p b"),
        *("-o", "Port=23", "-o", "IdentitiesOnly=yes"),
    )


def test_notes_say_once_what_is_ignored():
    inventory = load(
        "n[1:3] ansible_password=hunter2\nw ansible_connection=winrm\n"
        "n1 ansible_user=a ansible_password=hunter2\nn1 ansible_user=b"
    )
    assert [entry.address for entry in inventory.entries] == ["b@n1", "n2", "n3"]
    assert inventory.notes == (
        "hosts, line 1: ansible_password is ignored: no secret is read from an inventory",
        "hosts, line 4: ansible_user replaces the value at hosts, line 3",
        "hosts, line 2: hosts with ansible_connection=winrm, such as w, are left out",
    )


@pytest.mark.parametrize("name", ["ANSIBLE_HOST", "ansible_hots"])
def test_a_misspelt_variable_gets_a_note(name):
    assert load(f"n {name}=10.0.0.5 ansible_become_user=root").notes == (
        f"hosts, line 1: {name} is ignored. Did you mean ansible_host?",
    )


def test_a_playbook_pasted_from_a_web_page():
    write("mine.toml", "driver.version\xa0=\xa0580")
    assert load_playbook("mine.toml").driver.version == 580


def test_a_playbooks_format_in_quotes():
    with pytest.raises(BadInput, match="without quotes"):
        load_playbook(str(write("mine.toml", 'format = "1"')))


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20))
CHAIN = "".join(f"[g{n}:children]\ng{n + 1}\n" for n in range(300)) + "[g300]\nn"
REFUSALS = [
    ("# nothing", "has no hosts"),
    ("a\n10.0.0.5 gpu5", "line 2: a space is not enough"),
    ("a\ngpu[1-999999999]", "line 2: .* limit of 50,000 hosts"),
    ("n[1:5000]" + " ansible_user=u" * 100, "limit of 500,000 mentions"),
    ("[g]\n-oProxyCommand", "line 2: .* not a host"),
    ("n ansible_host=-x", "line 1: .* not a host"),
    ("n ansible_user=-x", "not a user's name"),
    ("n ansible_port=022", "ansible_port must be from 1"),
    ("[g]\nlocal", "line 2: to Ansible, local is"),
    ("[g]\nn:2201\nn:2202", "line 3: n has another port here than at hosts, line 2"),
    ("[a:children]\nb\n[b:children]\na", r"line \d: groups contain each other"),
    ("[a:children]\nall", "line 2: all holds every group"),
    (CHAIN, "limit of 200 groups"),
    ("[train]\nn\n[trian:vars]", r"line 3: there is no group trian. Did you mean train\?"),
    ("[g:var]", r"Did you mean vars\?"),
    ("n ansible_host={{ip}}", "line 1: ansible_host is a Jinja template"),
    ("n gpu_provision_playbok=hgx", r"Did you mean gpu_provision_playbook\?"),
    ("n gpu_provision_playbook=hxg", r"line 1: .*Did you mean hgx\?"),
    ("n gpu_provision_settings=driver.verison=580", "line 1: unknown key driver.verison"),
    ("n gpu_provision_settings=network.proxy=ftp://u:hunter2@p", "network.proxy must be"),
    ("n ansible_password=my hunter2", "must be key=value"),
    ("n ansible_password='hunter2", "quote is not closed"),
    ("ansible_password=hunter2", "a variable stands where"),
    ("n ansible_ssh_common_args=hunter2", "not a list of ssh options"),
    ("g:\n  vars:\n    ansible_password: *hunter2", "line 3: not valid YAML"),
    ("g:\n  hosts:\n    n:\n      ansible_user: !vault x", "line 4: ansible_user is encrypted"),
    ("g:\n  hosts: [a, b]", "line 2: a mapping is needed"),
    ("g:\n  hosts: a\ng:\n  hosts: b", "line 3: this key is also on line 1"),
    (BOMB, "limit of 1,000,000 values"),
    ("g: &g\n  children: {h: *g}", "line 2: an alias refers to a value that contains it"),
    ("g: " + "[" * 200, "limit of 100 levels"),
    ("plugin: amazon.aws.aws_ec2", "inventory plugin"),
    ("#!/bin/sh\necho", "is a program"),
    ("$ANSIBLE_VAULT;1.1;AES256\n3030", "encrypted with Ansible Vault"),
    ("format = 2", "needs `format = 1`"),
    ("format = 1\n[hosts.n]\nadress = 'x'", r"hosts.n: unknown key adress. Did you mean address\?"),
    ("format = 1\n[hosts.n.lab]", "A name with dots needs quotes"),
    ("format = 1\n[hosts.n]\nport = 0", "hosts.n: port must be"),
    ("format = 1\ngroups = 3", "must be a table"),
    ("format = 1\n[groups.a]\nchildren = ['b']", "groups.a: there is no group b"),
]


@pytest.mark.parametrize(("text", "message"), REFUSALS, ids=[case[1] for case in REFUSALS])
def test_refusals_give_the_place_and_no_secret(text, message):
    with pytest.raises(BadInput, match=message) as refusal:
        load(text)
    assert "hunter2" not in str(refusal.value)
