//! Trains all five core models on real data.

mod shared;

use std::time::Instant;

use tercet::prelude::*;

fn main() -> tercet::Result<()> {
    for stop in [least_squares, priors, logistic, pca, word2vec] {
        let start = Instant::now();
        stop()?;
        println!("  ({:.1?}, reading the data included)\n", start.elapsed());
    }
    Ok(())
}

fn least_squares() -> tercet::Result<()> {
    println!("1. Least squares: an iris's sepal length from its other measurements, in cm");
    let (mut test, mut train) = shared::iris().split(4);
    let (test_y, y) = (test.take_first_column(), train.take_first_column());
    let fit = LinearRegression::new().fit(&train.x, &y)?;
    print!("  {:.2}", fit.intercept());
    for (name, coefficient) in train.names.iter().zip(fit.coefficients()) {
        print!(" {coefficient:+.2}·{name}");
    }
    let (error, spread) =
        (metrics::mean_squared_error(&test_y, fit.predict(&test.x)?)?.sqrt(), test_y.std(0.0));
    println!("\n  held-out error {error:.2}, against a standard deviation of {spread:.2}");
    Ok(())
}

fn priors() -> tercet::Result<()> {
    println!(
        "2. MLE and MAP: a wine's alcohol from 12 measurements, with only 15 wines to learn from"
    );
    let (mut train, mut test) = shared::wine().split(12);
    let (y, test_y) = (train.take_first_column(), test.take_first_column());
    for (name, fit) in [
        ("MLE", Mle::new().fit(&train.x, &y)?),
        ("ridge (L2)", Ridge::new(0.5).fit(&train.x, &y)?),
        ("lasso (L1)", Lasso::new(0.1).fit(&train.x, &y)?),
    ] {
        let (seen, unseen) = (
            fit.noise_variance().sqrt(),
            metrics::mean_squared_error(&test_y, fit.predict(&test.x)?)?.sqrt(),
        );
        let used = fit.coefficients().iter().filter(|&&w| w != 0.0).count();
        println!(
            "  {name:<11} training error {seen:.2}, held-out error {unseen:.2}, {used} measurements used"
        );
    }
    Ok(())
}

fn logistic() -> tercet::Result<()> {
    println!("3. Logistic regression by gradient descent, on raw columns");
    for (task, table) in
        [("wine cultivar", shared::wine()), ("handwritten digit", shared::digits())]
    {
        let (test, train) = table.split(4);
        let fit = LogisticRegression::new().fit(&train.x, &train.labels)?;
        let accuracy = 100.0 * metrics::accuracy(&test.labels, fit.predict(&test.x)?)?;
        let (classes, steps) = (fit.classes().len(), fit.report().iterations);
        println!("  {task:<18} {classes} classes, held-out accuracy {accuracy:.1}%, {steps} steps");
    }
    Ok(())
}

fn pca() -> tercet::Result<()> {
    println!("4. PCA: the variance of 64-pixel digits that a few axes explain");
    let fit = Pca::new(30).fit(&shared::digits().x)?;
    for k in [2, 10, 30] {
        let share: f64 = fit.explained_variance_ratio().iter().take(k).sum();
        println!("  {k:>2} axes {:.1}%", 100.0 * share);
    }
    Ok(())
}

fn word2vec() -> tercet::Result<()> {
    println!("5. word2vec: the nearest words, learned from WordNet's definitions");
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/wordnet_definitions.txt.gz");
    let corpus = Corpus::from_file(path)?;
    let fit = Word2Vec::new(100).skip_gram().fit(&corpus)?;
    for word in ["king", "france", "violin", "oak", "red"] {
        let nearest = fit.vectors().most_similar(word, 6)?;
        let nearest: Vec<&str> = nearest.iter().map(|(word, _)| *word).collect();
        println!("  {word:<7} {}", nearest.join(", "));
    }
    Ok(())
}
