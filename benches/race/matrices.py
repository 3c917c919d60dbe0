"""The race's jobs on matrices."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

import judge
import workloads
from harness import Entry, run_peer, run_tercet
from judge import Job

SKLEARN, ONEDAL = "scikit-learn", "oneDAL"
LBFGS, CG, CHOLESKY = (
    f"{SKLEARN} {solver}" for solver in ("lbfgs", "newton-cg", "newton-cholesky")
)
COVARIANCE, ARPACK = f"{SKLEARN} covariance", f"{SKLEARN} ARPACK"

# Each job with the peers that can win it.
FIELD: dict[Job, list[str]] = {
    Job("least-squares", "tall"): [SKLEARN, ONEDAL],
    Job("least-squares", "tall", "f32"): [ONEDAL],
    Job("least-squares", "tall", "column-major"): [ONEDAL],
    Job("least-squares", "tall", call="predict"): [SKLEARN, ONEDAL],
    Job("least-squares", "fashion"): [SKLEARN, ONEDAL],
    Job("least-squares", "small"): [SKLEARN, ONEDAL],
    Job("ridge", "wide"): [SKLEARN],
    Job("ridge", "glosses"): [SKLEARN],
    Job("lasso", "tall"): [f"{SKLEARN} Gram"],
    Job("lasso", "wide"): ["skglm", "celer"],
    Job("lasso", "glosses"): ["skglm"],
    Job("lasso", "small"): [f"{SKLEARN} Gram"],
    Job("lasso-cv", "tall"): [SKLEARN],
    Job("lasso-cv", "wide"): [SKLEARN],
    Job("logistic", "tall", target="binary"): [LBFGS, CHOLESKY, ONEDAL, "glum"],
    Job("logistic", "tall", "f32", target="binary"): [LBFGS, ONEDAL],
    Job("logistic", "tall", "column-major", target="binary"): [LBFGS, ONEDAL],
    Job("logistic", "tall", call="predict_proba", target="binary"): [LBFGS, ONEDAL],
    Job("logistic", "fashion", target="binary"): [CHOLESKY],
    Job("logistic", "glosses", target="binary"): [CG],
    Job("logistic", "small", target="binary"): [LBFGS, CHOLESKY],
    Job("logistic", "fashion", target="class"): [CG, ONEDAL],
    Job("l1-logistic", "glosses", target="binary"): ["liblinear", "skglm"],
    Job("pca", "tall"): [SKLEARN, ONEDAL],
    Job("pca", "tall", "f32"): [SKLEARN, ONEDAL],
    Job("pca", "tall", call="transform"): [SKLEARN, ONEDAL],
    Job("pca", "fashion"): [COVARIANCE, ONEDAL],
    Job("pca", "fashion", "f32", call="transform"): [COVARIANCE, ONEDAL],
    Job("pca", "wide"): [ARPACK],
    Job("svd", "glosses"): [ARPACK],
}


def name(job: Job) -> str:
    task = "softmax" if job.target == "class" else job.task
    words = [task, job.workload, job.form, job.call]
    return " ".join(word for word in words if word not in ("f64", "fit"))


def race(job: Job, folder: Path) -> list[Entry]:
    y = workloads.part(folder, job.workload, job.target)
    x = workloads.matrix(folder, job.workload, job.form)
    setting = judge.setting(job, x, y)
    ours = run_tercet("matrix", folder, *asdict(job).values(), setting)
    solution = np.load(folder / "solution.npy")
    if job.task == "lasso-cv":
        # All are judged at the strength that validation chose, which comes last.
        solution, setting = solution[:, :-1], float(solution[0, -1])
    ours["objective"] = judge.objective(job, x, y, setting, solution)
    results = {"tercet": ours}
    for peer in FIELD[job]:
        arguments = (folder, json.dumps(asdict(job)), peer, setting, ours["objective"])
        results[peer] = run_peer("matrix_peers", *arguments)

    best = min(result["objective"] for result in results.values())
    entries = []
    for contender, result in results.items():
        excess = result["objective"] / best - 1
        quality = f"+{excess:.0e}" if excess > 1e-12 else "best"
        entries.append(
            Entry(name(job), contender, result["seconds"], result["peak_bytes"], quality)
        )
    return entries


JOBS = {name(job): partial(race, job) for job in FIELD}
