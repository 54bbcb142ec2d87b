"""The C++ tests, run from here because the store conformance suite needs real servers."""

import re
import subprocess

from tests.harness.redoubt import BINARY, environment


def run_gtest(pattern, folder, **env):
    done = subprocess.run(
        [BINARY.with_name("redoubt_tests"), f"--gtest_filter={pattern}", "--gtest_brief=1"],
        cwd=folder,
        env=environment(env),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    assert done.returncode == 0, done.stdout
    assert re.search(r"PASSED +\] [1-9]", done.stdout), f"no test ran:\n{done.stdout}"


def test_unit_tests_pass(tmp_path):
    run_gtest("-Engine*", tmp_path)


def test_store_conforms(world, engine):
    run_gtest("Engine*", world.folder, REDOUBT_TEST_DATABASE=world.database(engine).url())
