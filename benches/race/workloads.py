"""The race's inputs, made on first use from a fixed seed and from Debian's data packages."""

import gzip
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from gensim.models import KeyedVectors
from numpy.typing import NDArray
from scipy import signal, sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

Parts = dict[str, NDArray[Any]]


def packaged(path: str, package: str) -> Path:
    if not Path(path).exists():
        raise SystemExit(f"{path} is missing: install Debian's package {package}")
    return Path(path)


def synthetic(rows: int, columns: int, active: int) -> Parts:
    """Unit Gaussian columns with correlation 0.6 between neighbours; `active` of them matter."""
    rng = np.random.default_rng([rows, columns])
    shocks = rng.standard_normal((rows, columns))
    shocks[:, 0] /= 0.8
    x = signal.lfilter([0.8], [1, -0.6], shocks, axis=1)
    truth = rng.standard_normal(active)
    score = x[:, rng.permutation(columns)[:active]] @ (truth / np.linalg.norm(truth))
    positive = rng.random(rows) < 1 / (1 + np.exp(-2 * score))
    return {"x": x, "y": rng.normal(3 + score, 1 / 3), "binary": positive.astype(np.int64)}


def images(split: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Fashion-MNIST's images and their classes (Xiao, Rasul and Vollgraf, 2017)."""

    def read(name: str, header: int) -> NDArray[np.uint8]:
        path = packaged(
            f"/usr/share/datasets/fashion-mnist/{split}-{name}.gz", "dataset-fashion-mnist"
        )
        return np.frombuffer(gzip.decompress(path.read_bytes())[header:], np.uint8)

    kinds = read("labels-idx1-ubyte", 8).astype(np.int64)
    return read("images-idx3-ubyte", 16).reshape(len(kinds), -1) / 255, kinds


def fashion() -> Parts:
    """The training images, of which class 6 is shirts; and the test ones, each after its class."""
    (x, kinds), (test, test_kinds) = images("train"), images("t10k")
    labels = {"y": 1.0 * kinds, "binary": 1 * (kinds == 6), "class": kinds}
    return {"x": x, "test": np.c_[test_kinds, test], **labels}


def glosses() -> Parts:
    """TF-IDF of the words and word pairs in WordNet's definitions; is the defined word a noun?"""
    synsets = [
        (part == "noun", line.partition("|")[2])
        for part in ("noun", "verb", "adj", "adv")
        for line in packaged(f"/usr/share/wordnet/data.{part}", "wordnet-base").open()
        if line[0].isdigit()
    ]
    x = TfidfVectorizer(min_df=2, ngram_range=(1, 2)).fit_transform(text for _, text in synsets)
    x = x.sorted_indices()
    noun = np.array([is_noun for is_noun, _ in synsets], np.int64)
    layout = {"indptr": x.indptr, "indices": x.indices, "shape": x.shape}
    whole = {name: np.array(values, np.int64) for name, values in layout.items()}
    return {**whole, "data": x.data, "y": 2.0 * noun - 1, "binary": noun}


def shuffled_glosses() -> Parts:
    """The same in a random order, since the nouns come first."""
    own = glosses()
    order = np.random.default_rng(0).permutation(len(own["y"]))
    x = sparse.csr_matrix((own["data"], own["indices"], own["indptr"]), tuple(own["shape"]))[order]
    layout = {name: getattr(x, name).astype(np.int64) for name in ("indptr", "indices")}
    return {**own, **layout, "data": x.data, "y": own["y"][order], "binary": own["binary"][order]}


def many_classes(rows: int, columns: int, classes: int) -> Parts:
    """Labels drawn from a softmax of such columns."""
    own, rng = synthetic(rows, columns, 9), np.random.default_rng(classes)
    scores = own["x"] @ rng.normal(0, 0.25, (columns, classes)) + rng.gumbel(size=(rows, classes))
    return {**own, "binary": scores.argmax(axis=1)}


def scattered(rows: int, columns: int, per_row: int) -> Parts:
    """Sparse rows of unit length, whose columns are as uneven in use as words are."""
    rng = np.random.default_rng([rows, columns])
    places = np.arange(rows).repeat(per_row), (columns ** rng.random(rows * per_row)).astype(int)
    x = normalize(sparse.csr_matrix((np.log1p(places[1]), places), (rows, columns)))
    score = x @ (rng.normal(0, 3, columns) * (rng.random(columns) < 0.2))
    layout = {name: np.array(getattr(x, name), np.int64) for name in ("indptr", "indices", "shape")}
    labels = (rng.logistic(score) > 0).astype(np.int64)
    return {**layout, "data": x.data, "y": rng.normal(3 + score, 1 / 3), "binary": labels}


MAKERS: dict[str, Callable[[], Parts]] = {
    "tall": lambda: synthetic(1_000_000, 50, 25),
    "wide": lambda: synthetic(1_000, 20_000, 100),
    "small": lambda: synthetic(500, 10, 5),
    "tiny": lambda: synthetic(60, 5, 3),
    "square": lambda: synthetic(1201, 1201, 60),
    "broad": lambda: synthetic(300, 9001, 20),
    "odd": lambda: synthetic(150_001, 37, 11),
    "tenfold": lambda: synthetic(1_500_010, 37, 11),
    "classes": lambda: many_classes(30_000, 61, 40),
    "sparse": lambda: scattered(60_000, 20_011, 30),
    "fashion": fashion,
    "glosses": glosses,
    "shuffled-glosses": shuffled_glosses,
}


def part(folder: Path, workload: str, name: str) -> NDArray[Any]:
    if not (folder / f"{workload}.binary.npy").exists():
        # The file that marks a finished workload goes last.
        for key, values in sorted(MAKERS[workload]().items(), key=lambda kv: kv[0] == "binary"):
            np.save(folder / f"{workload}.{key}.npy", np.ascontiguousarray(values))
    return np.asarray(np.load(folder / f"{workload}.{name}.npy"))


def matrix(folder: Path, workload: str, form: str = "f64") -> Any:
    """Load x as `f64`, `f32` or `column-major`."""
    if workload.endswith(("glosses", "sparse")):
        data, indices, indptr, shape = (
            part(folder, workload, name) for name in ("data", "indices", "indptr", "shape")
        )
        return sparse.csr_matrix((data, indices, indptr), shape=tuple(shape))
    x = part(folder, workload, "x")
    return (
        np.asfortranarray(x)
        if form == "column-major"
        else x.astype(f"f{4 if form == 'f32' else 8}", copy=False)
    )


def components(folder: Path) -> NDArray[Any]:
    """Fashion's 50 principal components, and those of 40,000 mirror images."""
    path = folder / "components.npy"
    if not path.exists():
        x = matrix(folder, "fashion")
        mirrored = x[:40_000].reshape(-1, 28, 28)[:, :, ::-1].reshape(-1, 784)
        pca = PCA(50, svd_solver="covariance_eigh").fit(x)
        np.save(path, np.ascontiguousarray(pca.transform(np.r_[x, mirrored])))
    return np.asarray(np.load(path))


def text_file(folder: Path, name: str) -> Path:
    """`tall.csv` (500 MB of numbers), `mixed.csv` (with text and gaps) or `glosses.libsvm`."""
    path = folder / name
    if path.exists():
        return path
    draft = folder / "draft"
    if name == "glosses.libsvm":
        x, y = sparse.vstack([matrix(folder, "glosses")] * 3), part(folder, "glosses", "y")
        dump_svmlight_file(x, np.tile(y, 3), str(draft), zero_based=False)
        return draft.rename(path)
    x = matrix(folder, "tall")
    table = pd.DataFrame(x if name == "tall.csv" else x[:, :8].round(3)).add_prefix("x")
    if name == "mixed.csv":
        table["x0"] = table["x0"].where(x[:, 20] < 1)
        for j, count in enumerate([3, 10, 30]):
            words = np.array([f"kind {kind}, {j}" for kind in range(count)])
            table[f"text{j}"] = words[(1e4 * np.abs(x[:, 10 + j])).astype(int) % count]
        table["label"] = np.where(x[:, 1] + x[:, 2] + x[:, 30] > 0, "yes", "no")
    table.to_csv(draft, index=False, float_format="%.7g")
    return draft.rename(path)


def dictionary() -> Iterator[str]:
    """The entries of the dictionaries GCIDE and WordNet."""
    markup = re.compile(r"\\[^\\\n]*\\|\[(?:1913 Webster|PJC|WordNet 1.5)\]")
    for name, gap in {"gcide": r"\n\s*\n", "wn": r"\n(?=\S)"}.items():
        packed = packaged(f"/usr/share/dictd/{name}.dict.dz", f"dict-{name}").read_bytes()
        yield from re.split(gap, markup.sub(" ", gzip.decompress(packed).decode("latin-1")))


def manuals() -> Iterator[str]:
    """The paragraphs of the manuals of Linux, Python and Perl."""
    sources = {
        "linux-doc": ("/usr/share/doc", "linux-doc-*/html/_sources/**/*.txt"),
        "python3-doc": ("/usr/share/doc", "python3.*/html/_sources/**/*.txt"),
        "perl-doc": ("/usr/share/perl", "*.*.*/pod/*.pod"),
    }
    for package, (folder, pattern) in sources.items():
        for path in sorted(Path(folder).glob(pattern)) or [packaged(pattern, package)]:
            yield from re.split(r"\n\s*\n", path.read_text(encoding="latin-1"))


def corpus(folder: Path, name: str) -> Path:
    """A paragraph's lower-case words to a line, shuffled."""
    path = folder / f"{name}.txt"
    if not path.exists():
        paragraphs = {"dictionary": dictionary, "manuals": manuals}[name]()
        split = (re.findall("[a-z]+", paragraph.lower()) for paragraph in paragraphs)
        lines = [" ".join(words) + "\n" for words in split if len(words) > 1]
        np.random.default_rng(0).shuffle(lines)
        path.write_text("".join(lines))
    return path


def vectors(folder: Path, ending: str) -> Path:
    """100,000 random vectors of 100 numbers, as gensim writes them: `bin` or `txt`."""
    path = folder / f"vectors.{ending}"
    if not path.exists():
        matrix = np.random.default_rng(0).standard_normal((100_000, 100), np.float32)
        made = KeyedVectors(100)
        made.add_vectors([f"word{row}" for row in range(len(matrix))], matrix)
        made.save_word2vec_format(path, binary=ending == "bin")
    return path
