//! Finds topics in text by non-negative matrix factorisation.
//!
//! ```text
//! cargo run --release --example topics -- [FILE with a document on each line]
//! ```

mod shared;

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::process::ExitCode;

use shared::tool::{Outcome, exit_with};
use tercet::prelude::*;
use tercet::sprs::TriMat;

const TOPICS: usize = 16;

fn main() -> ExitCode {
    exit_with(run())
}

fn run() -> Outcome {
    let mut text = String::new();
    match std::env::args().nth(1) {
        Some(path) => std::fs::File::open(path)?.read_to_string(&mut text)?,
        None => {
            let file = std::fs::File::open(shared::shipped("wordnet_definitions.txt.gz"))?;
            flate2::read::GzDecoder::new(file).read_to_string(&mut text)?
        }
    };
    let text = text.to_lowercase();
    let documents: Vec<BTreeMap<&str, f64>> = text.lines().map(count_words).collect();

    // Words that are rare, or that are everywhere, say nothing of a topic.
    let mut holders = BTreeMap::new();
    documents
        .iter()
        .flat_map(BTreeMap::keys)
        .for_each(|&word| *holders.entry(word).or_insert(0) += 1);
    holders.retain(|_, &mut count| count >= 3 && count <= (documents.len() / 80).max(100));
    let words: Vec<&str> = holders.keys().copied().collect();
    let columns: HashMap<&str, usize> = words.iter().copied().zip(0..).collect();
    let mut x = TriMat::new((documents.len(), words.len()));
    for (row, counts) in documents.iter().enumerate() {
        // TF-IDF, at unit length.
        let rarity =
            |word: &str| Some((documents.len() as f64 / *holders.get(word)? as f64).ln() + 1.0);
        let entries = Vec::from_iter(
            counts
                .iter()
                .filter_map(|(word, count)| Some((*columns.get(word)?, count * rarity(word)?))),
        );
        let length = entries.iter().map(|(_, weight)| weight * weight).sum::<f64>().sqrt();
        entries
            .into_iter()
            .for_each(|(column, weight)| x.add_triplet(row, column, weight / length));
    }

    let fit = Nmf::new(TOPICS).show_progress().fit(x.to_csr::<usize>())?;
    println!("{TOPICS} topics of {} documents, by their heaviest words", documents.len());
    for weights in fit.components().rows() {
        let mut ranked: Vec<_> = weights.iter().zip(&words).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(a.0));
        println!("  {}", Vec::from_iter(ranked.iter().take(9).map(|(_, word)| **word)).join(" "));
    }
    Ok(shared::show(
        Plot::loss_curve(fit.report()).title("Squared error of the topics"),
        "topics.svg",
    )?)
}

fn count_words(document: &str) -> BTreeMap<&str, f64> {
    let mut counts = BTreeMap::new();
    let words =
        document.split(|letter: char| !letter.is_alphabetic()).filter(|word| word.len() > 3);
    words.for_each(|word| *counts.entry(word).or_insert(0.0) += 1.0);
    counts
}
