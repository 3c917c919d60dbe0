//! Trains word vectors on a text file, saves them, and answers queries.
//!
//! ```text
//! cargo run --release --example word2vec
//! cargo run --release --example word2vec -- --train text.txt --output vectors.bin --binary 1
//! cargo run --release --example word2vec -- --load vectors.bin --interactive
//! ```

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::{ArgAction::Set, Parser, builder::BoolishValueParser};
use tercet::{prelude::*, word2vec::Outputs};

const DEFINITIONS: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/wordnet_definitions.txt.gz");

/// Trains word vectors, saves them and answers queries. The options are
/// word2vec.c's. With no text of your own, it trains on WordNet's definitions.
#[derive(Parser)]
struct Options {
    /// A text file, gzipped or not, or a folder of them: a sentence a line, spaces between words
    #[arg(long, value_name = "PATH")]
    train: Option<PathBuf>,
    /// Read vectors from this file instead of training
    #[arg(long, value_name = "FILE", conflicts_with = "train")]
    load: Option<PathBuf>,
    /// Save the vectors here, gzipped if the name ends in .gz
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// 1 saves in binary, 0 as text
    #[arg(long, default_value = "0", action = Set, value_parser = BoolishValueParser::new())]
    binary: bool,
    /// The length of each vector
    #[arg(long, default_value_t = 100)]
    size: usize,
    /// The farthest that a neighbour can be
    #[arg(long, default_value_t = 5)]
    window: usize,
    /// Thin out words whose share of the text is well above this; 0 keeps all
    #[arg(long, default_value_t = 1e-3)]
    sample: f64,
    /// 1 for CBOW, 0 for skip-gram
    #[arg(long, default_value = "1", action = Set, value_parser = BoolishValueParser::new())]
    cbow: bool,
    /// 1 for hierarchical softmax
    #[arg(long, default_value = "0", action = Set, value_parser = BoolishValueParser::new())]
    hs: bool,
    /// Negatives for each word; 0 for none
    #[arg(long, default_value_t = 5)]
    negative: usize,
    /// Passes over the text
    #[arg(long, default_value_t = 5)]
    iter: usize,
    /// Leave out words that occur fewer times than this
    #[arg(long, default_value_t = 5)]
    min_count: usize,
    /// The learning rate at the start [default: from 0.025 to 0.07, by the mode]
    #[arg(long)]
    alpha: Option<f64>,
    /// Threads [default: one for each core]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// On one thread, the same seed gives the same vectors
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// After any queries below, read more from standard input, one to a line
    #[arg(long)]
    interactive: bool,
    /// A word for its nearest words, two for their cosine, three ("man king woman") for an
    /// analogy, or more for the odd one out
    queries: Vec<String>,
}

fn main() -> ExitCode {
    run(&Options::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

fn run(options: &Options) -> Result<ExitCode, Box<dyn Error>> {
    let threads = options.threads.unwrap_or(0).into();
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    if let Some(output) = &options.output
        && let Some(folder) =
            std::path::absolute(output)?.parent().filter(|folder| !folder.is_dir())
    {
        // Found out now, and not after an hour of training.
        return Err(format!("there is no folder {} to save in", folder.display()).into());
    }
    let vectors = match &options.load {
        Some(path) => WordVectors::load(path)?,
        None => train(options)?,
    };
    match &options.output {
        Some(path) if options.binary => vectors.save_binary(path)?,
        Some(path) => vectors.save_text(path)?,
        None => {}
    }

    let mut queries = options.queries.clone();
    if queries.is_empty() && options.train.is_none() && options.load.is_none() {
        let samples = ["king", "violin", "oak", "france", "man woman king", "red green blue horse"];
        queries.extend(samples.map(String::from));
    }
    let typed = options.interactive.then(|| std::io::stdin().lines());
    let mut exit = ExitCode::SUCCESS;
    for query in queries.into_iter().map(Ok).chain(typed.into_iter().flatten()) {
        let query = query?;
        match answer(&vectors, &query) {
            Ok(answer) => println!("{query}: {answer}"),
            Err(error) => {
                eprintln!("{query}: {error}");
                exit = ExitCode::FAILURE;
            }
        }
    }
    Ok(exit)
}

fn train(options: &Options) -> Result<WordVectors, Box<dyn Error>> {
    let corpus = match &options.train {
        Some(path) if path.is_dir() => Corpus::from_folder(path)?,
        Some(path) => Corpus::from_file(path)?,
        None => Corpus::from_file(DEFINITIONS)?,
    };
    let negatives = Some(options.negative).filter(|&negatives| negatives > 0);
    let mut word2vec = Word2Vec::new(options.size)
        .loss(Outputs { path: options.hs, negatives })
        .window(options.window)
        .sample(options.sample)
        .min_count(options.min_count)
        .epochs(options.iter)
        .seed(options.seed)
        .show_progress();
    if !options.cbow {
        word2vec = word2vec.skip_gram();
    }
    if let Some(alpha) = options.alpha {
        word2vec = word2vec.learning_rate(alpha);
    }
    let start = Instant::now();
    let fit = word2vec.fit(&corpus)?;
    eprintln!(
        "{} vectors from {} words in {:.1?}; loss by epoch {:.3?}",
        fit.vectors().len(),
        corpus.tokens(),
        start.elapsed(),
        fit.report().history,
    );
    Ok(fit.into_vectors())
}

fn answer(vectors: &WordVectors, query: &str) -> tercet::Result<String> {
    let words: Vec<_> = query.split_whitespace().collect();
    let neighbors = match words[..] {
        [word] => vectors.most_similar(word, 6)?,
        [a, b] => return Ok(format!("cosine {:.3}", vectors.similarity(a, b)?)),
        [a, b, c] => vectors.analogy(a, b, c, 6)?,
        _ => {
            return Ok(format!("{} is the odd one out", vectors.odd_one_out(words)?));
        }
    };
    let shown: Vec<_> =
        neighbors.iter().map(|(word, cosine)| format!("{word} {cosine:.2}")).collect();
    Ok(shown.join(", "))
}
