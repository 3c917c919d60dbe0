//! Training with word2vec.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use ndarray::{Array1, Axis};
use tercet::word2vec::{FittedWord2Vec, Outputs};
use tercet::{Error, prelude::*};

use super::*;
use crate::support::{assert_close, iris};

/// Both architectures, each with negatives, the tree, and both.
fn modes(dimension: usize) -> impl Iterator<Item = Word2Vec<Outputs>> {
    [(false, Some(5)), (true, None), (true, Some(3))].into_iter().flat_map(
        move |(path, negatives)| {
            let cbow = Word2Vec::new(dimension).loss(Outputs { path, negatives }).sample(0.0);
            [cbow.clone(), cbow.skip_gram()]
        },
    )
}

#[test]
fn every_mode_finds_the_topics_at_any_dimension_on_any_number_of_threads() {
    let corpus = topical(6000);
    for (dimension, threads) in [(16, 1), (37, 2), (130, 5)] {
        for mode in modes(dimension).chain(modes(dimension).take(1).map(Word2Vec::cbow_sum)) {
            println!("{mode:?} on {threads}");
            let fit = on_threads(threads, || mode.epochs(3).fit(&corpus).unwrap());
            assert_finds_topics(fit.vectors());
            let Report { history, stop, .. } = fit.report();
            assert!(history.len() == 3 && history[2] < history[0] && *stop == Stop::BudgetSpent);
        }
    }
}

#[test]
fn the_reported_loss_is_the_cross_entropy_of_the_predictions() {
    // Each word has one neighbour, so the contexts are known.
    let lines = ["a b", "a b", "a b", "a c", "d c"];
    for mode in modes(8).skip(2).take(2) {
        let fit = mode.epochs(20).fit(&from_lines(&lines.repeat(400))).unwrap();
        let surprise = |context: &str, word: &str| {
            -f64::from(fit.predict([context]).unwrap()[fit.vectors().row(word).unwrap()]).ln()
        };
        let both_ways = lines.map(|l| surprise(&l[..1], &l[2..]) + surprise(&l[2..], &l[..1]));
        assert_close([&fit.report().objective], [&(both_ways.iter().sum::<f64>() / 10.0)], 2e-3);
    }
}

#[test]
fn predictions_are_the_frequencies_in_the_text() {
    let corpus = from_lines(&["a b", "a b", "a b", "a c", "d c", "e f", "g h"].repeat(1000));
    for mode in modes(8) {
        let fit = mode.threads(1).fit(&corpus).unwrap();
        let chances = fit.predict(["a"]).unwrap().mapv(f64::from);
        let found = ["b", "c"].map(|word| chances[fit.vectors().row(word).unwrap()]);
        println!("{found:?}");
        assert_close(&found, &[0.75, 0.25], 0.04);
        assert_close([&chances.sum()], [&1.0], 1e-6);
        assert!(matches!(fit.predict(["a", "z"]), Err(Error::UnknownWord { word }) if word == "z"));
        assert!(matches!(fit.predict([""; 0]), Err(Error::NoWords)));
    }
}

#[test]
fn cbow_with_hierarchical_softmax_takes_the_textbook_steps() {
    let word2vec = Word2Vec::new(21).loss(HierarchicalSoftmax).sample(0.0).min_count(1).window(1);
    let start = word2vec.fit(&topical(200)).unwrap();
    let line = ["a0", "b3", "c1"];
    let resumed =
        word2vec.epochs(1).learning_rate(0.3).resume(&start, &from_lines(&[&line.join(" ")]));
    let resumed = resumed.unwrap();

    let (tree, mut nodes) = start.embeddings().node_rows.clone().unwrap();
    let mut inputs = start.vectors().matrix().to_owned();
    let rows = line.map(|word| start.vectors().row(word).unwrap());
    let windows = [vec![rows[1]], vec![rows[0], rows[2]], vec![rows[1]]];
    for (step, context) in windows.iter().enumerate() {
        let rate = 0.3 * (1.0 - step as f32 / 3.0);
        let hidden = inputs.select(Axis(0), context).mean_axis(Axis(0)).unwrap();
        let mut error = Array1::zeros(21);
        for branch in tree.path(rows[step]) {
            let mut node = nodes.row_mut(branch.node);
            let slope = 1.0 / (1.0 + (-node.dot(&hidden)).exp()) - f32::from(branch.bit);
            error.scaled_add(slope, &node);
            node.scaled_add(-rate * slope, &hidden);
        }
        context.iter().for_each(|&row| inputs.row_mut(row).scaled_add(-rate, &error));
    }
    for (word, expected) in start.vectors().words().zip(inputs.rows()) {
        let found = resumed.vectors().vector(word).unwrap().mapv(f64::from);
        assert_close(&found, &expected.mapv(f64::from), 1e-6);
    }
    let found = &resumed.embeddings().node_rows.as_ref().unwrap().1;
    assert_close(&found.mapv(f64::from), &nodes.mapv(f64::from), 1e-6);
}

/// Adds a constant to the log loss, which changes no gradient.
struct Raised(f32);

impl Loss<f32, Class> for Raised {
    fn evaluate(&self, scores: &[f32], classes: &[Class], values: &mut [f32], slopes: &mut [f32]) {
        LogLoss.evaluate(scores, classes, values, slopes);
        values.iter_mut().for_each(|value| *value += self.0);
    }
}

#[test]
fn the_loss_keeps_counting_past_the_range_of_f32_and_threads_agree_on_it() {
    // Two words have a path of one node, so each of a million steps adds exactly 100 more.
    let corpus = Corpus::from_sentences(std::iter::repeat_n(["a", "b"], 500_000)).unwrap();
    let word2vec = Word2Vec::new(4).sample(0.0).epochs(1);
    let raised = word2vec.loss(HierarchicalSoftmax.with(Raised(100.0))).fit(&corpus).unwrap();
    assert!((100.0..100.01).contains(&raised.report().objective));

    let corpus = topical(20_000);
    for mode in modes(24) {
        let mean =
            |n| on_threads(n, || mode.clone().epochs(2).fit(&corpus).unwrap().report().objective);
        let ratio = mean(2) / mean(1);
        println!("{ratio:.4}");
        assert!((ratio - 1.0).abs() < 0.02);
    }
}

#[test]
fn one_log_loss_serves_logistic_regression_and_word2vec_and_another_changes_the_vectors() {
    struct Brier;
    impl Loss<f32, Class> for Brier {
        fn evaluate(
            &self,
            scores: &[f32],
            classes: &[Class],
            values: &mut [f32],
            slopes: &mut [f32],
        ) {
            for i in 0..classes.len() {
                let chance = 1.0 / (1.0 + (-scores[i]).exp());
                let error = chance - classes[i] as f32;
                (values[i], slopes[i]) =
                    (2.0 * error * error, 4.0 * error * chance * (1.0 - chance));
            }
        }
    }
    let (flowers, corpus, log_loss) = (iris(), topical(4000), LogLoss);
    let classifier = LogisticRegression::new().loss(log_loss).fit(&flowers.x, &flowers.labels);
    assert_eq!(classifier.unwrap().predict(&flowers.x).unwrap()[0], flowers.labels[0]);
    for mode in modes(16).take(4).zip([false, false, true, true]) {
        let (mode, path) = (mode.0.threads(1), mode.1);
        let outputs = Outputs { path, negatives: (!path).then_some(5) };
        let default = mode.fit(&corpus).unwrap();
        let shared = mode.clone().loss(outputs.with(log_loss)).fit(&corpus).unwrap();
        let own = mode.loss(outputs.with(Brier)).fit(&corpus).unwrap();
        assert!(shared.vectors() == default.vectors() && own.vectors() != default.vectors());
        assert_finds_topics(own.vectors());
    }
}

#[test]
fn a_seed_gives_the_same_vectors_in_another_process() {
    const OUTPUT: &str = "TERCET_TEST_OUTPUT";
    let train = |seed| {
        let both = Word2Vec::new(12).loss((HierarchicalSoftmax, NegativeSampling(5)));
        both.skip_gram().seed(seed).threads(1).fit(&topical(3000)).unwrap().into_vectors()
    };
    if let Some(path) = std::env::var_os(OUTPUT) {
        return train(7).save_binary(path).unwrap();
    }
    let scratch = Scratch::new();
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.arg("same_vectors_in_another_process").env(OUTPUT, scratch.path("vectors"));
    assert!(child.output().unwrap().status.success());
    let theirs = WordVectors::load(scratch.path("vectors")).unwrap();
    assert!(theirs == train(7) && theirs != train(8));
}

#[test]
fn a_saved_fit_resumes_on_text_with_new_words() {
    let scratch = Scratch::new();
    let later = Corpus::from_sentences(topical_sentences(4000, "axyz")).unwrap();
    for mode in modes(16) {
        let first = mode.fit(&topical(4000)).unwrap();
        first.save(scratch.path("fit")).unwrap();
        let loaded = FittedWord2Vec::load(scratch.path("fit")).unwrap();
        assert_eq!(loaded.predict(["a0", "a1"]).unwrap(), first.predict(["a0", "a1"]).unwrap());
        assert_eq!(loaded.report(), first.report());

        let second = mode.resume(&loaded, &later).unwrap();
        assert_eq!(second.vectors().len(), 12 * (TOPICS + 3));
        // Nothing in either text relates the new topics to the old ones that the later one lacks.
        let words = Vec::from_iter(later.word_counts().map(|(word, _)| word));
        let rows = Vec::from_iter(words.iter().map(|word| second.vectors().row(word).unwrap()));
        assert_finds_topics(
            &WordVectors::new(words, second.vectors().matrix().select(Axis(0), &rows)).unwrap(),
        );
        let unchanged =
            |word| first.vectors().vector(word).ok() == second.vectors().vector(word).ok();
        assert!(unchanged("b0") && !unchanged("a0"));
        let error = Word2Vec::new(17).resume(&first, &later).unwrap_err();
        assert!(error.to_string().contains("dimension"));
    }
}

#[test]
fn progress_rises_to_one_and_the_callback_can_cancel_within_an_epoch() {
    let (corpus, seen) = (topical(20_000), Arc::new(Mutex::new(Vec::new())));
    for limit in [2.0, 0.3] {
        let record = Arc::clone(&seen);
        let word2vec = Word2Vec::new(8).epochs(2).on_progress(move |progress| {
            let fraction = progress.fraction.unwrap();
            record.lock().unwrap().push(fraction);
            if fraction < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let report = word2vec.fit(&corpus).unwrap().report().clone();
        let seen = std::mem::take(&mut *seen.lock().unwrap());
        assert!(seen.is_sorted() && seen.len() > 3);
        match limit > 1.0 {
            true => assert_eq!((seen.last(), report.iterations), (Some(&1.0), 2)),
            false => assert_eq!((report.stop, report.iterations), (Stop::Cancelled, 0)),
        }
    }
}

#[test]
fn bad_settings_and_bad_text_are_errors_that_name_the_cause() {
    let (corpus, new) = (topical(200), || Word2Vec::new(8));
    let errors = [
        ("negatives", new().loss(NegativeSampling(0)).fit(&corpus)),
        ("min_count", new().min_count(10_000).fit(&corpus)),
        ("min_count", new().fit(&from_lines(&[]))),
        ("dimension", Word2Vec::new(0).fit(&corpus)),
        ("dimension", Word2Vec::new(usize::MAX).fit(&corpus)),
        ("window", new().window(0).fit(&corpus)),
        ("epochs", new().epochs(0).fit(&corpus)),
        ("threads", new().threads(0).fit(&corpus)),
        ("sample", new().sample(f64::NAN).fit(&corpus)),
        ("learning_rate", new().learning_rate(-1.0).fit(&corpus)),
        ("diverged at epoch 1", new().sample(0.0).learning_rate(1e3).fit(&corpus)),
        ("no pairs", new().min_count(1).fit(&from_lines(&["one", "word", "each"]))),
    ];
    for (cause, result) in errors {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert!(new().window(usize::MAX).fit(&corpus).is_ok());
}
