//! Tells two irises apart, then reads handwritten digits. No column is scaled and nothing is tuned.

mod shared;

use tercet::ndarray::{array, s};
use tercet::prelude::*;

fn main() -> tercet::Result<()> {
    let iris = shared::iris();
    let (x, species) = (iris.x.slice(s![50.., ..]), iris.labels.slice(s![50..]));
    let fit = LogisticRegression::new().fit(x, species)?;
    println!("Log-odds of {} over {}, per cm", fit.classes()[1], fit.classes()[0]);
    for (name, coefficient) in iris.names.iter().zip(fit.coefficients()) {
        println!("  {name:<14}{coefficient:>7.3}");
    }
    let flower = array![[6.0, 2.8, 5.0, 1.7]];
    let chance = fit.predict_proba(&flower)?[[0, 1]];
    println!("P({}) of the flower {flower} is {chance:.2}", fit.classes()[1]);

    // A plane splits setosa from the others, so without a prior no best classifier exists.
    if let Err(error) = LogisticRegression::new().prior(Flat).fit(&iris.x, &iris.labels) {
        println!("\nAll three species, with no prior: {error}");
    }

    let (test, train) = shared::digits().split(4);
    println!("\nSoftmax on {} digits", train.labels.len());
    let fits = [
        ("default prior", LogisticRegression::new().fit(&train.x, &train.labels)?),
        ("L1(0.01)", LogisticRegression::new().prior(L1(0.01)).fit(&train.x, &train.labels)?),
    ];
    for (prior, fit) in fits {
        let accuracy = 100.0 * metrics::accuracy(&test.labels, fit.predict(&test.x)?)?;
        let used = fit.coefficients().iter().filter(|&&w| w != 0.0).count();
        let steps = fit.report().iterations;
        println!(
            "  {prior:<14}{accuracy:.1}% of held-out digits, {used} coefficients, {steps} steps"
        );
    }
    Ok(())
}
