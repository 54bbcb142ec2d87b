"""Logs keep secrets and never block delivery."""

import fcntl
import json
import os

import pytest

from tests.harness.database import spread
from tests.harness.peer import SECRET
from tests.harness.servers import PASSWORD
from tests.harness.waiting import wait_for
from tests.harness.webhook import Reply

PRIVATE = "diagnosis-4711"


def test_payloads_and_secrets_stay_out_even_where_the_database_quotes_them(world, engine):
    target = world.database(engine)
    target.execute("CREATE TABLE notes (note VARCHAR(50) PRIMARY KEY, n INTEGER)")
    sql = "INSERT INTO notes VALUES (:payload.note, :payload.n)"
    relay, receiver = world.pair(engine, target, {"sql": sql})
    relay.db.wait_status(relay.db.send("a", {"note": PRIVATE, "n": 1}), "CONFIRMED")
    relay.db.send("duplicate", {"note": PRIVATE, "n": 2})
    relay.db.send("not a number", {"note": PRIVATE, "n": PRIVATE})
    relay.db.send("not JSON", f"{{{PRIVATE}")
    relay.db.wait_counts(CONFIRMED=1, DEAD=3)
    for instance in (relay, receiver):
        instance.wait_log("ALERT")
        instance.stop()
        assert PRIVATE not in instance.log
        said = instance.log + instance.cli("doctor", expect=None) + instance.cli("status")
        assert PASSWORD not in said
        assert SECRET.removeprefix("whsec_") not in said


@pytest.mark.parametrize("status", [400, 503])
def test_webhooks_url_headers_and_answers_stay_out(world, status):
    hook = world.webhook(lambda request: Reply(status, request.body))
    destination = {"webhook": f"{hook.url}/token-1?key=token-2", "headers": {"x-key": "token-3"}}
    relay = world.relay("sqlite", destination)
    relay.start()
    relay.db.send("a", {"note": PRIVATE})
    relay.wait_log("ALERT")
    relay.stop()
    assert PRIVATE not in relay.log
    assert "token-" not in relay.log + relay.cli("doctor", expect=None)


def test_wrong_password_is_reported_but_not_shown(world, server_engine):
    instance = world.redoubt("tenant", server_engine, password=PRIVATE)
    for command in ("migrate", "doctor"):
        said = instance.cli(command, expect=1)
        assert "password" in said
        assert PRIVATE not in said
        assert PASSWORD not in said


def test_json_log_has_one_object_a_line_whatever_the_key(world):
    hook = world.webhook(lambda _: 400)
    relay = world.relay("sqlite", {"webhook": hook.url}, log={"format": "json", "level": "debug"})
    relay.start()
    relay.db.send('"\\\n\x1b[31m', 1)
    relay.wait_log("ALERT")
    relay.stop()
    assert all(isinstance(json.loads(line), dict) for line in relay.log.splitlines())


@pytest.mark.parametrize("pipe", ["full", "closed"])
def test_log_that_nobody_reads_blocks_neither_delivery_nor_exit(world, pipe):
    relay = world.relay("sqlite", {"webhook": world.webhook().url})
    reading, writing = os.pipe()
    with open(reading, "rb") as reader, open(writing, "wb", buffering=0) as writer:
        if pipe == "full":
            writer.write(b"x" * fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ))
        else:
            reader.close()
        relay.db.send_all((f"bad{n}", "{not json") for n in range(6000))
        relay.db.send_all(spread(50, keys=5))
        relay.launch(output=writing)
        wait_for(lambda: relay.db.counts() == {"DEAD": 6000, "CONFIRMED": 50}, "all to settle")
        relay.stop()
