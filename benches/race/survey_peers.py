"""The peers' side of the survey. Run as a program, it times some calls on one input."""

import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import polars
import statsmodels.api as sm
from scipy import sparse
from sklearn import metrics, model_selection

import workloads
from harness import median_time

# What to time, and the loss of its result.
Trial = tuple[Callable[[], Any], Callable[[Any], float]]


def no_loss(_: Any) -> float:
    return 0.0


class Peers:
    def __init__(self, folder: Path, workload: str, form: str) -> None:
        self.folder, self.x = folder, workloads.matrix(folder, workload, form)
        self.y = workloads.part(folder, workload, "y").astype(self.x.dtype)
        self.labels = workloads.part(folder, workload, "binary")
        self.n, self.l1 = len(self.y), 2e-4 if workload == "sparse" else 0.01
        self.weights = 0.5 + np.arange(self.n) % 3 / 2 if form == "weighted" else None
        self.queries = self.x[:1] if form == "row" else self.x

    def both(self, path: str, **settings: object) -> Iterator[Any]:
        """Yield scikit-learn's estimator, and oneDAL's if it has one."""
        module, _, name = path.rpartition(".")
        # On wide input these take minutes in oneDAL, which factorises a matrix of the longer side.
        is_hopeless = self.x.shape[1] > 5000 and name in ("LinearRegression", "Ridge", "PCA")
        for package in ("sklearn",) if is_hopeless else ("sklearn", "sklearnex"):
            try:
                yield getattr(import_module(f"{package}.{module}"), name)(**settings)
            except (ImportError, AttributeError):
                continue

    def mean(self, values: Any) -> float:
        return float(np.average(values, weights=self.weights))

    def fits(self, models: Any, y: Any, loss: Callable[[Any], float] = no_loss) -> list[Trial]:
        weights = {} if self.weights is None else {"sample_weight": self.weights}
        return [(partial(model.fit, self.x, y, **weights), loss) for model in models]

    def applies(self, models: Any, y: Any, method: str) -> list[Trial]:
        calls = (getattr(model.fit(self.x, y), method) for model in models)
        return [(partial(call, self.queries), no_loss) for call in calls]

    def linear(self, name: str, l1: float, l2: float, **settings: object) -> list[Trial]:
        """Fit a linear model, and judge it by tercet's objective."""
        is_poisson, has_labels = "Poisson" in name, "Logistic" in name or "Classifier" in name
        y = self.labels if has_labels else np.abs(self.y).round() if is_poisson else self.y

        def objective(fit: Any) -> float:
            if has_labels:
                losses = -np.log(fit.predict_proba(self.x)[np.arange(self.n), y].astype(float))
            elif is_poisson:
                mean = fit.predict(self.x)
                losses = y * np.log(np.maximum(y, 1e-9) / mean) - y + mean
            else:
                losses = (y - fit.predict(self.x).astype(float)) ** 2 / 2
            penalty = l1 * np.abs(fit.coef_).sum() + l2 * np.square(fit.coef_).sum() / 2
            return self.mean(losses) + float(penalty)

        return self.fits(self.both(f"linear_model.{name}", **settings), y, objective)

    def inertia(self, fit: Any) -> float:
        distances = metrics.pairwise_distances_argmin_min(self.x, fit.cluster_centers_)[1]
        return self.mean(distances**2) / 2

    def calls(self) -> dict[str, Callable[[], list[Trial]]]:
        x, y, labels, n, l1, both = self.x, self.y, self.labels, self.n, self.l1, self.both
        k, folds = min(x.shape[1], 9) - 1, model_selection.PredefinedSplit(np.arange(n) % 5)
        logistic = partial(both, "linear_model.LogisticRegression", max_iter=1000)
        kmeans = partial(both, "cluster.KMeans", n_clusters=12, max_iter=20, random_state=0)
        pca = partial(both, "decomposition.PCA", n_components=k, random_state=0)
        network = partial(both, "neural_network.MLPRegressor", hidden_layer_sizes=[48], max_iter=3)
        gram = {"precompute": True} if n > x.shape[1] and not sparse.issparse(x) else {}
        lasso = {"solver": "liblinear" if labels.max() == 1 else "saga", "l1_ratio": 1}
        mixture = {"covariance_type": "diag", "max_iter": 10, "tol": 0, "n_components": 6}
        sgd = {"loss": "log_loss", "alpha": 1 / n, "max_iter": 5, "tol": None, "eta0": 0.01}
        search = {
            "cv": folds,
            "scoring": "neg_log_loss",
            "param_grid": {"C": [1.25, 0.125, 0.0125]},
        }
        validate = partial(
            model_selection.cross_val_score, cv=folds, scoring="neg_mean_squared_error"
        )
        return {
            "least squares": lambda: self.linear("LinearRegression", 0, 0),
            "ridge": lambda: self.linear("Ridge", 0, 1 / n),
            "lasso": lambda: self.linear("Lasso", l1, 0, alpha=l1, **gram),
            "elastic net": lambda: self.linear("ElasticNet", l1, l1, alpha=2 * l1, **gram),
            "Poisson": lambda: self.linear("PoissonRegressor", 0, 0.01, alpha=0.01, max_iter=1000),
            "SGD, 5 epochs": lambda: self.linear(
                "SGDClassifier", 0, 1 / n, learning_rate="invscaling", power_t=0.1, **sgd
            ),
            "logistic": lambda: self.linear("LogisticRegression", 0, 1 / n, max_iter=1000),
            "L1 logistic": lambda: self.linear(
                "LogisticRegression", l1 / 4, 0, C=4 / l1 / n, **lasso
            ),
            "lasso, validated": lambda: self.fits(
                both("linear_model.LassoCV", eps=1e-3 if gram else 1e-2, n_jobs=-1), y
            ),
            "ridge, leave-one-out": lambda: self.fits(
                both("linear_model.RidgeCV", alphas=3.0 ** np.arange(10)), y
            ),
            "Bayesian": lambda: self.fits(both("linear_model.BayesianRidge"), y),
            "summary": lambda: [(lambda: sm.OLS(y, sm.add_constant(x)).fit().conf_int(), no_loss)],
            "logistic summary": lambda: [
                (lambda: sm.Logit(labels, sm.add_constant(x)).fit(disp=0).conf_int(), no_loss)
            ],
            "predict": lambda: self.applies(
                both("linear_model.Ridge", alpha=0.1 * n), y, "predict"
            ),
            "predict labels": lambda: self.applies(logistic(), labels, "predict"),
            "predict_proba": lambda: self.applies(logistic(), labels, "predict_proba"),
            "PCA": lambda: self.fits(pca(), None, lambda fit: 1 / fit.explained_variance_.sum()),
            "PCA transform": lambda: self.applies(pca(), None, "transform"),
            "truncated SVD": lambda: self.fits(
                both("decomposition.TruncatedSVD", n_components=k, algorithm="arpack"),
                None,
                lambda fit: 1 / fit.singular_values_.sum(),
            ),
            "NMF": lambda: [
                (partial(model.fit, abs(x)), lambda fit: fit.reconstruction_err_)
                for model in both("decomposition.NMF", n_components=k)
            ],
            "k-means": lambda: self.fits(kmeans(), None, self.inertia),
            "k-means predict": lambda: self.applies(kmeans(), None, "predict"),
            "mini-batch k-means": lambda: self.fits(
                both("cluster.MiniBatchKMeans", n_clusters=12, random_state=0), None, self.inertia
            ),
            "diagonal mixture": lambda: self.fits(
                both("mixture.GaussianMixture", **mixture), None, lambda fit: -fit.score(x)
            ),
            "network, 3 epochs": lambda: self.fits(
                network(), y, lambda fit: self.mean((y - fit.predict(x)) ** 2) / 2
            ),
            "network predict": lambda: self.applies(network(), y, "predict"),
            "silhouette": lambda: [
                (lambda: metrics.silhouette_score(x[:6000], labels[:6000]), lambda own: 1 + own)
            ],
            "classical MDS": lambda: [
                (partial(own.fit, x[:2000]), no_loss) for own in both("manifold.ClassicalMDS")
            ],
            "standard scaler": lambda: [
                (partial(own.fit_transform, x), no_loss)
                for own in both("preprocessing.StandardScaler")
            ],
            "one-hot": lambda: [
                (partial(own.fit_transform, (8 * x[:, :5]).round()), no_loss)
                for own in both("preprocessing.OneHotEncoder", sparse_output=False)
            ],
            "cross-validation": lambda: [
                (partial(validate, own, x, y), lambda all: -all.mean())
                for own in both("linear_model.Ridge", alpha=0.8)
            ],
            "grid search": lambda: self.fits(
                [model_selection.GridSearchCV(own, **search) for own in logistic()],
                labels,
                lambda fit: -fit.best_score_,
            ),
            "read .npy": lambda: [(partial(np.load, self.folder / "odd.x.npy"), no_loss)],
            "write CSV": lambda: [
                (partial(write, polars.DataFrame(x), self.folder / "written.csv"), no_loss)
            ],
        }


def write(table: polars.DataFrame, path: Path) -> None:
    with path.open("wb") as file:
        table.write_csv(file)
        file.flush()
        os.fsync(file)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    calls = Peers(Path(sys.argv[1]), sys.argv[2], sys.argv[3]).calls()
    for call in sys.argv[4:]:
        for work, loss in calls[call]():
            seconds, result = median_time(0.3, work)
            print(json.dumps({"call": call, "seconds": seconds, "loss": float(loss(result))}))
