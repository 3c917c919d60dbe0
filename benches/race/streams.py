"""The race's jobs on rows that come in batches. Run as a program, it times one peer."""

import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.decomposition import IncrementalPCA
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import log_loss, pairwise_distances_argmin_min
from sklearn.neural_network import MLPClassifier

import workloads
from harness import Entry, measure, run_peer, run_tercet

BATCH_ROWS = 5000
PEERS = {
    "pca": ["IncrementalPCA"],
    "k-means": ["MiniBatchKMeans"],
    "sgd": ["plain", "averaged"],
    "mlp": ["MLPClassifier"],
}


def one_pass(task: str, x: Any, labels: Any, peer: str) -> Any:
    rows = [slice(first, first + BATCH_ROWS) for first in range(0, len(labels), BATCH_ROWS)]
    if task == "sgd":
        # The default schedule is meant for a far stronger prior, and diverges under this one.
        rate = {"learning_rate": "invscaling", "power_t": 0.25, "eta0": 1 / x[:99].max() ** 2}
        sgd = SGDClassifier("log_loss", alpha=1 / len(labels), average=peer == "averaged", **rate)
        for own in rows:
            sgd.partial_fit(x[own], labels[own], classes=[0, 1])
        return np.c_[sgd.coef_, sgd.intercept_]
    if task == "mlp":
        network = MLPClassifier(64, random_state=0)
        for own in rows:
            network.partial_fit(x[own], labels[own], classes=[0, 1])
        return network.predict_proba(x[rows[0]])
    model = IncrementalPCA(10) if task == "pca" else MiniBatchKMeans(64, random_state=0)
    for own in rows:
        model.partial_fit(x[own])
    return model.components_ if task == "pca" else model.cluster_centers_


def quality(task: str, x: Any, labels: Any, solution: Any) -> float:
    """Give the variance that is left out, the inertia, or the loss."""
    if task == "pca":
        return float(x.var(axis=0).sum() - (x @ solution.T).var(axis=0).sum())
    if task == "k-means":
        return float(np.square(pairwise_distances_argmin_min(x, solution)[1]).sum())
    if task == "mlp":
        return float(log_loss(labels[:BATCH_ROWS], solution))
    w, b = solution[0, :-1], solution[0, -1]
    losses = np.logaddexp(0, (1 - 2 * labels) * (x @ w + b))
    return float(losses.mean() + w @ w / (2 * len(labels)))


def race_batches(task: str, workload: str, folder: Path) -> list[Entry]:
    x, labels = workloads.matrix(folder, workload), workloads.part(folder, workload, "binary")

    def entry(name: str, result: dict[str, Any]) -> Entry:
        found = quality(task, x, labels, np.load(folder / "solution.npy"))
        job = f"batches {task} {workload}"
        return Entry(job, name, result["seconds"], result["peak_bytes"], f"{found:.6g}")

    ours = entry("tercet", run_tercet("batches", task, workload, folder))
    run = partial(run_peer, "streams", task, workload, folder)
    return [ours, *(entry(f"scikit-learn {peer}", run(peer)) for peer in PEERS[task])]


def race_file(task: str, gigabytes: int, folder: Path) -> list[Entry]:
    """Time a fit to copies of `tall.csv`, beside one pass of the reader alone."""
    path = folder / "copies.csv"
    header, rows = workloads.text_file(folder, "tall.csv").read_bytes().split(b"\n", 1)
    with path.open("wb") as file:
        file.writelines([header + b"\n", *[rows] * 2 * gigabytes])
        file.flush()
        os.fsync(file)
    results = {"tercet": run_tercet("file", task, path)}
    results["its reader, one pass"] = run_tercet("file", "read", path)
    path.unlink()
    job = f"stream {task} {gigabytes} GB"
    return [
        Entry(job, name, own["seconds"], own["peak_bytes"], "") for name, own in results.items()
    ]


FILES = [("least-squares", 1), ("least-squares", 10), ("logistic", 1)]
BATCHES = [
    *((task, name) for task in PEERS for name in ("tall", "fashion")),
    ("sgd", "shuffled-glosses"),
]
JOBS = {
    **{f"stream {task} {size} GB": partial(race_file, task, size) for task, size in FILES},
    **{f"batches {task} {name}": partial(race_batches, task, name) for task, name in BATCHES},
}

if __name__ == "__main__":
    task, workload, folder, peer = sys.argv[1], sys.argv[2], Path(sys.argv[3]), sys.argv[4]
    x, labels = workloads.matrix(folder, workload), workloads.part(folder, workload, "binary")
    np.save(folder / "solution.npy", one_pass(task, x, labels, peer))
    print(json.dumps(measure(partial(one_pass, task, x, labels, peer))))
