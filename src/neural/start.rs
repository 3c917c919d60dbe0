//! The first weights of a network, and the scale on which each moves.
//!
//! Weights are drawn so that every unit's sum has about the same variance, whatever its depth and
//! the units of the columns (He and others, 2015; LeCun and others, 1998).

use std::sync::OnceLock;

use super::layers::{Activation, Layer, Layers};
use crate::error::{Result, require, require_count};
use crate::kernel;
use crate::matrix::{Block, Matrix, Moments, Pass, RowWeights, tall};

const MOST_WEIGHTS: usize = 1 << 30;

/// What the last layer's scores should look like.
pub enum Outputs {
    Given {
        /// The best constant for each score.
        centers: Vec<f64>,
        /// How far they stray from those, and how sharply the loss bends along each.
        deviation: f64,
        curvature: f64,
    },
    /// The rows themselves, through a mirrored decoder.
    Inputs,
}

pub(super) fn layers(
    (widths, activation, seed): (&[usize], Activation, u64),
    (x, weights): (&Matrix, RowWeights),
    outputs: Outputs,
) -> Result<Layers> {
    widths.iter().try_for_each(|&width| require_count("a layer's width", width))?;
    let moments = Moments::of(x, weights, true)?;
    let origin = moments.origin_within(if x.is_sparse() { 1.0 } else { 0.0 });
    let means = moments.means_from(origin.as_ref());
    let squares = Vec::from_iter(
        means.iter().zip(&moments.variances).map(|(mean, variance)| mean * mean + variance),
    );
    let sizes = typical_sizes(Pass::new(x, 1).from(origin.as_ref()), weights, &squares);

    let mut hidden = Vec::from_iter(widths.iter().map(|&width| (width, activation)));
    let (centers, deviation, curvature) = match outputs {
        Outputs::Given { centers, deviation, curvature } => (centers, deviation, curvature),
        Outputs::Inputs => {
            require_count("the number of layers", widths.len())?;
            hidden[widths.len() - 1].1 = Activation::Linear;
            hidden.extend(widths.iter().rev().skip(1).map(|&width| (width, activation)));
            (means, (kernel::sum(&moments.variances) / x.columns() as f64).sqrt(), 1.0)
        }
    };
    hidden.push((centers.len(), Activation::Linear));
    let mut inputs = x.columns();
    let shapes = Vec::from_iter(hidden.into_iter().map(|(outputs, activation)| Layer {
        inputs: std::mem::replace(&mut inputs, outputs),
        outputs,
        activation,
    }));
    let count = shapes.iter().map(|layer| layer.inputs as f64 * layer.outputs as f64).sum();
    require(count <= MOST_WEIGHTS as f64, "the number of weights", count, "at most 2³⁰")?;

    // Moving every score by its deviation costs this much loss, twice over.
    let (deviation, curvature) =
        (if deviation > 0.0 { deviation } else { 1.0 }, curvature.max(1e-100));
    let stake = curvature * deviation * deviation * centers.len() as f64;
    let (mut values, mut curvatures, mut random) =
        (Vec::new(), Vec::new(), tall::random_directions(1, seed));
    let (mut biases, mut bias_curvatures) = (Vec::new(), Vec::new());
    for (at, layer) in shapes.iter().enumerate() {
        let is_last = at + 1 == shapes.len();
        let (fan_in, sizes) = match at {
            0 => (
                squares
                    .iter()
                    .zip(&sizes)
                    .map(|(square, size)| square / (size * size))
                    .sum::<f64>()
                    .max(1.0),
                sizes.clone(),
            ),
            _ => (layer.inputs as f64, vec![1.0; layer.inputs]),
        };
        let gain = if layer.activation == Activation::Relu { 2_f64.sqrt() } else { 1.0 };
        let reach = if is_last { deviation } else { 1.0 } / fan_in.sqrt();
        // The scores start near their best constants, and with no hidden layer exactly there.
        let boldness = if !is_last {
            gain
        } else if at == 0 {
            0.0
        } else {
            0.3
        };
        for (j, size) in sizes.into_iter().enumerate() {
            // Nothing can be learned of a constant column, so nothing is assumed of it.
            let boldness = if at == 0 && squares[j] == 0.0 { 0.0 } else { boldness };
            values.extend((0..layer.outputs).map(|_| boldness * reach / size * random()));
            curvatures.extend(std::iter::repeat_n(stake * (size / reach).powi(2), layer.outputs));
        }
        match is_last {
            true => biases.extend(&centers),
            // Kinks that all lay at the mean would start out alike.
            false => biases.extend((0..layer.outputs).map(|_| gain * reach * random() * 0.5)),
        }
        bias_curvatures.extend(std::iter::repeat_n(stake / (reach * reach), layer.outputs));
    }
    let largest_center = centers.iter().fold(0.0, |most: f64, center| most.max(center.abs()));
    let fits_single = sizes.iter().chain([&deviation]).all(|size| (1e-7..1e9).contains(size))
        && largest_center < 1e3 * deviation;
    values.extend(biases);
    curvatures.extend(bias_curvatures);
    Ok(Layers {
        shapes,
        values,
        origin,
        fits_single,
        curvatures: curvatures.into(),
        single: OnceLock::new(),
    })
}

/// How large each column's values are when they are not zero: the standard deviation of a Gaussian
/// one, but not tiny for one that is rarely used, which would make those rows shout.
fn typical_sizes(pass: Pass, weights: RowWeights, squares: &[f64]) -> Vec<f64> {
    let add = |block: &Block, sums: &mut [f64]| {
        let (mut shares, sizes) =
            (Vec::new(), Vec::from_iter(block.stored().iter().map(|x| x.abs())));
        weights.shares(block.range(), &mut shares);
        block.with_values(&sizes, |sizes| sizes.add_transposed_product(&shares, sums));
    };
    let size = |(mean_size, square): (f64, &f64)| {
        if *square > 0.0 { 0.8 * square / mean_size } else { 1.0 }
    };
    pass.sum(squares.len(), add).into_iter().zip(squares).map(size).collect()
}
