//! No bytes make a reader panic, hang, or take memory out of proportion.

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::select;
use tercet::io::{read_npy, read_npy_vector};
use tercet::prelude::*;

use crate::support::*;

/// Buffers of a fixed size, and what a byte can become: a cell, or a column with its name.
pub fn assert_frugal(bytes: usize, read: impl FnOnce()) {
    let peak = allocation_counter::measure(read).bytes_max;
    assert!(peak < (4 << 20) + 400 * bytes as u64, "{peak} bytes were taken for {bytes}");
}

fn read_every_way(bytes: &[u8]) {
    let scratch = Scratch::new();
    let path: &Path = &scratch.write("input", bytes);
    assert_frugal(bytes.len(), || {
        for csv in [
            Csv::new(),
            Csv::new().header(false),
            Csv::new().header(true).skip_lines(1).separator(' '),
        ] {
            if let Ok(table) = csv.read(path) {
                assert!(table.to_string().contains("rows") && table.rows() > 0);
                let _ = Pipeline::new()
                    .step(Imputer::median())
                    .step(OneHot::new())
                    .estimator(Pca::new(1))
                    .fit_unlabeled(&table);
            }
        }
        let _ = Libsvm::new().read(path);
        let _ = (read_npy::<f32>(path), read_npy_vector::<f64>(path));
        let _ = (WordVectors::load(path), Corpus::from_file(path));
        assert!(FittedPipeline::<LinearFit>::load(path).is_err());
    });
}

fn pieces(alphabet: &'static [&'static str]) -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(select(alphabet), 0..60).prop_map(|pieces| pieces.concat().into_bytes())
}

/// A whole file with a few bytes changed, and perhaps cut short.
fn damaged(whole: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    let change = (0..whole.len(), prop_oneof![any::<u8>(), select(&b"0199(,)' -"[..])]);
    (prop::collection::vec(change, 0..4), 0..3 * whole.len()).prop_map(move |(changes, length)| {
        let mut bytes = whole.clone();
        changes.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        bytes.truncate(length);
        bytes
    })
}

fn array_file() -> Vec<u8> {
    let mut bytes = Vec::new();
    ndarray_npy::WriteNpyExt::write_npy(&normal(2, 2, 1), &mut bytes).unwrap();
    bytes
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn no_bytes_trouble_a_reader(bytes in prop_oneof![
        prop::collection::vec(any::<u8>(), 0..200),
        pieces(&["1", "2.5", "1,234", "a", "é", "NA", ",", ",", ";", "\t", " ", "\"", "\n", "\n", "\r", "# ", "-", "\u{feff}", "1e999"]),
        pieces(&["1", "2", "-", ",", ",", "\n", "\n", "a", "\"a\""]),
        pieces(&["1", "0", "99999999999", ":", " ", " 2:1", " 1:3", "\n", "\n1", "qid:", "#", ".", "e", "\r"]),
        damaged(array_file()),
        damaged(b"\x1f\x8b\x08\0\0\0\0\0\0\x03K\xd4I\xe22\xd41\xe2\x02\0{\x07\x97\n\x08\0\0\0".into()),
        damaged(b"2 2\na \0\0\x80?\0\0\0@\nb \0\0\x80?\0\0\0@\n".into()),
    ]) {
        read_every_way(&bytes);
    }
}

#[test]
fn long_runs_of_one_thing_take_memory_in_proportion() {
    for unit in [",", "\"", "\n", "\r", " ", "a,", "\"\",", "1", "# \n", "1 "] {
        let text = unit.repeat(100_000);
        let path = Scratch::new();
        let path = path.write("input", text.as_bytes());
        assert_frugal(text.len(), || drop(Table::read(&path)));
    }
}
