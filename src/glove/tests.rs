//! What the public suite cannot reach: every instruction set, and buffers small enough to spill.

use approx::assert_abs_diff_eq;

use super::{Cooccurrences, Glove};
use crate::kernel::on_every_path;
use crate::word2vec::{Corpus, HierarchicalSoftmax, NegativeSampling, Word2Vec};

fn corpus() -> Corpus {
    let sentence = |s: usize| (0..10).map(move |i| ((s * s + 7 * s * i + i * i) % 53).to_string());
    Corpus::from_sentences((0..300).map(sentence)).unwrap()
}

#[test]
fn word2vec_and_glove_give_the_same_vectors_on_every_path() {
    let corpus = corpus();
    for dimension in [5, 101] {
        let both = (HierarchicalSoftmax, NegativeSampling(3));
        let cbow = Word2Vec::new(dimension).loss(both).sample(0.0).epochs(1).threads(1);
        let (skip_gram, glove) =
            (cbow.clone().skip_gram(), Glove::new(dimension).epochs(2).threads(1));
        let train = || {
            let by_glove = glove.fit(&corpus).unwrap().into_vectors();
            let [a, b] = [&cbow, &skip_gram].map(|mode| mode.fit(&corpus).unwrap().into_vectors());
            [a, b, by_glove]
        };
        let expected = train();
        on_every_path(|| {
            for (found, expected) in train().iter().zip(&expected) {
                assert_abs_diff_eq!(found.matrix(), expected.matrix(), epsilon = 1e-4);
            }
        });
    }
}

#[test]
fn counts_that_spill_to_files_lose_no_pair() {
    let mut total = 0.0;
    let counts = Cooccurrences::new(&corpus(), 2, 1).unwrap();
    counts.for_each(|_, _, count| total += count).unwrap();
    // A sentence has 9 pairs at distance 1 and 8 at distance 2, and each counts both ways.
    assert_eq!(total, 300.0 * 2.0 * (9.0 + 8.0 / 2.0));
}
