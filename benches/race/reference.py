"""Print the peers' results on real data, as `tests/suite/reference.txt` holds them.

Usage: reference.py FOLDER, where FOLDER is the tests' TERCET_DATA.
"""

import sys
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from gensim.models import KeyedVectors
from sklearn import (
    cluster,
    compose,
    datasets,
    decomposition,
    impute,
    linear_model,
    manifold,
    metrics,
    mixture,
    model_selection,
    pipeline,
    preprocessing,
)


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
    linear(
        "iris l1",
        logistic(l1_ratio=1, C=0.5, solver="saga", max_iter=3_000_000),
        iris[50:],
        species[50:],
    )
    show("iris probabilities", logistic().fit(iris, species).predict_proba(iris[::10]))

    digits = datasets.load_digits().data
    pca = decomposition.PCA(5, whiten=True, svd_solver="full").fit(digits)
    show(
        "digits pca",
        pca.explained_variance_,
        pca.explained_variance_ratio_,
        pca.transform(digits[:3]),
    )
    svd = decomposition.TruncatedSVD(5, algorithm="arpack").fit(digits)
    show("digits svd", svd.singular_values_, svd.transform(digits[:3]))

    linear("breast cancer", logistic(), *datasets.load_breast_cancer(return_X_y=True))
    spam = np.loadtxt(folder / "tables/spambase.data", delimiter=",")
    linear("spambase", logistic(), spam[:, :-1], spam[:, -1])
    linear("spambase mle", logistic(C=np.inf), spam[:, :-1], spam[:, -1])
    linear("a9a", logistic(), *datasets.load_svmlight_file(folder / "libsvm/a9a"))
    houses = np.loadtxt(folder / "tables/california_housing.csv", delimiter=",", skiprows=1)
    linear(
        "california lasso",
        linear_model.Lasso(1e4, precompute=True, **exact),
        houses[:, :-1],
        houses[:, -1],
    )


def paths() -> None:
    wine, cultivar = datasets.load_wine(return_X_y=True)
    linear("wine balanced", logistic(class_weight="balanced"), wine, cultivar)
    linear("wine class weights", logistic(class_weight={0: 1, 1: 5, 2: 0.5}), wine, cultivar)
    x, y = wine[:, 1:] / wine[:, 1:].std(axis=0), wine[:, 0]
    folds = model_selection.PredefinedSplit(np.arange(len(y)) % 4)
    centred = x - x.mean(axis=0), y - y.mean()
    for name, ratio in (("lasso", 1.0), ("elastic net", 0.4)):
        settings = {"l1_ratio": ratio, "alphas": 12, "tol": 1e-14, "max_iter": 1_000_000}
        alphas, coefficients, _ = linear_model.enet_path(*centred, **settings)
        show(f"wine {name} path", alphas, coefficients.T)
        best = linear_model.ElasticNetCV(cv=folds, **settings).fit(x, y)
        losses = best.mse_path_ @ np.bincount(folds.test_fold) / (2 * len(y))
        show(f"wine {name} validated", losses, best.alpha_, best.coef_, best.intercept_)
    flat = dict.fromkeys(("alpha_1", "alpha_2", "lambda_1", "lambda_2"), 0)
    fit = linear_model.BayesianRidge(tol=1e-14, fit_intercept=False, **flat).fit(*centred)
    show("wine evidence", fit.lambda_**-0.5, fit.alpha_**-0.5, fit.coef_)


def terms(fit: Any, level: float = 0.95) -> Any:
    return np.c_[fit.params, fit.bse, fit.pvalues, fit.conf_int(1 - level)]


def statistics() -> None:
    wine = datasets.load_wine().data
    designs = {"wine ols": sm.add_constant(wine[:, 1:]), "wine ols through zero": wine[:, 1:]}
    for name, x in designs.items():
        model = sm.OLS(wine[:, 0], x)
        fit, robust = model.fit(), model.fit(cov_type="HC1", use_t=True)
        whole = [
            fit.fvalue,
            fit.f_pvalue,
            fit.rsquared,
            fit.rsquared_adj,
            fit.llf,
            fit.aic,
            fit.bic,
        ]
        bands = [fit.get_prediction(x[:2]).conf_int(obs=new) for new in (False, True)]
        show(name, terms(fit), whole, bands, terms(robust, 0.9), robust.fvalue, robust.f_pvalue)
    x = sm.add_constant(np.repeat([-1.0, -1.0, 1.0, 1.0], 1_000_000))
    fit = sm.OLS(np.repeat([-1.0, 1.0, -0.9984, 1.0016], 1_000_000), x).fit()
    show("four million rows", terms(fit)[1], fit.fvalue, fit.f_pvalue)

    iris, species = datasets.load_iris(return_X_y=True)
    model = sm.Logit(species[50:] - 1, sm.add_constant(iris[50:]))
    fit, robust = (model.fit(disp=0, tol=1e-10, cov_type=kind) for kind in ("nonrobust", "HC0"))
    whole = [
        fit.llr,
        fit.llr_pvalue,
        -2 * fit.llf,
        -2 * fit.llnull,
        fit.prsquared,
        fit.aic,
        fit.bic,
    ]
    wald, odds = robust.wald_test(np.eye(5)[1:], scalar=True), np.exp(terms(fit)[1, [0, 3, 4]])
    show("iris logit", terms(fit), whole, odds, terms(robust), wald.statistic, wald.pvalue)
    poisson = sm.GLM(
        wine[:, 12], sm.add_constant(wine[:, :12], prepend=False), sm.families.Poisson()
    )
    show("wine poisson", poisson.fit(tol=1e-13).params)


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


def factors_and_maps(folder: Path) -> None:
    x = datasets.load_digits().data
    squared = decomposition.NMF(10, init="nndsvd", max_iter=5000, random_state=0).fit(x)
    counts = decomposition.NMF(10, solver="mu", beta_loss=1, max_iter=5000, random_state=0).fit(x)
    show("digits nmf", squared.reconstruction_err_, counts.reconstruction_err_**2 / 2)
    wanted = metrics.pairwise_distances(x[:200])
    start = manifold.ClassicalMDS().fit_transform(x[:200])
    maps = [
        start,
        *(manifold.smacof(wanted, init=start, max_iter=n, eps=1e-9)[0] for n in (1, 5000)),
    ]
    show("digits mds", [np.square(metrics.pairwise_distances(z) - wanted).sum() / 2 for z in maps])
    show("digits tsne", manifold.TSNE(random_state=0).fit(x[:700]).kl_divergence_)
    roads = np.loadtxt(folder / "tables/eurodist_matrix.csv", delimiter=",")
    show("eurodist", np.abs(manifold.ClassicalMDS(metric="precomputed").fit_transform(roads)))


def clusters() -> None:
    x, digit = datasets.load_digits(return_X_y=True)
    fit = cluster.KMeans(10, init=x[:10] + 0.01 * np.sin(np.arange(64)), n_init=1).fit(x)
    agreement = metrics.adjusted_rand_score(digit, fit.labels_)
    show(
        "digits k-means",
        fit.inertia_,
        agreement,
        metrics.silhouette_score(x, fit.labels_),
        fit.cluster_centers_[3],
    )
    x = preprocessing.scale(datasets.load_wine().data)
    for shape, unit in {"full": np.eye(13), "diag": np.ones(13), "spherical": 1.0}.items():
        start = {
            "weights_init": [1 / 3] * 3,
            "means_init": x[[0, 70, 150]],
            "precisions_init": [unit] * 3,
        }
        fit = mixture.GaussianMixture(3, covariance_type=shape, max_iter=6, tol=0, **start).fit(x)
        show(
            f"wine mixture {shape}",
            fit.bic(x),
            fit.aic(x),
            fit.weights_,
            fit.means_[1],
            fit.score_samples(x[:3]),
            fit.predict_proba(x[60:62]),
        )


def measures() -> None:
    wine, cultivar = datasets.load_wine(return_X_y=True)
    truth, guess = wine[:, 5], wine[:, 6]
    errors = (metrics.mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    show("regression metrics", [measure(truth, guess) for measure in errors])
    given = np.digitize(-wine[:, 6], [-2.6, -1.0])
    each = [
        metrics.precision_recall_fscore_support(cultivar, given, average=average)[:3]
        for average in (None, "macro", "weighted")
    ]
    counts = metrics.confusion_matrix(cultivar, given)
    show("label metrics", metrics.accuracy_score(cultivar, given), *each, counts)
    chances = wine[:, [6, 10, 1]] / wine[:, [6, 10, 1]].sum(axis=1, keepdims=True)
    tied = np.floor(wine[:, 0] * 2)
    curve = metrics.roc_curve(cultivar == 0, tied, drop_intermediate=False)
    areas = metrics.log_loss(cultivar, chances), metrics.roc_auc_score(cultivar == 0, tied)
    show("score metrics", areas, curve[0], curve[1])

    holed = np.where(np.arange(wine.size).reshape(wine.shape) % 7 == 0, np.nan, wine)
    for rule in ("mean", "median", "most_frequent"):
        show(f"imputed {rule}", impute.SimpleImputer(strategy=rule).fit_transform(holed)[:7])
    for name, step in {
        "standard": preprocessing.StandardScaler(),
        "min-max": preprocessing.MinMaxScaler(),
        "cubic": preprocessing.PolynomialFeatures(3, include_bias=False),
        "interactions": preprocessing.PolynomialFeatures(
            3, include_bias=False, interaction_only=True
        ),
    }.items():
        show(f"prepared {name}", step.fit_transform(wine[:, :4])[:2])


def jobs(folder: Path) -> None:
    """Cross-validated pipelines, with row i in fold i mod 5."""

    def validate(name: str, steps: list[Any], x: Any, y: Any, *scores: str) -> None:
        folds = model_selection.PredefinedSplit(np.arange(len(y)) % 5)
        found = model_selection.cross_validate(
            pipeline.make_pipeline(*steps), x, y, cv=folds, scoring=scores
        )
        show(f"job {name}", *(np.abs(found[f"test_{score}"]) for score in scores))

    numbers = pipeline.make_pipeline(
        impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler()
    )
    text = pipeline.make_pipeline(
        impute.SimpleImputer(strategy="most_frequent"), preprocessing.OneHotEncoder()
    )
    columns = compose.make_column_transformer(
        (numbers, compose.make_column_selector(dtype_include="number")),
        (text, compose.make_column_selector(dtype_exclude="number")),
    )
    labelled = ("accuracy", "neg_log_loss")
    table = pd.read_csv(folder / "tables/penguins.csv")
    y = table.pop("species")
    validate("penguins", [columns, logistic()], table, y, *labelled)
    table = pd.read_csv(folder / "tables/titanic_train.csv", dtype={"Pclass": str})
    x = table[["Pclass", "Sex", "Age", "SibSp", "Parch", "Fare", "Embarked"]]
    validate("titanic", [columns, logistic()], x, table["Survived"], *labelled, "roc_auc")
    table = pd.read_csv(folder / "tables/winequality-red.csv", sep=";")
    y = table.pop("quality")
    steps = [
        preprocessing.StandardScaler(),
        preprocessing.PolynomialFeatures(2, include_bias=False),
    ]
    validate(
        "wine quality",
        [*steps, linear_model.LinearRegression()],
        table,
        y,
        "r2",
        "neg_mean_squared_error",
    )
    x, y = datasets.load_svmlight_file(folder / "libsvm/a9a", n_features=123)
    validate(
        "a9a",
        [preprocessing.StandardScaler(with_mean=False), logistic()],
        x,
        y,
        *labelled,
        "roc_auc",
    )


def files(folder: Path) -> None:
    for path in sorted((folder / "libsvm").iterdir()):
        x, y = datasets.load_svmlight_file(path, zero_based=False)
        show(f"sparse {path.name}", x.shape, x.nnz, x.data @ (x.indices + 1), y.sum())


if __name__ == "__main__":
    matrices(Path(sys.argv[1]))
    words(Path(sys.argv[1]))
    paths()
    statistics()
    measures()
    clusters()
    jobs(Path(sys.argv[1]))
    files(Path(sys.argv[1]))
    factors_and_maps(Path(sys.argv[1]))
