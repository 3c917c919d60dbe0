//! The MLE overfits a few rows. A Gaussian prior shrinks the coefficients, a Laplace prior zeroes
//! some, and more rows make either prior matter less.

mod shared;

use tercet::ndarray::Axis;
use tercet::prelude::*;

fn main() -> tercet::Result<()> {
    let mut wine = shared::wine();
    let alcohol = wine.x.column(0).to_owned();
    // One prior for all coefficients makes sense when their columns share a scale.
    wine.x /= &wine.x.std_axis(Axis(0), 0.0);
    wine.x.column_mut(0).assign(&alcohol);

    for step in [12, 2] {
        let (mut train, mut test) = wine.split(step);
        let (y, test_y) = (train.take_first_column(), test.take_first_column());
        // We believe that a coefficient is about ±0.15, and the noise about ±0.5.
        let fits = [
            Mle::new().fit(&train.x, &y)?,
            GaussianMap::new(0.15, 0.5).fit(&train.x, &y)?,
            LaplaceMap::new(0.1, 0.5).fit(&train.x, &y)?,
        ];

        let title = format!("Alcohol from {} wines", y.len());
        println!("{title:<24}{:>10}{:>10}{:>10}", "MLE", "L2", "L1");
        let print_row = |name: &str, values: [f64; 3]| {
            let cells = values.map(|v| if v == 0.0 { "0".into() } else { format!("{v:.3}") });
            println!("  {name:<22}{:>10}{:>10}{:>10}", cells[0], cells[1], cells[2]);
        };
        for (j, name) in train.names.iter().enumerate() {
            print_row(name, fits.each_ref().map(|fit| fit.coefficients()[j]));
        }
        print_row("TRAINING ERROR", fits.each_ref().map(|fit| fit.noise_variance().sqrt()));
        let mut errors = [0.0; 3];
        for (error, fit) in errors.iter_mut().zip(&fits) {
            *error = metrics::mean_squared_error(&test_y, fit.predict(&test.x)?)?.sqrt();
        }
        print_row("HELD-OUT ERROR", errors);
        println!();
    }
    Ok(())
}
