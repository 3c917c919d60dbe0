//! The least and greatest value of each column.

use super::{Block, Matrix, Pass, RowWeights};
use crate::error::Result;
use crate::kernel;

impl Matrix<'_> {
    /// Among the rows that have weight. Those of sparse input are taken to include zero.
    pub(crate) fn ranges(&self, weights: RowWeights) -> Result<Vec<[f64; 2]>> {
        let (weights, width) = (weights.values, self.columns());
        let none = if self.is_sparse() { 0.0 } else { f64::INFINITY };
        let visit = |(finite, lows, highs): &mut (bool, Vec<f64>, Vec<f64>), block: &Block| {
            *finite &= kernel::all_finite(block.stored());
            if weights.is_none() && !block.is_sparse() {
                return kernel::widen(block.stored(), lows, highs);
            }
            let first = block.range().start;
            block.for_each_entry(|i, j, x| {
                if weights.is_none_or(|weights| weights[first + i] > 0.0) {
                    (lows[j], highs[j]) = (lows[j].min(x), highs[j].max(x));
                }
            });
        };
        let merge = |all: &mut (bool, Vec<f64>, Vec<f64>), other: (bool, Vec<f64>, Vec<f64>)| {
            all.0 &= other.0;
            kernel::combine(&other.1, &mut all.1, |x, low| *low = low.min(x));
            kernel::combine(&other.2, &mut all.2, |x, high| *high = high.max(x));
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
