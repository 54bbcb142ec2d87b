"""An outbox full of settled rows: asking about it, and archiving it."""

import statistics
import time
from collections.abc import Callable

from tests.harness.admin import Admin
from tests.harness.history import fill
from tests.harness.redoubt import Redoubt
from tests.harness.world import World

from .pipeline import DEFAULTS, STALL_SECONDS, without_tls
from .workload import analyse

DEAD = 100


def _get(admin: Admin, *paths: str) -> bytes:
    """Unchecked against the OpenAPI file, which would take longer than the answer."""
    replies = [admin.request("GET", path) for path in paths]
    assert all(reply.status == 200 for reply in replies), replies
    return b"".join(reply.body for reply in replies)


# Each is true if its answer is the right one. The key is the oldest row's.
LOOKS: dict[str, Callable[[Admin], bool]] = {
    "status": lambda admin: admin.instance.json("status")["outbox"][0]["counts"]["DEAD"] == DEAD,
    "overview": lambda admin: b'"orders"' in _get(admin, "/api/v1/overview", "/api/v1/topics"),
    "scrape": lambda admin: b"redoubt_build_info" in _get(admin, "/metrics"),
    "search by key": lambda admin: b'"k0"' in _get(admin, "/api/v1/messages?key=k0"),
}


def _relay(world: World, engine: str, settled: int, days_ago: float, dead: int = 0) -> Redoubt:
    relay = world.relay(engine, {"webhook": world.webhook().url}, **DEFAULTS)
    without_tls(relay)
    fill(relay.db, settled, "CONFIRMED", days_ago, size=256)
    fill(relay.db, dead, "DEAD", first=settled)
    if engine == "postgres":
        relay.db.execute("VACUUM redoubt_outbox")
        relay.db.server.administer("CHECKPOINT")  # so that none runs during the timing
    analyse(relay.db, "redoubt_outbox")
    return relay


def look(world: World, engine: str, rounds: int, *sizes: int) -> list[dict[str, float]]:
    """The median seconds of each look, for each size. Sizes take turns, so noise hits all alike."""
    admins = [Admin(world, _relay(world, engine, size, 1, DEAD)) for size in sizes]
    for admin in admins:
        admin.instance.start()
    times: list[dict[str, list[float]]] = [{name: [] for name in LOOKS} for _ in sizes]
    for name, ask in LOOKS.items():
        for _ in range(rounds):
            for admin, taken in zip(admins, times, strict=True):
                started = time.perf_counter()
                assert ask(admin), f"{name} gave a wrong answer"
                taken[name].append(time.perf_counter() - started)
    return [{name: statistics.median(each) for name, each in taken.items()} for taken in times]


def archive(world: World, engine: str, rows: int) -> tuple[float, float]:
    """Rows a second from starting the relay until its outbox is empty, and its peak memory."""
    relay = _relay(world, engine, rows, days_ago=10)
    last = relay.db.value("SELECT MAX(id) FROM redoubt_outbox")
    started = time.perf_counter()
    relay.launch()
    while relay.db.rows("SELECT 1 FROM redoubt_outbox WHERE id = ?", last) or relay.db.counts():
        assert relay.running, relay.log
        assert time.perf_counter() - started < STALL_SECONDS, "stuck"
        time.sleep(0.02)
    seconds = time.perf_counter() - started
    assert relay.db.counts("redoubt_archive") == {"CONFIRMED": rows}
    return rows / seconds, relay.peak_mib()
