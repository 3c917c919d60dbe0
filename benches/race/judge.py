"""One checker, outside every contender, for the quality of a fit on a matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special

# A peer gets the loosest tolerance whose objective is within this share of the best.
CLOSE_ENOUGH = 1e-5
L1_TASKS = ("lasso", "lasso-cv", "l1-logistic")


@dataclass(frozen=True)
class Job:
    task: str
    workload: str
    form: str = "f64"
    call: str = "fit"
    target: str = "y"


def setting(job: Job, x: Any, y: Any) -> float:
    """The prior's strength, or the number of components."""
    if job.task in ("pca", "svd"):
        return 10 if job.workload in ("tall", "small") else 50
    if job.task in L1_TASKS:
        return float(np.abs(x.T @ (y - y.mean())).max() / len(y) / 100)
    if job.target == "class":
        return 1e-3
    return 0 if job.task == "least-squares" else 1 / len(y)


def objective(job: Job, x: Any, y: Any, alpha: float, solution: Any) -> float:
    x = x.astype(np.float64, copy=False)
    if job.task in ("pca", "svd"):
        basis = np.linalg.qr(solution.T)[0]
        if sparse.issparse(x):
            return float(x.multiply(x).sum() - np.square(x @ basis).sum()) / (2 * len(y))
        return float(x.var(axis=0).sum() - (x @ basis).var(axis=0).sum()) / 2
    weights = solution[:, :-1]
    scores = x @ weights.T + solution[:, -1]
    if job.task.endswith("logistic"):
        scores = np.c_[np.zeros(len(y)), scores] if len(weights) == 1 else scores
        loss = -special.log_softmax(scores, axis=1)[np.arange(len(y)), y].mean()
    else:
        loss = np.square(scores[:, 0] - y).mean() / 2
    penalty = np.abs(weights).sum() if job.task in L1_TASKS else np.square(weights).sum() / 2
    return float(loss + alpha * penalty)
