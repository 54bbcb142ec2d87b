"""Real servers, real Redoubt processes and faults between them, for the tests and the benchmark."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
