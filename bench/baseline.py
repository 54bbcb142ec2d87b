"""The relay that teams write by hand: mark a row, apply it in a transaction, mark it again.

It is given every fair advantage: C drivers, prepared statements, an index that fits, rows fetched
a page at a time, and the target database at hand with no HTTP between.
"""

import json
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

import mariadb

from tests.harness.database import Database
from tests.harness.ports import HOST
from tests.harness.servers import PASSWORD, USER
from tests.harness.world import World

from .workload import Workload, analyse, check_arrival, create_orders, upsert

WAITING, IN_PROGRESS, DONE = range(3)
PAGE = 500


def row_at_a_time(world: World, engine: str, workload: Workload) -> float:
    """Messages a second."""
    source, target = world.database(engine), world.database(engine)
    _fill(source, workload)
    create_orders(target)
    target.execute("CREATE TABLE inbox (id BIGINT PRIMARY KEY)")

    with closing(_connect(source, True)) as outbox, closing(_connect(target, False)) as inbox:
        fetch = _prepare(
            outbox, f"SELECT id, k, payload FROM outbox WHERE status = %s ORDER BY id LIMIT {PAGE}"
        )
        mark = _prepare(outbox, "UPDATE outbox SET status = %s WHERE id = %s AND status = %s")
        remember = _prepare(inbox, "INSERT INTO inbox (id) VALUES (%s)")
        apply = _prepare(inbox, upsert(engine, "%s", "%s", "%s"))

        started = time.perf_counter()
        while rows := fetch(WAITING).fetchall():
            for row_id, key, payload in rows:
                mark(IN_PROGRESS, row_id, WAITING)
                fields = json.loads(payload)
                remember(row_id)
                apply(key, fields["status"], fields["n"])
                inbox.commit()
                mark(DONE, row_id, IN_PROGRESS)
        seconds = time.perf_counter() - started

    check_arrival(target, [workload])
    return workload.count / seconds


def _fill(source: Database, workload: Workload) -> None:
    source.execute(
        "CREATE TABLE outbox (id BIGINT PRIMARY KEY, k VARCHAR(255), payload TEXT, status SMALLINT)"
    )
    source.execute("CREATE INDEX outbox_due ON outbox (status, id)")
    rows = [(n, key, payload, WAITING) for n, (key, payload) in enumerate(workload.messages())]
    with source.transaction():
        source.connection.cursor().executemany("INSERT INTO outbox VALUES (%s, %s, %s, %s)", rows)
    analyse(source, "outbox")


def _connect(db: Database, autocommit: bool) -> Any:
    if db.engine == "postgres":
        connection = db.server.connect(db.name)
        connection.prepare_threshold = 0
    else:
        connection = mariadb.connect(
            host=HOST, port=db.server.port, user=USER, password=PASSWORD, database=db.name
        )
    connection.autocommit = autocommit
    return connection


def _prepare(connection: Any, sql: str) -> Callable[..., Any]:
    own_statement = {"prepared": True} if isinstance(connection, mariadb.Connection) else {}
    cursor = connection.cursor(binary=True, **own_statement)

    def run(*values: object) -> Any:
        cursor.execute(sql, values)
        return cursor

    return run
