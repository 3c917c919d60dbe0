//! The jobs on words, each through the public interface with default settings.

use tercet::prelude::*;
use tercet::word2vec::Outputs;

use crate::Outcome;
use crate::measure::measure;

pub fn run(arguments: &[&str]) -> Outcome {
    match *arguments {
        ["train", corpus, out, mode, size, epochs, threads, seed] => {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.parse()?);
            pool.build_global()?;
            let settings = (size.parse()?, epochs.parse()?, seed.parse()?);
            measure(|| train(&Corpus::from_file(corpus)?, mode, settings)?.save_binary(out))
        }
        ["load", path, _] => measure(|| WordVectors::load(path)).map(drop),
        ["save", path, _] => {
            let (vectors, copy) = (WordVectors::load(path)?, format!("{path}.copy"));
            measure(|| match path.ends_with("bin") {
                true => vectors.save_binary(&copy),
                false => vectors.save_text(&copy),
            })
        }
        [task @ ("nearest" | "batch"), path, queries] => {
            let vectors = WordVectors::load(path)?;
            let words: Vec<_> = vectors.words().take(queries.parse()?).collect();
            let nearest = || match task {
                "batch" => vectors.most_similar_batch(&words, 10),
                _ => words.iter().map(|word| vectors.most_similar(word, 10)).collect(),
            };
            measure(nearest).map(drop)
        }
        _ => Err(format!("no such job: {arguments:?}").into()),
    }
}

fn train(
    corpus: &Corpus,
    mode: &str,
    (size, epochs, seed): (usize, usize, u64),
) -> tercet::Result<WordVectors> {
    if mode == "glove" {
        return Ok(Glove::new(size).seed(seed).fit(corpus)?.into_vectors());
    }
    let outputs =
        Outputs { path: mode.ends_with("hs"), negatives: mode.ends_with("ns").then_some(5) };
    let mut word2vec = Word2Vec::new(size).loss(outputs).epochs(epochs).seed(seed);
    if mode.starts_with("skip-gram") {
        word2vec = word2vec.skip_gram();
    }
    Ok(word2vec.fit(corpus)?.into_vectors())
}
