"""Runs one contender in a process of its own and reads its time and memory."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent


@dataclass
class Entry:
    """One contender's result in one job."""

    job: str
    contender: str
    seconds: float
    peak_bytes: float
    quality: str


@cache
def tercet_program() -> str:
    """Build the Rust contender, with cargo's default optimised profile."""
    command = ["cargo", "bench", "--bench", "race", "--no-run", "--message-format=json"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    messages = map(json.loads, output.splitlines())
    return str(next(m["executable"] for m in messages if m.get("executable")))


def run_tercet(*arguments: object) -> dict[str, Any]:
    return last_json_line([tercet_program(), *map(str, arguments)])


def run_peer(module: str, *arguments: object) -> dict[str, Any]:
    return last_json_line([sys.executable, str(HERE / f"{module}.py"), *map(str, arguments)])


def last_json_line(command: list[str]) -> dict[str, Any]:
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return dict(json.loads(output.splitlines()[-1]))


def memory(field: str) -> int:
    """Read a figure of this process from Linux, in bytes."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def measure(work: Callable[[], object]) -> dict[str, float]:
    """Give the median time of `work` and the most memory that its first run adds."""
    Path("/proc/self/clear_refs").write_text("5")
    before = memory("VmRSS")
    times: list[float] = []
    peak = 0
    while sum(times) < 1 or (len(times) < 3 and sum(times) < 5):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
        peak = memory("VmHWM") - before if len(times) == 1 else peak
    return {"seconds": statistics.median(times), "peak_bytes": peak}
