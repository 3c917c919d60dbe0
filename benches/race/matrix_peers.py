"""The peers for jobs on matrices. Run as a program, it times one of them on one job."""

import json
import sys
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import workloads
from harness import measure
from judge import CLOSE_ENOUGH, Job, objective


def make(path: str, **settings: object) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)(**settings)


def logistic(package: str, **settings: object) -> Callable[[float, int, float], Any]:
    path = f"{package}.linear_model.LogisticRegression"
    return lambda a, n, tol: make(path, C=1 / (a * n), tol=tol, max_iter=10_000, **settings)


def lasso(path: str, **settings: object) -> Callable[[float, int, float], Any]:
    return lambda a, n, tol: make(path, alpha=a, tol=tol, max_iter=10_000, **settings)


def subspace(path: str, **settings: object) -> Callable[[float, int, float], Any]:
    return lambda k, n, tol: make(path, n_components=int(k), **settings)


# Each makes an estimator from the job's setting, the number of rows and a tolerance.
PEERS: dict[str, dict[str, Callable[[float, int, float], Any]]] = {
    "least-squares": {
        "scikit-learn": lambda a, n, tol: make("sklearn.linear_model.LinearRegression"),
        "oneDAL": lambda a, n, tol: make("sklearnex.linear_model.LinearRegression"),
    },
    "ridge": {
        "scikit-learn": lambda a, n, tol: make("sklearn.linear_model.Ridge", alpha=a * n, tol=tol),
    },
    "lasso": {
        "scikit-learn Gram": lasso("sklearn.linear_model.Lasso", precompute=True),
        "skglm": lasso("skglm.Lasso"),
        "celer": lasso("celer.Lasso"),
    },
    # celer's LassoCV does not run on scikit-learn 1.9. The range is tercet's for tall or wide x.
    "lasso-cv": {
        "scikit-learn": lambda a, n, tol: make(
            "sklearn.linear_model.LassoCV", eps=1e-3 if n > 10_000 else 1e-2, tol=tol, n_jobs=2
        ),
    },
    "l1-logistic": {
        "liblinear": logistic("sklearn", solver="liblinear", l1_ratio=1, intercept_scaling=100),
        "skglm": lasso("skglm.SparseLogisticRegression"),
    },
    "logistic": {
        "scikit-learn lbfgs": logistic("sklearn"),
        "scikit-learn newton-cg": logistic("sklearn", solver="newton-cg"),
        "scikit-learn newton-cholesky": logistic("sklearn", solver="newton-cholesky"),
        "oneDAL": logistic("sklearnex"),
        "glum": lambda a, n, tol: make(
            "glum.GeneralizedLinearRegressor", family="binomial", alpha=a, gradient_tol=tol
        ),
    },
    "pca": {
        "scikit-learn": subspace("sklearn.decomposition.PCA", random_state=0),
        "scikit-learn covariance": subspace(
            "sklearn.decomposition.PCA", svd_solver="covariance_eigh"
        ),
        "scikit-learn ARPACK": subspace("sklearn.decomposition.PCA", svd_solver="arpack"),
        "oneDAL": subspace("sklearnex.decomposition.PCA", svd_solver="covariance_eigh"),
    },
    "svd": {
        "scikit-learn ARPACK": lambda k, n, tol: make(
            "sklearn.decomposition.TruncatedSVD", n_components=int(k), algorithm="arpack", tol=tol
        ),
    },
}


def solution(estimator: Any) -> Any:
    """The axes, or a row of coefficients and an intercept for each score."""
    if hasattr(estimator, "components_"):
        return estimator.components_.astype(float)
    return np.c_[np.atleast_2d(estimator.coef_), np.atleast_1d(estimator.intercept_)].astype(float)


def main(folder: Path, job: Job, peer: str, setting: float, to_beat: float) -> dict[str, float]:
    x = workloads.matrix(folder, job.workload, job.form)
    y = workloads.part(folder, job.workload, job.target)
    y = y.astype(x.dtype) if job.target == "y" else y
    # The loosest tolerance that ends close enough. These runs also warm any JIT.
    for exponent in range(1, 11):
        estimator = PEERS[job.task][peer](setting, x.shape[0], 10.0**-exponent).fit(x, y)
        value = objective(job, x, y, setting, solution(estimator))
        has_no_tolerance = job.task in ("least-squares", "pca")
        if value <= to_beat * (1 + CLOSE_ENOUGH) or has_no_tolerance:
            break
    call = getattr(estimator, job.call)
    return {**measure(lambda: call(x, y) if job.call == "fit" else call(x)), "objective": value}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, job, peer, setting, to_beat = sys.argv[1:]
    result = main(Path(folder), Job(**json.loads(job)), peer, float(setting), float(to_beat))
    print(json.dumps(result))
