"""Print the peers' results on real data, as `tests/suite/reference.txt` holds them.

Usage: reference.py FOLDER, where FOLDER is the tests' TERCET_DATA.
"""

import sys
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models import KeyedVectors
from sklearn import datasets, decomposition, linear_model


def show(name: str, *parts: Any) -> None:
    values = np.concatenate([np.ravel(part) for part in parts])
    print(f"{name}:", *(f"{value:.13g}" for value in values))


def linear(name: str, estimator: Any, x: Any, y: Any, weights: Any = None) -> None:
    estimator.fit(x, y, sample_weight=weights)
    show(name, estimator.coef_, estimator.intercept_)


def logistic(**settings: Any) -> Any:
    settings = {"solver": "newton-cholesky", "tol": 1e-13, "max_iter": 100_000, **settings}
    return linear_model.LogisticRegression(**settings)


def matrices(folder: Path) -> None:
    wine, cultivar = datasets.load_wine(return_X_y=True)
    x, alcohol, weights = wine[:, 1:], wine[:, 0], 1.0 + np.arange(len(wine)) % 4
    exact = {"tol": 1e-14, "max_iter": 1_000_000}
    linear("wine least squares", linear_model.LinearRegression(), x, alcohol)
    linear("wine weighted", linear_model.LinearRegression(), x, alcohol, weights)
    linear("wine ridge", linear_model.Ridge(0.1 * len(x)), x, alcohol)
    linear("wine lasso", linear_model.Lasso(0.02, **exact), x, alcohol)
    linear("wine elastic net", linear_model.ElasticNet(0.05, l1_ratio=0.3, **exact), x, alcohol)
    linear("wine softmax", logistic(), wine, cultivar)
    linear("wine weighted logistic", logistic(), wine, cultivar == 1, weights)

    iris, species = datasets.load_iris(return_X_y=True)
    linear("iris mle", logistic(C=np.inf), iris[50:], species[50:])
    linear("iris l1", logistic(l1_ratio=1, C=0.5, solver="saga", max_iter=3_000_000), iris[50:], species[50:])
    show("iris probabilities", logistic().fit(iris, species).predict_proba(iris[::10]))

    digits = datasets.load_digits().data
    pca = decomposition.PCA(5, whiten=True, svd_solver="full").fit(digits)
    show("digits pca", pca.explained_variance_, pca.explained_variance_ratio_, pca.transform(digits[:3]))
    svd = decomposition.TruncatedSVD(5, algorithm="arpack").fit(digits)
    show("digits svd", svd.singular_values_, svd.transform(digits[:3]))

    linear("breast cancer", logistic(), *datasets.load_breast_cancer(return_X_y=True))
    spam = np.loadtxt(folder / "tables/spambase.data", delimiter=",")
    linear("spambase", logistic(), spam[:, :-1], spam[:, -1])
    linear("spambase mle", logistic(C=np.inf), spam[:, :-1], spam[:, -1])
    linear("a9a", logistic(), *datasets.load_svmlight_file(folder / "libsvm/a9a"))
    houses = np.loadtxt(folder / "tables/california_housing.csv", delimiter=",", skiprows=1)
    linear("california lasso", linear_model.Lasso(1e4, precompute=True, **exact), houses[:, :-1], houses[:, -1])


def words(folder: Path) -> None:
    for path in sorted(folder.glob("vectors/*/*")):
        form = {"binary": path.suffix == ".bin"}
        form["no_header"] = "glove" in path.name or path.suffix == ".nodims"
        vectors = KeyedVectors.load_word2vec_format(path, **form)
        content = "".join(vectors.index_to_key).encode() + vectors.vectors.tobytes()
        show(f"file {path.name}", vectors.vectors.shape, zlib.crc32(content))
        if path.name not in ("lee_fasttext.vec", "euclidean_vectors.bin"):
            continue
        scores = []
        for limit in (1000, 300_000):
            questions = folder / "words/questions-words.txt"
            total = vectors.evaluate_word_analogies(questions, limit)[1][-1]
            scores += [len(total["correct"]), len(total["correct"]) + len(total["incorrect"])]
            for name in ("wordsim353.tsv", "simlex999.txt", "EN-MEN-TR-3k.txt"):
                pairs = vectors.evaluate_word_pairs(folder / "words" / name, restrict_vocab=limit)
                scores += [pairs[0][0], pairs[1][0]]
        show(f"scores of {path.name}", scores)


if __name__ == "__main__":
    matrices(Path(sys.argv[1]))
    words(Path(sys.argv[1]))
