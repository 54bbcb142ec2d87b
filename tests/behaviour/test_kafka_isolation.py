"""With Kafka, one slow, refused or unstorable message still holds up nothing else."""

import pytest

from tests.harness.database import spread
from tests.harness.kafka_routes import Pair, join
from tests.harness.peer import SECRET
from tests.harness.waiting import wait_for, wait_until_equal
from tests.harness.webhook import always


@pytest.mark.promise_outage
def test_offsets_show_the_progress_of_a_slow_handler(world, kafka):
    sql = "INSERT INTO effects (n) SELECT 1 FROM pg_sleep(0.1)"
    pair = Pair(world, kafka, target="postgres", handler={"sql": sql})
    pair.source.send_all(spread(900, keys=30))
    pair.relay.start()
    pair.source.wait_counts(SENT=900)
    join(pair.receiver)
    wait_for(lambda: 0 < pair.lag() < 880, "an offset to move in mid-batch")
    pair.receiver.stop()
    assert not pair.receiver.log_lines("work under way")
    assert pair.lag() == 900 - len(pair.target.effects())


@pytest.mark.promise_isolated
def test_message_that_http_refuses_while_others_pass_dies_and_opens_no_breaker(world, kafka):
    pair = Pair(world, kafka)
    pair.http.restore()
    pair.receiver.config["sources"]["erp"] = {"secret": SECRET}
    pair.receiver.config["handlers"]["other"] = {"from": "erp", "ignore": True}
    pair.relay.config["topics"]["other"] = pair.relay.config["topics"]["orders"]
    pair.start()
    row = pair.source.send("a", 0, "other")

    def status_amid_traffic():
        pair.source.send("b", 1)
        return pair.source.status(row)

    wait_until_equal(status_amid_traffic, "DEAD")
    assert "may not write" in pair.source.last_error(row)
    assert not pair.relay.log_lines("ALERT destination")


@pytest.mark.promise_outage
def test_gateway_that_answers_502_sends_messages_by_kafka(world, kafka):
    pair = Pair(world, kafka)
    pair.relay.config["destinations"][pair.name]["receiver"] = world.webhook(always(502)).url
    pair.start()
    pair.source.send_all(spread(50, keys=10))
    pair.source.wait_counts(SENT=50)
    wait_until_equal(lambda: len(pair.target.effects()), 50)
    assert pair.source.value("SELECT MAX(attempts) FROM redoubt_outbox") == 0


def test_record_that_the_database_cannot_keep_does_not_stop_its_partition(world, kafka):
    target = world.database("sqlite")
    pair = Pair(world, kafka, target=target)
    target.execute(
        "CREATE TRIGGER too_large BEFORE INSERT ON redoubt_inbox WHEN NEW.msg_key = 'huge'"
        " BEGIN SELECT RAISE(ABORT, 'too large'); END"
    )
    pair.start()
    pair.source.send_all([("a", 1), ("huge", 2), ("a", 3), ("b", 4)])
    wait_until_equal(lambda: sorted(target.effects()), [1, 3, 4])
    wait_until_equal(pair.lag, 0)
    assert "cannot keep it" in target.value("SELECT reason FROM redoubt_rejects")
