"""The race's jobs on words. Run as a program, it times gensim on one of them."""

import json
import os
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from gensim.test.utils import datapath

import workloads
from harness import Entry, measure, run_peer, run_tercet

MODES = ("cbow+hs", "cbow+ns", "skip-gram+hs", "skip-gram+ns")
EPOCHS, QUERIES = 3, 1000


def analogy_accuracy(vectors: Any, words: int = 30_000) -> float:
    """gensim's `evaluate_word_analogies` for lower-case words, many questions at a time."""
    lines = Path(datapath("questions-words.txt")).read_text().lower().splitlines()
    rows = [[vectors.key_to_index.get(word, words) for word in line.split()] for line in lines]
    asked = np.array([row for row in rows if len(row) == 4 and max(row) < words])
    units, correct = vectors.get_normed_vectors()[:words], 0
    for part in np.array_split(asked, 20):
        cosines = (units[part[:, 1]] - units[part[:, 0]] + units[part[:, 2]]) @ units.T
        np.put_along_axis(cosines, part[:, :3], -np.inf, axis=1)
        correct += int((cosines.argmax(axis=1) == part[:, 3]).sum())
    return correct / len(asked)


def scores(path: Path) -> list[float]:
    vectors = KeyedVectors.load_word2vec_format(path, binary=True)
    pairs = (datapath(name) for name in ("wordsim353.tsv", "simlex999.txt"))
    return [analogy_accuracy(vectors), *(vectors.evaluate_word_pairs(p)[1][0] for p in pairs)]


def quality(runs: list[list[float]]) -> str:
    """Each score's mean over the seeds, with its standard error in thousandths."""
    cells = []
    for values in zip(*runs, strict=True):
        error = statistics.stdev(values) / len(values) ** 0.5 if len(values) > 1 else None
        cells.append(f"{statistics.mean(values):.3f}" + (f"({1000 * error:.0f})" if error else ""))
    return " / ".join(cells)


def trained(job: str, contender: str, run: Callable[[int], Any], seeds: int, out: Path) -> Entry:
    results = [(run(seed), scores(out)) for seed in range(1, seeds + 1)]
    seconds = statistics.median(result["seconds"] for result, _ in results)
    peak = max(result["peak_bytes"] for result, _ in results)
    return Entry(job, contender, seconds, peak, quality([score for _, score in results]))


def training(job: str, mode: str, text: str, size: int, seeds: int, folder: Path) -> list[Entry]:
    corpus, out = workloads.corpus(folder, text), folder / "trained.bin"
    settings = ("train", corpus, out, mode, size, EPOCHS)
    field = {"tercet": (partial(run_tercet, "words", *settings, 2), seeds)}
    if mode != "glove":
        field["gensim"] = (partial(run_peer, "words", *settings, 2), seeds)
    if seeds > 1:
        field["tercet, one thread"] = (partial(run_tercet, "words", *settings, 1), 1)
    return [trained(job, name, run, count, out) for name, (run, count) in field.items()]


def large(job: str, folder: Path) -> list[Entry]:
    """One epoch over the dictionary, repeated to 2 GB."""
    corpus, out = folder / "repeated.txt", folder / "trained.bin"
    text = workloads.corpus(folder, "dictionary").read_bytes()
    with corpus.open("wb") as file:
        file.writelines([text] * (2 * 10**9 // len(text) + 1))
        os.fsync(file)
    run = partial(run_tercet, "words", "train", corpus, out, "cbow+hs", 100, 1, 2)
    entry = trained(job, "tercet", run, 1, out)
    corpus.unlink()
    return [entry]


def using(job: str, task: str, ending: str, folder: Path) -> list[Entry]:
    path = workloads.vectors(folder, ending)
    ours, theirs = run_tercet("words", task, path, QUERIES), run_peer("words", task, path, QUERIES)
    results = {"tercet": ours, "gensim": theirs}
    return [Entry(job, name, r["seconds"], r["peak_bytes"], "exact") for name, r in results.items()]


def jobs() -> dict[str, Callable[[Path], list[Entry]]]:
    trainings = {"glove dictionary": ("glove", "dictionary", 100, 1)}
    for mode in MODES:
        trainings[f"word2vec {mode} dictionary"] = (mode, "dictionary", 100, 3)
        trainings[f"word2vec {mode} dictionary 300"] = (mode, "dictionary", 300, 1)
        trainings[f"word2vec {mode} manuals"] = (mode, "manuals", 100, 1)
    uses = {
        "vectors load binary": ("load", "bin"),
        "vectors load text": ("load", "txt"),
        "vectors save binary": ("save", "bin"),
        "vectors save text": ("save", "txt"),
        "vectors nearest, one by one": ("nearest", "bin"),
        "vectors nearest, as a batch": ("batch", "bin"),
    }
    return {
        **{job: partial(training, job, *settings) for job, settings in trainings.items()},
        "word2vec cbow+hs 2 GB": partial(large, "word2vec cbow+hs 2 GB"),
        **{job: partial(using, job, *settings) for job, settings in uses.items()},
    }


def gensim_trains(corpus: str, out: str, mode: str, *numbers: str) -> dict[str, float]:
    size, epochs, threads, seed = map(int, numbers)
    skip_gram, tree = mode.startswith("skip-gram"), mode.endswith("hs")
    settings = {"sg": skip_gram, "hs": tree, "negative": 0 if tree else 5, "seed": seed}
    settings |= {"vector_size": size, "epochs": epochs, "workers": threads}
    # word2vec.c's rates, which are tercet's too. gensim's default for CBOW is half of this.
    train = partial(Word2Vec, corpus_file=corpus, alpha=0.025 if skip_gram else 0.05, **settings)
    return measure(lambda: train().wv.save_word2vec_format(out, binary=True))


def gensim_uses(task: str, path: str, queries: str) -> dict[str, float]:
    binary = path.endswith("bin")
    load = partial(KeyedVectors.load_word2vec_format, path, binary=binary)
    if task == "load":
        return measure(load)
    vectors = load()
    if task == "save":
        return measure(lambda: vectors.save_word2vec_format(f"{path}.copy", binary=binary))
    vectors.fill_norms()
    words = vectors.index_to_key[: int(queries)]
    return measure(lambda: [vectors.most_similar(word) for word in words])


if __name__ == "__main__":
    task, *rest = sys.argv[1:]
    print(json.dumps(gensim_trains(*rest) if task == "train" else gensim_uses(task, *rest)))
