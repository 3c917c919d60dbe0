//! Compresses handwritten digits from 64 numbers to a few, and draws what comes back.

mod shared;

use tercet::ndarray::{ArrayView1, s};
use tercet::prelude::*;

fn main() -> tercet::Result<()> {
    let digits = shared::digits().x;
    let three = digits.slice(s![3..4, ..]);
    let mut pictures = vec![("original".to_string(), three.row(0).to_owned())];
    for k in [2, 8, 32] {
        let fit = Pca::new(k).fit(&digits)?;
        let share = 100.0 * fit.explained_variance_ratio().sum();
        let restored = fit.inverse_transform(&fit.transform(three)?)?;
        pictures.push((format!("{k} axes: {share:.0}%"), restored.row(0).to_owned()));
    }

    println!("A digit rebuilt from its leading axes, and their share of all digits' variance\n");
    pictures.iter().for_each(|(title, _)| print!("{title:<20}"));
    for row in 0..8 {
        println!();
        for (_, pixels) in &pictures {
            print!("{:<20}", shade(pixels.slice(s![8 * row..8 * row + 8])));
        }
    }

    let svd = TruncatedSvd::new(4).fit(&digits)?;
    println!("\n\nLargest singular values, uncentred: {:.1}", svd.singular_values());
    Ok(())
}

/// Pixels from 0 to 16, each two characters wide.
fn shade(pixels: ArrayView1<f64>) -> String {
    let level = |pixel: &f64| (pixel / 4.0).round().clamp(0.0, 4.0) as usize;
    pixels.iter().map(|pixel| ["  ", "░░", "▒▒", "▓▓", "██"][level(pixel)]).collect()
}
