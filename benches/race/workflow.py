"""The race's jobs on files, steps and validation. Run as a program, it times one peer."""

import json
import os
import pickle
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars
import pyarrow.csv
from sklearn import (
    compose,
    datasets,
    decomposition,
    impute,
    linear_model,
    metrics,
    model_selection,
    pipeline,
    preprocessing,
)

import workloads
from harness import Entry, measure, run_peer, run_tercet

Work = Callable[[], Any]
TABLE_READERS = {"pandas": pd.read_csv, "polars": polars.read_csv, "pyarrow": pyarrow.csv.read_csv}
FILES = {
    "read csv": "tall.csv",
    "read mixed csv": "mixed.csv",
    "read libsvm": "glosses.libsvm",
    "validate": "mixed.csv",
}


def validate(folder: Path) -> Work:
    table = pd.read_csv(folder / "mixed.csv")
    labels = table.pop("label")
    columns = compose.make_column_transformer(
        (
            pipeline.make_pipeline(
                impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler()
            ),
            compose.make_column_selector(dtype_include="number"),
        ),
        (preprocessing.OneHotEncoder(), compose.make_column_selector(dtype_exclude="number")),
    )
    whole = pipeline.make_pipeline(columns, linear_model.LogisticRegression())
    folds = model_selection.PredefinedSplit(np.arange(len(labels)) % 5)
    return lambda: model_selection.cross_val_score(whole, table, labels, cv=folds, n_jobs=2)


def save_and_load(folder: Path) -> Work:
    fit = decomposition.PCA(400, svd_solver="arpack").fit(workloads.matrix(folder, "wide"))

    def work() -> Any:
        with (folder / "model").open("wb") as file:
            pickle.dump(fit, file, protocol=5)
            file.flush()
            os.fsync(file)
        with (folder / "model").open("rb") as file:
            return pickle.load(file)

    return work


def scikit_learn(task: str, folder: Path) -> Work:
    if task == "read libsvm":
        return partial(datasets.load_svmlight_file, folder / FILES[task])
    if task == "validate":
        return validate(folder)
    if task == "save and load":
        return save_and_load(folder)
    x = workloads.matrix(folder, "tall")
    if task == "roc auc":
        return partial(metrics.roc_auc_score, x[:, 1] > 0, x[:, 0].copy())
    step, x = {
        "standard scaler": (preprocessing.StandardScaler(), x),
        "min-max scaler": (preprocessing.MinMaxScaler(), x),
        "median imputer": (impute.SimpleImputer(strategy="median"), np.where(x > 1, np.nan, x)),
        "polynomial": (preprocessing.PolynomialFeatures(2, include_bias=False), x[:50_000]),
    }[task]
    return partial(step.fit_transform, x)


def race(task: str, folder: Path) -> list[Entry]:
    for workload in ("tall", "wide"):
        workloads.part(folder, workload, "y")
    if task in FILES:
        workloads.text_file(folder, FILES[task])
    results = {"tercet": run_tercet("workflow", task, folder)}
    for peer in TABLE_READERS if task.endswith("csv") else ["scikit-learn"]:
        results[peer] = run_peer("workflow", task, folder, peer)
    return [
        Entry(task, name, result["seconds"], result["peak_bytes"], "")
        for name, result in results.items()
    ]


STEPS = ["standard scaler", "min-max scaler", "median imputer", "polynomial"]
JOBS = {task: partial(race, task) for task in [*FILES, *STEPS, "roc auc", "save and load"]}

if __name__ == "__main__":
    task, folder, peer = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
    is_reader = peer in TABLE_READERS
    work = (
        partial(TABLE_READERS[peer], folder / FILES[task])
        if is_reader
        else scikit_learn(task, folder)
    )
    print(json.dumps(measure(work)))
