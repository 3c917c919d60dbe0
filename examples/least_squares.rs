//! Predicts a wine's alcohol from its other measurements, and shows what a redundant column does.

mod shared;

use tercet::ndarray::{Axis, concatenate, s};
use tercet::prelude::*;

fn main() -> tercet::Result<()> {
    let (mut test, mut train) = shared::wine().split(4);
    let (test_y, train_y) = (test.take_first_column(), train.take_first_column());

    let fit = LinearRegression::new().fit(&train.x, &train_y)?;
    println!("Alcohol (% by volume) of {} wines", train_y.len());
    for (name, coefficient) in train.names.iter().zip(fit.coefficients()) {
        println!("  {name:<22}{coefficient:>9.4}");
    }
    println!("  {:<22}{:>9.4}", "intercept", fit.intercept());
    let error = metrics::mean_squared_error(&test_y, fit.predict(&test.x)?)?.sqrt();
    let spread = test_y.std(0.0);
    println!("Held-out error: {error:.2}, against a standard deviation of {spread:.2}");
    println!("Route: {:?}, rank {:?}", fit.report().stop, fit.rank());

    // Many solutions now fit equally well. The shortest splits the weight evenly.
    let doubled = concatenate![Axis(1), train.x, train.x.slice(s![.., ..1])];
    let fit = LinearRegression::new().fit(&doubled, &train_y)?;
    let (first, copy) = (fit.coefficients()[0], fit.coefficients()[train.x.ncols()]);
    println!("\nWith {} given twice: {first:.4} and {copy:.4}", train.names[0]);
    println!("Route: {:?}, rank {:?}", fit.report().stop, fit.rank());
    Ok(())
}
