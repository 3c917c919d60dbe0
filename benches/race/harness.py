"""Runs one contender in a process of its own and reads its time and memory."""

import json
import os
import shutil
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
MANIFEST = """
[package]
name = "contender"
edition = "2024"

[workspace]

[[bin]]
name = "contender"
path = {main}

[dependencies]
tercet = {{ path = {root}, features = ["npy"] }}
ndarray = "0.17"
rayon = "1"
ndarray-npy = {{ version = "0.11", default-features = false }}
"""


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
    """Build the Rust contender as users would: a project of its own, in the default profile."""
    root = HERE.resolve().parents[1]
    project = Path(os.environ.get("CARGO_TARGET_DIR", root / "target")) / "contender"
    project.mkdir(parents=True, exist_ok=True)
    shutil.copy(root / "Cargo.lock", project)
    paths = {"root": json.dumps(str(root)), "main": json.dumps(str(HERE.resolve() / "main.rs"))}
    (project / "Cargo.toml").write_text(MANIFEST.format(**paths))
    command = ["cargo", "build", "--release", "--message-format=json-render-diagnostics"]
    command += ["--manifest-path", str(project / "Cargo.toml")]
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
    peaks: list[int] = []

    def watched() -> None:
        work()
        if not peaks:
            peaks.append(memory("VmHWM") - before)

    return {"seconds": median_time(1, watched)[0], "peak_bytes": peaks[0]}


def median_time(least: float, work: Callable[[], Any]) -> tuple[float, Any]:
    """Run `work` for `least` seconds, and three times unless that takes five times as long."""
    times: list[float] = []
    total = 0.0
    while total < least or (len(times) < 3 and total < 5 * least):
        result, start = None, time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        total += times[-1]
    return statistics.median(times), result
