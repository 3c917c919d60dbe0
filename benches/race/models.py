"""The race's jobs that no single objective can judge. Run as a program, it times one peer."""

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
from sklearn.metrics import pairwise_distances_argmin_min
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
    near = [
        NearestNeighbors(n_neighbors=11).fit(z).kneighbors(z[rows])[1][:, 1:] for z in (x, points)
    ]
    return float(1 - (near[0][:, :, None] == near[1][:, None, :]).any(axis=2).mean())


# A peer makes, from x and a number of rounds, the call to time and what that call's result means.
Peer = Callable[[Any, int], Callable[[], Any]]


def nmf(x: Any, rounds: int, **settings: object) -> Callable[[], Any]:
    fit = make(
        "sklearn.decomposition.NMF",
        n_components=20,
        max_iter=rounds,
        tol=0,
        random_state=0,
        **settings,
    )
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


def inertia(x: Any, centers: Any) -> float:
    return float(np.square(pairwise_distances_argmin_min(x, centers)[1]).sum())


def timed(
    fit: Callable[[], Any], result: Callable[[Any], Any], predict: Callable[[Any], Any] | None
) -> Callable[[], Any]:
    """A call of `fit`, or else of `predict`, that leaves its result to be worked out later."""
    if predict is None:
        return lambda: partial(result, fit())
    fitted = fit()
    return lambda: (predict(fitted), partial(result, fitted))[1]


def k_means(package: str, call: str = "fit", **settings: object) -> Peer:
    def peer(x: Any, _: int) -> Callable[[], Any]:
        init = "k-means++" if call == "seeded" else x[:64]
        kmeans = make(
            f"{package}.cluster.KMeans",
            n_clusters=64,
            init=init,
            n_init=1,
            max_iter=30,
            tol=0,
            random_state=0,
            **settings,
        )
        return timed(
            lambda: kmeans.fit(x),
            lambda fit: fit.cluster_centers_,
            (lambda fit: fit.predict(x)) if call == "predict" else None,
        )

    return peer


def mixture(x: Any, _: int, predicts: bool = False) -> Callable[[], Any]:
    # On standardised columns its floor under the variances is the same as tercet's.
    x, shift = x / x.std(axis=0), np.log(x.std(axis=0)).sum()
    start = {
        "weights_init": [0.1] * 10,
        "means_init": x[:10],
        "precisions_init": [np.diag(1 / x.var(axis=0))] * 10,
    }
    em = make("sklearn.mixture.GaussianMixture", n_components=10, max_iter=20, tol=0, **start)

    def logs(fit: Any) -> Any:
        return fit.score_samples(x) - shift

    return timed(lambda: em.fit(x), logs, logs if predicts else None)


def kde(x: Any, _: int) -> Callable[[], Any]:
    rows, queries = x[:60_000, :5].copy(), x[60_000:, :5].copy()
    return lambda: (
        make("sklearn.neighbors.KernelDensity", bandwidth=0.5).fit(rows).score_samples(queries)
    )


def labelled(folder: Path) -> Any:
    x, test = workloads.matrix(folder, "fashion", "f32"), workloads.part(folder, "fashion", "test")
    return x, workloads.part(folder, "fashion", "class"), test.astype("f4")


def mlp(data: Any, epochs: int, predicts: bool = False) -> Callable[[], Any]:
    x, y, test = data
    network = make(
        "sklearn.neural_network.MLPClassifier",
        hidden_layer_sizes=256,
        max_iter=epochs or 5,
        random_state=0,
    )
    return timed(
        lambda: network.fit(x, y),
        lambda fit: fit.predict(test[:, 1:]),
        (lambda fit: fit.predict(x)) if predicts else None,
    )


def autoencoder(data: Any, epochs: int) -> Callable[[], Any]:
    x, settings = data[0], {"hidden_layer_sizes": [128, 16, 128], "random_state": 0}
    network = make("sklearn.neural_network.MLPRegressor", max_iter=epochs, **settings)
    return timed(
        lambda: network.fit(x, x), lambda fit: np.square(fit.predict(x) - x).sum(axis=1), None
    )


def mean_error(_: Any, errors: Any) -> float:
    return float(errors.mean())


def surprise(_: Any, logs: Any) -> float:
    return float(-logs.mean())


def test_error(data: Any, predicted: Any) -> float:
    return float(np.mean(data[2][:, 0] != predicted.ravel()))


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
GLOSSES, TALL, FASHION = (
    partial(workloads.matrix, workload=name) for name in ("glosses", "tall", "fashion")
)
HALS: dict[str, Peer] = {SKLEARN: nmf}
MULTIPLICATIVE: dict[str, Peer] = {SKLEARN: partial(nmf, solver="mu", beta_loss="kullback-leibler")}
ONEDAL_TSNE = mapper("sklearnex.manifold.TSNE")
FIELD = {
    "nmf fashion": Job(fashion, residual, HALS, ROUNDS),
    "nmf fashion transform": Job(fashion, residual, {SKLEARN: nmf_transform}),
    "nmf fashion kl": Job(fashion, divergence, MULTIPLICATIVE, ROUNDS[4:9]),
    "nmf glosses": Job(GLOSSES, residual, HALS, ROUNDS),
    "nmf glosses kl": Job(GLOSSES, divergence, MULTIPLICATIVE, ROUNDS[4:7]),
    "mds": Job(components(2000), stress, {SKLEARN: mds}, ROUNDS[4:-1]),
    "t-sne": Job(
        components(10_000), neighbours_lost, {"oneDAL": ONEDAL_TSNE, "openTSNE": open_tsne}
    ),
    "t-sne 100,000": Job(components(100_000), neighbours_lost, {"oneDAL": ONEDAL_TSNE}),
    "k-means tall": Job(
        TALL, inertia, {SKLEARN: k_means("sklearn"), "oneDAL": k_means("sklearnex")}
    ),
    "k-means tall predict": Job(
        TALL,
        inertia,
        {SKLEARN: k_means("sklearn", "predict"), "oneDAL": k_means("sklearnex", "predict")},
    ),
    "k-means fashion": Job(
        FASHION,
        inertia,
        {f"{SKLEARN} Elkan": k_means("sklearn", algorithm="elkan"), "oneDAL": k_means("sklearnex")},
    ),
    "k-means fashion seeded": Job(
        FASHION,
        inertia,
        {
            f"{SKLEARN} Elkan": k_means("sklearn", "seeded", algorithm="elkan"),
            "oneDAL": k_means("sklearnex", "seeded"),
        },
    ),
    "mixture": Job(components(60_000), surprise, {SKLEARN: mixture}),
    "mixture predict": Job(
        components(60_000), surprise, {SKLEARN: partial(mixture, predicts=True)}
    ),
    "kde": Job(components(62_000), surprise, {SKLEARN: kde}),
    "mlp 5 epochs each": Job(labelled, test_error, {SKLEARN: mlp}),
    "mlp": Job(labelled, test_error, {SKLEARN: mlp}, (5, 10, 15, 20)),
    "autoencoder": Job(labelled, mean_error, {SKLEARN: autoencoder}, (3, 6, 10, 15)),
    "mlp predict": Job(labelled, test_error, {SKLEARN: partial(mlp, predicts=True)}),
}


def race(task: str, folder: Path) -> list[Entry]:
    job = FIELD[task]
    x, ours = job.load(folder), run_tercet("models", task, folder)
    ours["quality"] = job.judge(x, np.load(folder / "solution.npy"))
    results = {"tercet": ours}
    for peer in job.peers:
        result = run_peer("models", task, folder, peer, ours["quality"])
        results[f"{peer}, {result['rounds']} rounds" if result["rounds"] else peer] = result
    return [
        Entry(task, name, result["seconds"], result["peak_bytes"], f"{result['quality']:.6g}")
        for name, result in results.items()
    ]


def time_peer(job: Job, x: Any, peer: str, to_beat: float) -> dict[str, float]:
    def judge(result: Any) -> float:
        return job.judge(x, result() if callable(result) else result)

    last: list[Any] = [None]
    for rounds in job.ladder:
        work = job.peers[peer](x, rounds)
        if rounds == job.ladder[-1] or judge(work()) <= to_beat * (1 + CLOSE_ENOUGH):
            break
    result = measure(lambda: last.__setitem__(0, work()))
    return {
        **result,
        "quality": judge(last[0]),
        "rounds": rounds,
    }


JOBS = {task: partial(race, task) for task in FIELD}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    task, folder, peer, to_beat = sys.argv[1:]
    print(json.dumps(time_peer(FIELD[task], FIELD[task].load(Path(folder)), peer, float(to_beat))))
