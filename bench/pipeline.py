"""A real relay and receiver, each beside its own database, with default settings."""

import secrets
import time

from tests.harness.kafka import Kafka
from tests.harness.kafka_routes import join
from tests.harness.peer import SECRET
from tests.harness.redoubt import Config, Redoubt
from tests.harness.world import World

from .workload import Workload, analyse, check_arrival, create_orders, upsert

STALL_SECONDS = 900
DEFAULTS: Config = {"log": None, "lease": None}


def without_tls(instance: Redoubt) -> None:
    """As the baseline is."""
    plain = "sslmode=disable" if instance.db.engine == "postgres" else "ssl-mode=DISABLED"
    instance.config["database"] = instance.db.url(query=plain)


def wait_until_confirmed(relay: Redoubt, *others: Redoubt) -> None:
    """Watches only the last row while it can, as counting would take the database's time."""
    source = relay.db
    last = source.value("SELECT MAX(id) FROM redoubt_outbox")
    unsettled = "SELECT id FROM redoubt_outbox WHERE status IN ('PENDING', 'SENT') LIMIT 1"
    deadline = time.monotonic() + STALL_SECONDS
    while source.status(last) != "CONFIRMED" or source.rows(unsettled):
        for instance in (relay, *others):
            assert instance.running, instance.log
        assert time.monotonic() < deadline, f"stuck at {source.counts()}"
        time.sleep(0.02)


class Pipeline:
    def __init__(self, world: World, engine: str, buffer: Kafka | None = None) -> None:
        name = f"patient-{secrets.token_hex(4)}"  # which keeps its Kafka topics apart
        self.kafka_topic = f"{name}.tenant.orders"
        self._buffer = buffer
        sql = upsert(engine, ":key", ":payload.status", ":payload.n")
        self.receiver = world.receiver(engine, {"sql": sql, "retry": None}, name=name, **DEFAULTS)
        if buffer:
            self.receiver.config["kafka"] = {"main": {"bootstrap.servers": buffer.broker.address}}
            self.receiver.config["sources"]["tenant"] |= {"kafka": "main", "buffer": True}
        destinations = {name: {"receiver": self.receiver.url, "secret": SECRET}}
        self.relay = world.relay(
            engine, {}, {"to": name, "retry": None}, destinations=destinations, **DEFAULTS
        )
        without_tls(self.relay)
        without_tls(self.receiver)
        create_orders(self.receiver.db)
        self._sent: list[Workload] = []
        self.relay_mib = self.receiver_mib = 0.0

    def drain(self, *backlog: Workload) -> float:
        """Messages a second, from starting the relay until the last is CONFIRMED."""
        source = self.relay.db
        for workload in backlog:
            source.send_all(workload.messages())
        analyse(source, "redoubt_outbox")
        self._sent += backlog
        if self._buffer:
            join(self.receiver)
        else:
            self.receiver.start()

        started = time.perf_counter()
        self.relay.launch()
        wait_until_confirmed(self.relay, self.receiver)
        seconds = time.perf_counter() - started

        self.relay_mib = max(self.relay_mib, self.relay.peak_mib())
        self.receiver_mib = max(self.receiver_mib, self.receiver.peak_mib())
        self.relay.stop()
        self.receiver.stop()
        assert source.counts() == {"CONFIRMED": sum(workload.count for workload in self._sent)}
        check_arrival(self.receiver.db, self._sent)
        return sum(workload.count for workload in backlog) / seconds
