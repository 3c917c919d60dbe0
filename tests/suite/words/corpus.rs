//! Reading text, finding phrases, and the Huffman code.

use tercet::word2vec::Huffman;
use tercet::{Error, prelude::*};

use super::*;

fn text_of(corpus: &Corpus) -> String {
    let scratch = Scratch::new();
    corpus.save(scratch.path("out")).unwrap();
    std::fs::read_to_string(scratch.path("out")).unwrap()
}

#[test]
fn text_as_people_save_it_gives_the_clean_corpus() {
    let clean = "the cat sat\n我们 喜欢 猫 。\ncafé au lait\n";
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms: [Vec<u8>; 8] = [
        clean.trim_end().into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        format!("\u{feff}\n{}", clean.replace('\n', " \n\n")).into(),
        clean.replace(' ', "\t ").into(),
        clean.replace(' ', "\u{3000}").into(),
        gzip(clean.as_bytes()),
        utf16,
    ];
    let scratch = Scratch::new();
    for form in forms {
        assert_eq!(text_of(&Corpus::from_file(scratch.write("text", form)).unwrap()), clean);
    }
    assert_eq!(text_of(&from_lines(&Vec::from_iter(clean.lines()))), clean);
}

#[test]
fn a_folder_is_its_files_in_order_without_the_hidden_ones() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("b")).unwrap();
    scratch.write("c.txt", "five");
    scratch.write("b/inner.gz", gzip(b"three four\n"));
    scratch.write("a.txt", "one two");
    scratch.write(".DS_Store", [0, 1, 255]);
    let corpus = Corpus::from_folder(scratch.path("")).unwrap();
    assert_eq!(text_of(&corpus), "one two\nthree four\nfive\n");
}

#[test]
fn one_long_line_loses_no_word_on_any_number_of_threads() {
    let word = |i: usize| format!("{}{}", ["w", "字", "averylongprefix"][i % 3], i * i % 50_021);
    let line = (0..400_000).map(word).collect::<Vec<_>>().join(" ") + "\n";
    let scratch = Scratch::new();
    let path = scratch.write("line", &line);
    let [one, three] = [1, 3].map(|n| on_threads(n, || Corpus::from_file(&path).unwrap()));
    assert!(one.word_counts().eq(three.word_counts()));
    assert_eq!(three.tokens(), 400_000);
    assert!(text_of(&three) == line);
}

#[test]
fn a_file_that_is_not_split_text_is_an_error_that_names_the_line() {
    let scratch = Scratch::new();
    let read = |bytes: &[u8]| Corpus::from_file(scratch.write("text", bytes)).unwrap_err();
    assert!(matches!(read(b"one\ntwo\ncaf\xe9 au lait\n"), Error::NotText { line: 3, .. }));
    assert!(matches!(read(b"one\n\0\0\0"), Error::NotText { line: 2, .. }));
    let unsplit = format!("one\n{}", "字".repeat(500_000));
    assert!(matches!(read(unsplit.as_bytes()), Error::LongWord { line: 2, .. }));
    let packed = gzip(text_of(&topical(100)).as_bytes());
    assert!(matches!(read(&packed[..packed.len() / 2]), Error::Io { .. }));
    let missing = Corpus::from_file(scratch.path("missing.txt")).unwrap_err();
    assert!(missing.to_string().contains("missing.txt"));
}

#[test]
fn phrases_have_the_documented_score_and_join_from_the_left() {
    let corpus = from_lines(&["a b c", "a b c", "x a b", "b c y", "c", "a", "x y z z z"]);
    let phrases = Phrases::new().min_count(1).threshold(2.0).fit(&corpus).unwrap();
    // 19 words; a, b and c come 4 times each, z 3 times; "a b" and "b c" 3 times, "z z" twice.
    let (often, twice) = (2.0 * 19.0 / 16.0, 19.0 / 9.0);
    assert_eq!(phrases.list(), [(["a", "b"], often), (["b", "c"], often), (["z", "z"], twice)]);
    let joined = text_of(&phrases.apply(&corpus).unwrap());
    assert_eq!(joined, "a_b c\na_b c\nx a_b\nb_c y\nc\na\nx y z_z z\n");
    assert_eq!(phrases.join(["new", "b", "c", "a"]), ["new", "b_c", "a"]);
}

#[test]
fn huffman_codes_are_optimal_decodable_and_of_any_depth() {
    // The example of Cormen, Leiserson, Rivest and Stein takes 224 bits.
    let counts = [45, 13, 12, 16, 9, 5];
    let coder = Huffman::new(&counts);
    assert_eq!((0..6).map(|s| counts[s] * coder.code(s).len() as u64).sum::<u64>(), 224);

    let fibonacci = std::iter::successors(Some((1u64, 2u64)), |&(a, b)| Some((b, a + b)));
    let coder = Huffman::new(&Vec::from_iter(fibonacci.take(85).map(|(a, _)| a)));
    assert_eq!(coder.code(0).len(), 84);
    let mut bits = (0..85).flat_map(|symbol| coder.code(symbol));
    assert!(std::iter::from_fn(|| coder.decode(&mut bits)).eq(0..85));
}
