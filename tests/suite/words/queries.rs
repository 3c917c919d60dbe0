//! What people ask of word vectors.

use ndarray::{Array2, Axis, array};
use tercet::{Error, prelude::*};

use super::*;
use crate::support::{assert_close, normal, outside, reference};

#[test]
fn nearest_words_match_a_plain_search_alone_and_in_a_batch() {
    for (words, dimension) in [(5, 1), (700, 7), (12_000, 100)] {
        let matrix = normal(words, dimension, 1) * normal(words, 1, 2).exp() + 1e-4;
        let units = &matrix / &matrix.pow2().sum_axis(Axis(1)).sqrt().insert_axis(Axis(1));
        let names = (0..words).map(|row| row.to_string());
        let vectors = WordVectors::new(names, matrix.mapv(|x| x as f32)).unwrap();
        let asked: Vec<_> = vectors.words().take(30).collect();
        for count in [0, 1, 10, usize::MAX] {
            let batch = vectors.most_similar_batch(&asked, count).unwrap();
            for (row, together) in batch.into_iter().enumerate() {
                let cosines = units.dot(&units.row(row));
                let mut best = cosines.to_vec();
                best.remove(row);
                best.sort_by(|a, b| b.total_cmp(a));
                best.truncate(count);
                for found in [together, vectors.most_similar(asked[row], count).unwrap()] {
                    let named =
                        found.iter().map(|(word, _)| &cosines[word.parse::<usize>().unwrap()]);
                    assert_close(named, &best, 1e-6);
                    assert_close(
                        &Vec::from_iter(found.iter().map(|f| f64::from(f.1))),
                        &best,
                        1e-6,
                    );
                }
            }
        }
    }
}

fn compass() -> WordVectors {
    let matrix = array![[0.0, 2.0], [3.0, 0.0], [1.0, 1.0], [0.0, -1.0], [1.0, -1.0], [0.0, 0.0]];
    WordVectors::new(["north", "east", "northeast", "south", "southeast", "here"], matrix).unwrap()
}

#[test]
fn queries_work_on_unit_vectors() {
    let vectors = compass();
    assert_eq!(vectors.similarity("north", "south").unwrap(), -1.0);
    assert_eq!(vectors.similarity("north", "here").unwrap(), 0.0);
    assert_eq!(vectors.analogy("north", "northeast", "south", 1).unwrap()[0].0, "southeast");
    assert_eq!(vectors.odd_one_out(["north", "northeast", "east", "south"]).unwrap(), "south");
    let sentence = vectors.sentence_vector(["north", "east"]).unwrap();
    assert_eq!(sentence, array![0.5, 0.5]);
    assert_eq!(vectors.most_similar_to_vector(sentence.view(), 1).unwrap()[0].0, "northeast");
}

#[test]
fn an_unknown_word_is_an_error_that_names_it() {
    let (vectors, words) = (compass(), ["north", "west", "east"]);
    let errors = [
        vectors.vector("west").err(),
        vectors.similarity("north", "west").err(),
        vectors.most_similar("west", 1).err(),
        vectors.most_similar_batch(words, 1).err(),
        vectors.analogy("north", "west", "east", 1).err(),
        vectors.odd_one_out(words).err(),
        vectors.sentence_vector(words).err(),
    ];
    assert!(
        errors.iter().all(|e| matches!(e, Some(Error::UnknownWord { word }) if word == "west"))
    );
    let twice = WordVectors::new(["a", "a"], Array2::ones((2, 1)));
    assert!(matches!(twice, Err(Error::RepeatedWord { .. })));
}

#[test]
fn judgements_as_people_save_them_give_the_clean_score() {
    let clean = "north\tnortheast\t7.5\nnorth\tsouth\t1\nnorth\teast\t8\nnorth\twest\t2\n";
    let forms = [
        clean.to_uppercase().replace('\n', "\r\n"),
        format!("\u{feff}Word 1,Word 2,Human (mean)\n\n{}", clean.replace('\t', ",")),
        format!("# a comment\n{}", clean.replace('\t', "  ")),
        format!(
            "My ratings\n\nfirst;second;score\n{};;\n",
            clean.replace('\t', ";").replace('.', ",")
        ),
        clean.replace("north\t", "\"north\"\t"),
    ];
    let scratch = Scratch::new();
    let score = |text: &str| compass().score_similarities(scratch.write("pairs", text), 100);
    let expected = score(clean).unwrap();
    assert_eq!((expected.spearman, expected.pairs, expected.skipped), (0.5, 3, 1));
    forms.iter().for_each(|form| assert_eq!(score(form).unwrap(), expected));
    assert!(matches!(score(&clean.replace('8', "high")), Err(Error::Syntax { line: 3, .. })));
    let bad_first_row = format!("one\ttwo\tscore\n{}", clean.replace("7.5", "n/a"));
    assert!(matches!(score(&bad_first_row), Err(Error::Syntax { line: 2, .. })));
    assert!(matches!(score("up\tdown\t3"), Err(Error::NothingToScore { skipped: 1, .. })));
}

#[test]
#[ignore = "reads outside data from TERCET_DATA"]
fn scores_are_gensims() {
    for name in ["lee_fasttext.vec", "euclidean_vectors.bin"] {
        let vectors = WordVectors::load(outside(&format!("vectors/gensim/{name}"))).unwrap();
        let mut found = Vec::new();
        for words in [1000, 300_000] {
            let total =
                vectors.score_analogies(outside("words/questions-words.txt"), words).unwrap().total;
            found.extend([total.correct as f64, total.asked as f64]);
            for pairs in ["wordsim353.tsv", "simlex999.txt", "EN-MEN-TR-3k.txt"] {
                let score =
                    vectors.score_similarities(outside(&format!("words/{pairs}")), words).unwrap();
                found.extend([score.pearson, score.spearman]);
            }
        }
        assert_close(&found, &reference(&format!("scores of {name}")), 1e-5);
    }
}
