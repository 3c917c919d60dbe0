//! Draws handwritten digits, and then word vectors, by PCA, MDS and t-SNE.

mod shared;

use tercet::ndarray::Array2;
use tercet::prelude::*;

const WORDS: &str = "red green blue yellow purple brown dog cat horse sheep cattle deer france germany \
    italy spain china japan violin piano guitar flute drum orchestra oak pine maple fern moss shrub \
    heart lung liver kidney stomach brain iron copper zinc silver nickel tin king queen emperor prince";

fn main() -> tercet::Result<()> {
    let digits = shared::digits();
    for (method, points) in maps(&digits.x, 30.0)? {
        let plot = Plot::scatter(&points, &digits.labels)?.keep_shape();
        shared::show(plot.title(format!("Digits by {method}")), &format!("digits-{method}.svg"))?;
    }

    let corpus = Corpus::from_file(shared::shipped("wordnet_definitions.txt.gz"))?;
    let vectors = Word2Vec::new(100).skip_gram().show_progress().fit(&corpus)?.into_vectors();
    for (method, points) in maps(&vectors.unit_vectors(WORDS.split_whitespace())?, 6.0)? {
        let plot = Plot::map(&points, WORDS.split_whitespace())?;
        shared::show(plot.title(format!("Words by {method}")), &format!("words-{method}.svg"))?;
    }
    Ok(())
}

/// PCA keeps the most variance, MDS the distances, and t-SNE the neighbours.
fn maps<F: Float>(
    x: &Array2<F>,
    perplexity: f64,
) -> tercet::Result<[(&'static str, Array2<F>); 3]> {
    Ok([
        ("PCA", Pca::new(2).fit(x)?.transform(x)?),
        ("MDS", Mds::new(2).fit(x)?.embedding().to_owned()),
        (
            "t-SNE",
            Tsne::new(2).perplexity(perplexity).show_progress().fit(x)?.embedding().to_owned(),
        ),
    ])
}
