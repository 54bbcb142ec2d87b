"""A config mistake exits 2 with file, line and the likely fix."""

import re

import pytest

from tests.harness.peer import SECRET, Peer, event
from tests.harness.redoubt import command
from tests.harness.servers import PASSWORD

GOOD = f"""\
name = "tenant"
database = "sqlite:tenant.db"
lease = "10s"

[destinations.patient]
receiver = "http://127.0.0.1/never-called"
secret = "{SECRET}"

[topics.orders]
to = "patient"
order = "key"
"""

# The line, what is put there, and a word of the fix.
MISTAKES = {
    "misspelt key": (3, 'leese = "10s"', "lease"),
    "misspelt table": (9, "[topic.orders]", "topics"),
    "duration without a unit": (3, "lease = 10", "s"),
    "unknown unit": (3, 'lease = "10 sec"', "ms"),
    "unset variable": (7, 'secret = "${NOT_SET}"', "NOT_SET"),
    "missing file": (7, 'secret = "${file:nowhere.txt}"', "nowhere.txt"),
    "bad secret": (7, 'secret = "hunter2"', "whsec_"),
    "dangling name": (10, 'to = "patinet"', "patient"),
    "unknown choice": (11, 'order = "keys"', "none"),
    "bad name": (1, 'name = "Tenant 1"', "a-z"),
    "unknown engine": (2, 'database = "oracle://app:hunter2@127.0.0.1/x"', "postgres"),
    "bad URL": (6, 'receiver = "ftp://127.0.0.1"', "http"),
    "bad topic": (9, '[topics."no spaces"]', "topic"),
    "not TOML": (11, 'order = "key', ""),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_mistake_is_located_and_explained(tmp_path, mistake):
    line, text, fix = MISTAKES[mistake]
    lines = GOOD.splitlines()
    lines[line - 1] = text
    (tmp_path / "redoubt.toml").write_text("\n".join(lines))
    said = command("run", cwd=tmp_path, expect=2).stderr
    assert fix in said.partition(f"redoubt.toml:{line}:")[2], said
    assert f"redoubt.toml:{line}:" in said
    assert "hunter2" not in said
    assert not (tmp_path / "tenant.db").exists()


ADMIN = '[admin]\nlisten = "127.0.0.1:7470"\n'
ROBOT = '[[alerts]]\nurl = "http://127.0.0.1/hunter2"\n'

# What is added to the file, and a word of the fix.
MISTAKES_IN_OPERATING = {
    "open port without a token": ('[admin]\nlisten = "0.0.0.0:7470"', "token"),
    "admin without a port": ('[admin]\nlisten = "127.0.0.1"', "listen"),
    "misspelt token": (ADMIN + 'tokn = "hunter2"', "token"),
    "empty token": (ADMIN + 'token = ""', "token"),
    "reader without a token": (ADMIN + f'read_token = "{"hunter2" * 5}"', "token"),
    "equal tokens": (ADMIN + f'token = "{"hunter2" * 5}"\nread_token = "{"hunter2" * 5}"', "token"),
    "unknown channel": (ROBOT + 'kind = "dingtak"', "dingtalk"),
    "channel without a kind": (ROBOT, "kind"),
    "channel without a URL": ('[[alerts]]\nkind = "slack"', "url"),
    "bad channel URL": ('[[alerts]]\nkind = "slack"\nurl = "hooks/hunter2"', "http"),
    "secret that signs nothing": (ROBOT + 'kind = "wecom"\nsecret = "hunter2"', "secret"),
    "bad webhook secret": (ROBOT + 'kind = "webhook"\nsecret = "hunter2"', "whsec_"),
    "backlog of none": ("backlog_alert = { count = 0 }", "count"),
    "misspelt retention": ('[retention]\narchive_afer = "7d"', "archive_after"),
    "retention in words": ('[retention]\ninbox = "forever"', "never"),
}


@pytest.mark.parametrize("mistake", MISTAKES_IN_OPERATING)
def test_mistake_in_admin_alerts_or_retention_is_located_and_explained(tmp_path, mistake):
    text, fix = MISTAKES_IN_OPERATING[mistake]
    (tmp_path / "redoubt.toml").write_text(GOOD + text)
    said = command("migrate", cwd=tmp_path, expect=2).stderr  # which neither listens nor calls
    place = re.search(r"redoubt.toml:(\d+):", said)
    assert place, said
    assert int(place[1]) > len(GOOD.splitlines()), said
    assert fix in said[place.end() :], said
    assert "hunter2" not in said


def test_missing_config_names_init(tmp_path):
    assert "init" in command("run", cwd=tmp_path, expect=2).stderr


def test_config_saved_on_windows_reads_the_same(world):
    receiver = world.receiver("sqlite")
    receiver.config["handlers"]["orders"]["sql"] = "SQL"
    sql = '"""INSERT INTO effects (msg_key, sound)\nVALUES (\'two\nlines\', 1)"""'
    text = receiver.write().read_text().replace('"SQL"', sql)
    receiver.path.write_text("\ufeff" + text, newline="\r\n")
    receiver.write = lambda: receiver.path
    receiver.start()
    assert Peer(receiver.port).deliver(event(1)) == ["applied"]
    assert list(receiver.db.effects_by_key()) == ["two\nlines"]


def test_option_wins_over_variable_which_wins_over_default(tmp_path):
    for name in ("redoubt", "variable", "option"):
        (tmp_path / f"{name}.toml").write_text(GOOD.replace("tenant.db", f"{name}.db"))
    env = {"REDOUBT_CONFIG": "variable.toml"}
    made = []
    for arguments, variables in [(["-c", "option.toml"], env), ([], env), ([], {})]:
        command(*arguments, "migrate", cwd=tmp_path, env=variables)
        made += [path.stem for path in tmp_path.glob("*.db") if path.stem not in made]
    assert made == ["option", "variable", "redoubt"]


@pytest.mark.parametrize("reference", ["${DB_PASSWORD}", "${file:password.txt}"])
def test_password_comes_from_a_variable_or_a_file(world, reference):
    instance = world.redoubt("tenant", "postgres", password=reference)
    instance.config["database"] = instance.db.url().replace(f":{PASSWORD}", "")
    instance.env["DB_PASSWORD"] = PASSWORD
    (world.folder / "password.txt").write_text(PASSWORD + "\n")
    instance.cli("migrate")
    assert instance.db.counts() == {}


def test_port_in_use_is_explained(world):
    receiver = world.receiver("sqlite", listen=world.webhook().url.removeprefix("http://"))
    assert str(receiver.port) in receiver.cli("run", expect=1)
