//! Reading and writing word vectors.

use ndarray::{Array2, array, s};
use proptest::prelude::*;
use tercet::{Error, prelude::*};

use super::*;
use crate::support::{outside, reference, seeded};

fn sample() -> WordVectors {
    WordVectors::new(["the", "猫", "7"], array![[1.0, -0.5], [0.25, 3e-8], [0.0, 1e20]]).unwrap()
}

const TEXT: &str = "3 2\nthe 1 -0.5\n猫 0.25 0.00000003\n7 0 100000000000000000000\n";

fn binary(row_end: &[u8]) -> Vec<u8> {
    let (vectors, mut bytes) = (sample(), b"3 2\n".to_vec());
    for (word, row) in vectors.words().zip(vectors.matrix().rows()) {
        bytes.extend(
            [word.as_bytes(), b" ", &row[0].to_le_bytes(), &row[1].to_le_bytes(), row_end].concat(),
        );
    }
    bytes
}

#[test]
fn files_are_written_as_word2vec_writes_them() {
    let scratch = Scratch::new();
    sample().save_binary(scratch.path("binary")).unwrap();
    sample().save_text(scratch.path("text")).unwrap();
    assert_eq!(std::fs::read(scratch.path("binary")).unwrap(), binary(b"\n"));
    let text = std::fs::read_to_string(scratch.path("text")).unwrap();
    assert_eq!(text, "3 2\nthe 1.0 -0.5\n猫 0.25 3e-8\n7 0.0 1e+20\n");
}

#[test]
fn every_format_loads_whole_or_in_part_plain_or_gzipped() {
    let forms: [Vec<u8>; 7] = [
        binary(b"\n"),
        binary(b""),
        TEXT.into(),
        TEXT[4..].into(),
        TEXT.replace('\n', " \r\n").into(),
        format!("\u{feff}{}", TEXT.replace('\n', "\n\n")).into(),
        TEXT.replace(' ', "\t").trim_end().into(),
    ];
    let (scratch, expected) = (Scratch::new(), sample());
    for bytes in forms.iter().flat_map(|form| [form.clone(), gzip(form)]) {
        let path = scratch.write("vectors", bytes);
        assert_eq!(WordVectors::load(&path).unwrap(), expected);
        let first = WordVectors::load_first(&path, 2).unwrap();
        assert_eq!(first.matrix(), expected.matrix().slice(s![..2, ..]));
    }
}

#[test]
fn a_damaged_file_is_an_error_that_names_the_place() {
    let scratch = Scratch::new();
    let load = |bytes: &[u8]| WordVectors::load(scratch.write("vectors", bytes)).unwrap_err();
    let edited = |from, to| load(TEXT.replacen(from, to, 1).as_bytes());
    assert!(matches!(edited(" 0.25", ""), Error::RowWidth { line: 3, expected: 2, found: 1, .. }));
    assert!(matches!(edited("0.25", "nan"), Error::Syntax { line: 3, .. }));
    assert!(matches!(edited("3 2", "3 4"), Error::RowWidth { line: 2, .. }));
    assert!(matches!(edited("3 2", "2 2"), Error::ExtraRows { promised: 2, .. }));
    assert!(matches!(edited("3 2", "3 99999999999"), Error::Syntax { line: 1, .. }));
    assert!(matches!(edited("3 2", "99999999999999 2"), Error::MissingRows { found: 3, .. }));
    assert!(edited("\n", "\r").to_string().contains("carriage return"));
    assert!(matches!(load(b""), Error::Syntax { line: 1, .. }));
    let whole = binary(b"");
    for length in 0..whole.len() {
        let message = load(&whole[..length]).to_string();
        assert!(message.contains("line") || message.contains("byte"), "{message}");
    }
}

#[test]
fn a_failed_save_leaves_the_old_file_and_nothing_else() {
    let scratch = Scratch::new();
    let path = scratch.write("vectors", "old");
    for word in ["new york", "", "line\nend"] {
        let vectors = WordVectors::new(["fine", word], Array2::ones((2, 3))).unwrap();
        for result in [vectors.save_binary(&path), vectors.save_text(&path)] {
            assert!(matches!(result, Err(Error::UnsavableWord { word: found }) if found == word));
        }
    }
    assert!(matches!(sample().save_text(scratch.path("no/folder")), Err(Error::Io { .. })));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 1);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_words_and_numbers_come_back_exactly(
        words in prop::collection::btree_set("[^ \t\r\n\x0c\0]{1,6}", 1..6),
        numbers in prop::collection::vec(any::<f32>().prop_filter("finite", |x| x.is_finite()), 20),
        dimension in 1..5usize,
    ) {
        let matrix = Array2::from_shape_fn((words.len(), dimension), |(i, j)| numbers[4 * i + j]);
        let (vectors, scratch) = (WordVectors::new(words, matrix).unwrap(), Scratch::new());
        vectors.save_binary(scratch.path("binary")).unwrap();
        vectors.save_text(scratch.path("text.gz")).unwrap();
        for name in ["binary", "text.gz"] {
            prop_assert_eq!(&WordVectors::load(scratch.path(name)).unwrap(), &vectors);
        }
    }
}

#[test]
#[ignore = "reads outside data from TERCET_DATA"]
fn other_programs_files_load_with_the_values_that_gensim_reads() {
    let files = walkdir::WalkDir::new(outside("vectors")).into_iter().map(Result::unwrap);
    let files: Vec<_> = files.filter(|entry| entry.file_type().is_file()).collect();
    assert!(!files.is_empty());
    for file in files {
        let (vectors, mut sum) = (WordVectors::load(file.path()).unwrap(), flate2::Crc::new());
        vectors.words().for_each(|word| sum.update(word.as_bytes()));
        vectors.matrix().iter().for_each(|value| sum.update(&value.to_le_bytes()));
        let found = [vectors.len() as f64, vectors.dimension() as f64, f64::from(sum.sum())];
        assert_eq!(
            found[..],
            reference(&format!("file {}", file.file_name().display())),
            "{file:?}"
        );
    }
}
