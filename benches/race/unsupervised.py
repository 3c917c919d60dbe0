"""The race's jobs that need no targets. Run as a program, it times one peer."""

import json
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse, special
from scipy.spatial.distance import pdist
from sklearn.neighbors import NearestNeighbors

import workloads
from harness import Entry, measure, run_peer, run_tercet
from judge import CLOSE_ENOUGH
from matrix_peers import make


def residual(x: Any, factors: Any) -> float:
    w, h = factors[: x.shape[0]], factors[x.shape[0] :]
    total = x.multiply(x).sum() if sparse.issparse(x) else np.square(x).sum()
    return float(np.sqrt(total - 2 * np.sum((x @ h) * w) + np.sum((w.T @ w) * (h.T @ h))))


def divergence(x: Any, factors: Any) -> float:
    w, h, x = factors[: x.shape[0]], factors[x.shape[0] :], sparse.coo_matrix(x)
    scores = sum(w[x.row, c] * h[x.col, c] for c in range(w.shape[1]))
    logs = special.rel_entr(x.data, np.maximum(scores, 1e-12)).sum()
    return float(logs - x.data.sum() + w.sum(axis=0) @ h.sum(axis=0))


def stress(x: Any, points: Any) -> float:
    return float(np.square(pdist(x) - pdist(points)).sum())


def neighbours_lost(x: Any, points: Any) -> float:
    """The share of each row's ten nearest that are not its ten nearest on the map."""
    rows = np.arange(0, len(x), len(x) // 5000)
    near = [NearestNeighbors(n_neighbors=11).fit(z).kneighbors(z[rows])[1][:, 1:] for z in (x, points)]
    return float(1 - (near[0][:, :, None] == near[1][:, None, :]).any(axis=2).mean())


# A peer makes, from x and a number of rounds, the call to time and what that call's result means.
Peer = Callable[[Any, int], Callable[[], Any]]


def nmf(x: Any, rounds: int, **settings: object) -> Callable[[], Any]:
    fit = make("sklearn.decomposition.NMF", n_components=20, max_iter=rounds, tol=0, random_state=0, **settings)
    return lambda: np.r_[fit.fit_transform(x), fit.components_.T]


def nmf_transform(x: Any, _: int) -> Callable[[], Any]:
    fit = make("sklearn.decomposition.NMF", n_components=20, random_state=0).fit(x)
    return lambda: np.r_[fit.transform(x), fit.components_.T]


def mapper(path: str, **settings: object) -> Peer:
    return lambda x, _: lambda: make(path, n_jobs=2, random_state=0, **settings).fit_transform(x)


def mds(x: Any, rounds: int) -> Callable[[], Any]:
    settings = {"init": "classical_mds", "n_init": 1, "eps": 1e-12, "max_iter": rounds}
    return mapper("sklearn.manifold.MDS", **settings)(x, rounds)


def open_tsne(x: Any, _: int) -> Callable[[], Any]:
    return lambda: np.asarray(make("openTSNE.TSNE", n_jobs=2, random_state=0).fit(x))


@dataclass
class Job:
    load: Callable[[Path], Any]
    # Lower is better.
    judge: Callable[[Any, Any], float]
    peers: dict[str, Peer]
    # A peer gets the fewest of these rounds with which it is as good as tercet, or else the most.
    ladder: tuple[int, ...] = (0,)


def fashion(folder: Path) -> Any:
    return workloads.matrix(folder, "fashion")[:10_000].copy()


def components(rows: int) -> Callable[[Path], Any]:
    return lambda folder: workloads.components(folder)[:rows].copy()


SKLEARN, ROUNDS = "scikit-learn", (12, 18, 25, 35, 50, 70, 100, 140, 200, 280, 400)
GLOSSES = partial(workloads.matrix, workload="glosses")
HALS: dict[str, Peer] = {SKLEARN: nmf}
MULTIPLICATIVE: dict[str, Peer] = {SKLEARN: partial(nmf, solver="mu", beta_loss="kullback-leibler")}
ONEDAL_TSNE = mapper("sklearnex.manifold.TSNE")
FIELD = {
    "nmf fashion": Job(fashion, residual, HALS, ROUNDS),
    "nmf fashion transform": Job(fashion, residual, {SKLEARN: nmf_transform}),
    "nmf fashion kl": Job(fashion, divergence, MULTIPLICATIVE, ROUNDS[-3::2]),
    "nmf glosses": Job(GLOSSES, residual, HALS, ROUNDS),
    "nmf glosses kl": Job(GLOSSES, divergence, MULTIPLICATIVE, ROUNDS[:5:2]),
    "mds": Job(components(2000), stress, {SKLEARN: mds}, ROUNDS[4:-1]),
    "t-sne": Job(components(10_000), neighbours_lost, {"oneDAL": ONEDAL_TSNE, "openTSNE": open_tsne}),
    "t-sne 100,000": Job(components(100_000), neighbours_lost, {"oneDAL": ONEDAL_TSNE}),
}


def race(task: str, folder: Path) -> list[Entry]:
    job = FIELD[task]
    x, ours = job.load(folder), run_tercet("unsupervised", task, folder)
    ours["quality"] = job.judge(x, np.load(folder / "solution.npy"))
    results = {"tercet": ours}
    for peer in job.peers:
        result = run_peer("unsupervised", task, folder, peer, ours["quality"])
        results[f"{peer}, {result['rounds']} rounds" if result["rounds"] else peer] = result
    return [Entry(task, name, result["seconds"], result["peak_bytes"], f"{result['quality']:.6g}") for name, result in results.items()]


def time_peer(job: Job, x: Any, peer: str, to_beat: float) -> dict[str, float]:
    last: list[Any] = [None]
    for rounds in job.ladder:
        work = job.peers[peer](x, rounds)
        if rounds == job.ladder[-1] or job.judge(x, work()) <= to_beat * (1 + CLOSE_ENOUGH):
            break
    result = measure(lambda: last.__setitem__(0, work()))
    return {**result, "quality": job.judge(x, last[0]), "rounds": rounds}


JOBS = {task: partial(race, task) for task in FIELD}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    task, folder, peer, to_beat = sys.argv[1:]
    print(json.dumps(time_peer(FIELD[task], FIELD[task].load(Path(folder)), peer, float(to_beat))))
