"""Many calls on many kinds of input, with everyone's default tolerances."""

import json
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import workloads
from harness import HERE, tercet_program

# A column of the table: its workload, its form, and the letter that marks its calls below.
INPUTS = {
    "tiny": ("tiny", "f64", "t"),
    "square": ("square", "f64", "q"),
    "wide": ("broad", "f64", "w"),
    "odd": ("odd", "f64", "o"),
    "f32": ("odd", "f32", "f"),
    "by column": ("odd", "column-major", "c"),
    "weighted": ("odd", "weighted", "g"),
    "1 core": ("odd", "one core", "1"),
    "1 row": ("odd", "row", "r"),
    "40 classes": ("classes", "f64", "k"),
    "sparse": ("sparse", "f64", "s"),
}
CALLS = {
    "least squares": "tqwofcg1",
    "ridge": "tqwofcg1s",
    "lasso": "tqwofcg1s",
    "elastic net": "tqwos",
    "Poisson": "tqwogs",
    "SGD, 5 epochs": "tqwocs",
    "logistic": "tqwofcg1ks",
    "L1 logistic": "tqwoks",
    "lasso, validated": "two",
    "ridge, leave-one-out": "tqwo",
    "Bayesian": "tqwo",
    "summary": "to",
    "logistic summary": "to",
    "predict": "tqwofc1rs",
    "predict labels": "tork",
    "predict_proba": "tofcrks",
    "PCA": "tqwofc1s",
    "PCA transform": "tqwofc1rs",
    "truncated SVD": "tqwos",
    "NMF": "tqwos",
    "k-means": "tqwofcg1s",
    "k-means predict": "twofcrs",
    "mini-batch k-means": "twos",
    "diagonal mixture": "tqo",
    "network, 3 epochs": "tqofs",
    "network predict": "tofr",
    "silhouette": "tqo",
    "classical MDS": "tqo",
    "standard scaler": "twofc",
    "one-hot": "to",
    "cross-validation": "tqo",
    "grid search": "to",
    "read .npy": "o",
    "write CSV": "to",
}
# A peer whose loss is this much over tercet's has not done the same job.
TOO_ROUGH = 0.01


def timings(command: list[str], folder: Path, column: str, calls: list[str]) -> list[Any]:
    workload, form, _ = INPUTS.get(column, (column, "f64", ""))
    workloads.part(folder, workload, "y")
    pin = ["taskset", "--cpu-list", "0"] if form == "one core" else []
    command = [*pin, *command, str(folder), workload, form, *calls]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return list(map(json.loads, output.splitlines()))


def lead(ours: Any, peers: list[Any]) -> tuple[float, str]:
    """Give the lead over the fastest peer, and a mark if either loss is much the higher."""
    peer = min(peers, key=lambda own: own["seconds"])
    excess = (peer["loss"] - ours["loss"]) / max(abs(ours["loss"]), 1e-6)
    mark = "†" if excess > TOO_ROUGH else "‡" if excess < -TOO_ROUGH else ""
    return peer["seconds"] / ours["seconds"], mark


def growth(folder: Path, chosen: list[str]) -> None:
    """Print what ten times the rows costs. Each call has a new process, whose memory is its own."""
    print("| call | time | added MB, before | after |\n|---|--:|--:|--:|")
    for call in chosen:
        program = [tercet_program(), "survey"]
        (few,), (many,) = (timings(program, folder, name, [call]) for name in ("odd", "tenfold"))
        memory = " | ".join(f"{own['peak_bytes'] / 1e6:.0f}" for own in (few, many))
        print(f"| {call} | {many['seconds'] / few['seconds']:.1f}x | {memory} |", flush=True)


def choose(parts: list[str]) -> list[str]:
    return [call for call in CALLS if any(part in call + "$" for part in parts or [""])]


def main(folder: Path, chosen: list[str]) -> None:
    leads = {}
    for column, (_, _, letter) in INPUTS.items():
        calls = [call for call in chosen if letter in CALLS[call]]
        peers = timings([sys.executable, str(HERE / "survey_peers.py")], folder, column, calls)
        for ours in timings([tercet_program(), "survey"], folder, column, calls):
            leads[ours["call"], column] = lead(
                ours, [p for p in peers if p["call"] == ours["call"]]
            )
    print(f"| call | {' | '.join(INPUTS)} |\n|---|{'--:|' * len(INPUTS)}")
    for call in chosen:
        found = (leads.get((call, column)) for column in INPUTS)
        cells = (f"{own[0]:.{int(own[0] < 10)}f}{own[1]}" if own else "" for own in found)
        print(f"| {call} | {' | '.join(cells)} |")
    large = [own[0] for (_, column), own in leads.items() if column not in ("tiny", "1 row")]
    print(
        f"\nGeometric mean of {len(leads)}: {geometric_mean(own[0] for own in leads.values()):.1f}"
    )
    print(f"Of the {len(large)} that are not tiny or one row: {geometric_mean(large):.1f}")
