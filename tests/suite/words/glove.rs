//! Co-occurrence counts and GloVe.

use std::collections::HashMap;

use tercet::glove::Cooccurrences;
use tercet::{Error, prelude::*};

use super::*;
use crate::support::assert_close;

fn table(counts: &Cooccurrences) -> Vec<((String, String), f32)> {
    let mut table = Vec::new();
    counts
        .for_each(|word, context, count| table.push(((word.into(), context.into()), count)))
        .unwrap();
    table
}

#[test]
fn counts_match_a_plain_count_on_any_number_of_threads() {
    // Enough words for several groups, and enough pairs for full buffers.
    let word = |i: usize| format!("w{}", (i * i % 10_007) % (1 + i % 5000));
    let sentences: Vec<Vec<_>> =
        (0..5000).map(|s| (20 * s..20 * s + 20).map(word).collect()).collect();
    let corpus = Corpus::from_sentences(&sentences).unwrap();
    let mut expected = HashMap::<_, f64>::new();
    for sentence in &sentences {
        let kept: Vec<_> = sentence.iter().filter(|word| corpus.count(word) >= 2).collect();
        for (i, j) in (0..kept.len()).flat_map(|i| (0..kept.len()).map(move |j| (i, j))) {
            if (1..=4).contains(&i.abs_diff(j)) {
                let pair = (kept[i].clone(), kept[j].clone());
                *expected.entry(pair).or_default() += 1.0 / i.abs_diff(j) as f64;
            }
        }
    }
    let count =
        |threads| on_threads(threads, || table(&Cooccurrences::new(&corpus, 4, 2).unwrap()));
    let found = count(3);
    assert!(found == count(1) && found.len() == expected.len());
    for (pair, count) in found {
        assert_close([&f64::from(count)], [&expected[&pair]], 1e-6);
    }
}

#[test]
fn glove_finds_the_topics_and_repeats_on_one_thread() {
    // A few mixed sentences give the topics counts to differ by.
    let mut sentences = topical_sentences(6000, "abcdefgh");
    let mixed = sentences.chunks(8).map(|eight| eight.iter().map(|s| s[0].clone()).collect());
    sentences.extend(mixed.collect::<Vec<_>>());
    let corpus = Corpus::from_sentences(sentences).unwrap();
    let glove = Glove::new(20).epochs(60);
    let fit = glove.fit(&corpus).unwrap();
    assert_finds_topics(fit.vectors());
    assert!(fit.report().objective < 0.05 * fit.report().history[0]);
    let alone = |seed| glove.clone().threads(1).seed(seed).fit(&corpus).unwrap().into_vectors();
    assert!(alone(1) == alone(1) && alone(1) != alone(2));
}

/// At a small rate, an epoch moves each parameter by the rate times its gradient.
#[test]
fn an_epoch_follows_the_numerical_gradient_of_the_objective() {
    let counts =
        Cooccurrences::new(&from_lines(&["a b c a", "b c d", "a b"].repeat(3)), 2, 1).unwrap();
    let glove = Glove::new(3).weighting(5.0, 0.75).epochs(1);
    let after = |rate| glove.clone().learning_rate(rate).fit_counts(&counts).unwrap();
    let (start, end) = (after(1e-30), after(1e-4));
    let flat = |fit: &tercet::glove::FittedGlove| -> Vec<f64> {
        let factors = fit.factors();
        let rows = factors.rows.iter().flatten();
        rows.chain(factors.biases.iter().flatten()).map(|&x| f64::from(x)).collect()
    };
    let objective = |w: &[f64]| -> f64 {
        let term = |((word, context), count): &((String, String), f32)| {
            let [i, j] = [word, context].map(|word| start.vectors().row(word).unwrap());
            let product: f64 = (0..3).map(|d| w[3 * i + d] * w[12 + 3 * j + d]).sum();
            let error = product + w[24 + i] + w[28 + j] - f64::from(*count).ln();
            (f64::from(*count) / 5.0).min(1.0).powf(0.75) * error * error / 2.0
        };
        table(&counts).iter().map(term).sum()
    };
    let (before, after) = (flat(&start), flat(&end));
    for k in 0..before.len() {
        let moved = |by: f64| {
            objective(&Vec::from_iter((0..32).map(|n| before[n] + f64::from(n == k) * by)))
        };
        let numerical = (moved(1e-5) - moved(-1e-5)) / 2e-5;
        assert_close([&((before[k] - after[k]) / 1e-4)], [&numerical], 3e-3);
    }
}

#[test]
fn bad_settings_and_one_word_sentences_are_errors() {
    let lone = Glove::new(4).min_count(1).fit(&from_lines(&["one", "word", "each"]));
    assert!(matches!(lone, Err(Error::NoPairs)));
    let (corpus, new) = (topical(200), || Glove::new(8));
    let errors = [
        ("dimension", Glove::new(0).fit(&corpus)),
        ("window", new().window(0).fit(&corpus)),
        ("max_count", new().weighting(0.0, 0.75).fit(&corpus)),
        ("min_count", new().min_count(10_000).fit(&corpus)),
        ("diverged", new().learning_rate(1e6).fit(&corpus)),
    ];
    for (cause, result) in errors {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
