//! The least and greatest value of each column.

use super::{Block, Matrix, Pass, RowWeights};
use crate::error::Result;
use crate::kernel;

impl Matrix<'_> {
    /// Among the rows that have weight. Those of sparse input are taken to include zero.
    pub(crate) fn ranges(&self, weights: RowWeights) -> Result<Vec<[f64; 2]>> {
        let (weights, width) = (weights.values, self.columns());
        let none = if self.is_sparse() { 0.0 } else { f64::INFINITY };
        let lower = |x: f64, low: &mut f64| *low = if x < *low { x } else { *low };
        let raise = |x: f64, high: &mut f64| *high = if x > *high { x } else { *high };
        let visit = |(finite, lows, highs): &mut (bool, Vec<f64>, Vec<f64>), block: &Block| {
            *finite &= kernel::all_finite(block.stored());
            let counts =
                |&(_, row): &(usize, usize)| weights.is_none_or(|weights| weights[row] > 0.0);
            for (i, _) in block.range().enumerate().filter(counts) {
                if let Some((columns, values)) = block.sparse_row(i) {
                    for (&j, &x) in columns.iter().zip(values) {
                        lower(x, &mut lows[j]);
                        raise(x, &mut highs[j]);
                    }
                } else {
                    let row = &block.stored()[i * width..][..width];
                    kernel::combine(row, lows, lower);
                    kernel::combine(row, highs, raise);
                }
            }
        };
        let merge = |all: &mut (bool, Vec<f64>, Vec<f64>), other: (bool, Vec<f64>, Vec<f64>)| {
            all.0 &= other.0;
            kernel::combine(&other.1, &mut all.1, lower);
            kernel::combine(&other.2, &mut all.2, raise);
        };
        let start = || (true, vec![none; width], vec![0.0 - none; width]);
        let (finite, lows, highs) =
            Pass::new(self, 1).state_length(2 * width).fold(start, visit, merge);
        if !finite {
            self.check_finite()?;
        }
        Ok(lows.into_iter().zip(highs).map(<[f64; 2]>::from).collect())
    }
}
