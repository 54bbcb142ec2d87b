"""A real relay and receiver, each beside its own database, with default settings."""

import time

from tests.harness.world import World

from .workload import Workload, analyse, check_arrival, create_orders, upsert

STALL_SECONDS = 900


class Pipeline:
    def __init__(self, world: World, engine: str) -> None:
        defaults = {"log": None, "lease": None}
        sql = upsert(engine, ":key", ":payload.status", ":payload.n")
        self.receiver = world.receiver(engine, {"sql": sql, "retry": None}, **defaults)
        self.relay = world.relay(
            engine, {"receiver": self.receiver.url}, {"retry": None}, **defaults
        )
        for instance in (self.relay, self.receiver):  # without TLS, as the baseline is
            plain = "sslmode=disable" if engine == "postgres" else "ssl-mode=DISABLED"
            instance.config["database"] = instance.db.url(query=plain)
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
        self.receiver.start()

        started = time.perf_counter()
        self.relay.launch()
        self._wait_until_confirmed()
        seconds = time.perf_counter() - started

        self.relay_mib = max(self.relay_mib, self.relay.peak_mib())
        self.receiver_mib = max(self.receiver_mib, self.receiver.peak_mib())
        self.relay.stop()
        self.receiver.stop()
        assert source.counts() == {"CONFIRMED": sum(workload.count for workload in self._sent)}
        check_arrival(self.receiver.db, self._sent)
        return sum(workload.count for workload in backlog) / seconds

    def _wait_until_confirmed(self) -> None:
        """Watches only the last row while it can, as counting would take the database's time."""
        source = self.relay.db
        last = source.value("SELECT MAX(id) FROM redoubt_outbox")
        unsettled = "SELECT id FROM redoubt_outbox WHERE status IN ('PENDING', 'SENT') LIMIT 1"
        deadline = time.monotonic() + STALL_SECONDS
        while source.status(last) != "CONFIRMED" or source.rows(unsettled):
            assert self.relay.running and self.receiver.running, self.relay.log + self.receiver.log
            assert time.monotonic() < deadline, f"stuck at {source.counts()}"
            time.sleep(0.02)
