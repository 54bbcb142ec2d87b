"""Measures Redoubt's speed and memory. Exits 1 if a run at full scale misses a target."""

import argparse
import os
import statistics
import sys
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from tests.harness.database import SERVER_ENGINES
from tests.harness.servers import NO_MYSQL, Servers, has_mysql
from tests.harness.world import World

from .cases import CASES, Figure, runs_on


def measure(servers: Servers, case: str, engine: str, scale: float) -> list[Figure]:
    with (
        tempfile.TemporaryDirectory(prefix="redoubt-bench-") as folder,
        closing(World(Path(folder), servers)) as world,
    ):
        return CASES[case](world, engine, scale)


def report(runs: Sequence[Figure]) -> bool:
    """Prints one figure's median, and says whether it meets its target."""
    figure, values = runs[0], [run.value for run in runs]
    median = statistics.median(values)
    digits = 0 if median >= 100 else 1 if median >= 10 else 2
    line = f"  {figure.name:<24}{median:>10,.{digits}f} {figure.unit:<6}"
    if len(values) > 1:
        line += f" ({min(values):,.{digits}f} to {max(values):,.{digits}f})"
    met = True
    if figure.at_least is not None:
        met = median >= figure.at_least
        line += f" target: at least {figure.at_least}"
    elif figure.under is not None:
        met = median < figure.under
        line += f" target: under {figure.under}"
    print(line.rstrip() + ("" if met else ", MISSED"), flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--case", action="append", choices=CASES, help="default: all")
    parser.add_argument(
        "--engine", action="append", choices=SERVER_ENGINES, help="default: postgres and mysql"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full counts")
    parser.add_argument("--runs", type=int, default=1, help="report the median of this many")
    options = parser.parse_args()
    if options.scale <= 0 or options.runs < 1:
        parser.error("--scale and --runs must be positive")

    print(f"{os.cpu_count()} cores, loopback, durability on, scale {options.scale:g}")
    met = []
    for engine in options.engine or ["postgres", "mysql"]:
        cases = [case for case in options.case or CASES if runs_on(case, engine)]
        if not cases:
            print(f"\n{engine}: the Kafka cases run on postgres only")
            continue
        if engine == "mysql" and not has_mysql():
            print(NO_MYSQL)
            continue
        with closing(Servers(durable=True)) as servers:
            ((version,),) = servers.get(engine).administer("SELECT version()")
            print(
                f"\n{engine} to {engine} on one server, unless said: {version.partition(' (')[0]}"
            )
            for case in cases:
                print(f"\n{case}: {CASES[case].__doc__}", flush=True)
                runs = [measure(servers, case, engine, options.scale) for _ in range(options.runs)]
                met += [report(figure) for figure in zip(*runs, strict=True)]
    return 0 if all(met) or options.scale < 1 else 1


if __name__ == "__main__":
    sys.exit(main())
