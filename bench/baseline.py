"""The relay that teams write by hand: mark a row, apply it in a transaction, mark it again.

It is given every fair advantage: C drivers, prepared statements, an index that fits, rows fetched
a page at a time, and the target database at hand with no HTTP between.
"""

import json
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import mysql.connector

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
        fetch = f"SELECT id, k, payload FROM outbox WHERE status = ? ORDER BY id LIMIT {PAGE}"
        prepare = _prepare_postgres if engine == "postgres" else _prepare_mysql
        mark = prepare(outbox, "UPDATE outbox SET status = ? WHERE id = ? AND status = ?")
        remember = prepare(inbox, "INSERT INTO inbox (id) VALUES (?)")
        apply = prepare(inbox, upsert(engine, "?", "?", "?"))

        started = time.perf_counter()
        while rows := source.rows(fetch, WAITING):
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
    else:
        connection = mysql.connector.connect(
            host=HOST,
            port=db.server.port,
            user=USER,
            password=PASSWORD,
            database=db.name,
            collation="utf8mb4_general_ci",  # its default is unknown to MariaDB
            ssl_disabled=True,
            use_pure=False,
        )
    connection.autocommit = autocommit
    return connection


def _prepare_postgres(connection: Any, sql: str) -> Callable[..., object]:
    cursor, sql = connection.cursor(), sql.replace("?", "%s")
    return lambda *values: cursor.execute(sql, values, prepare=True)


def _prepare_mysql(connection: Any, sql: str) -> Callable[..., object]:
    # Not by a prepared cursor, which spends a round trip on resetting the statement each time.
    return partial(connection.cmd_stmt_execute, connection.cmd_stmt_prepare(sql.encode()))
