//! The least and greatest value of each column.

use super::{Block, Matrix, Pass, RowWeights};
use crate::error::Result;

impl Matrix<'_> {
    /// Among the rows that have weight. Those of sparse input are taken to include zero.
    pub(crate) fn ranges(&self, weights: RowWeights) -> Result<Vec<[f64; 2]>> {
        let (weights, width) = (weights.values, self.columns());
        let none = if self.is_sparse() { [0.0; 2] } else { [f64::INFINITY, f64::NEG_INFINITY] };
        let widen = |[low, high]: &mut [f64; 2], [below, above]: [f64; 2]| {
            (*low, *high) = (
                if below < *low { below } else { *low },
                if above > *high { above } else { *high },
            );
        };
        let visit = |(finite, ranges): &mut (bool, Vec<[f64; 2]>), block: &Block| {
            let first = block.range().start;
            block.for_each_entry(|i, j, value| {
                *finite &= value.is_finite();
                if weights.is_none_or(|weights| weights[first + i] > 0.0) {
                    widen(&mut ranges[j], [value; 2]);
                }
            })
        };
        let merge = |all: &mut (bool, Vec<[f64; 2]>), other: (bool, Vec<[f64; 2]>)| {
            all.0 &= other.0;
            all.1.iter_mut().zip(other.1).for_each(|(range, other)| widen(range, other));
        };
        let (finite, ranges) = Pass::new(self, 1).state_length(2 * width).fold(
            || (true, vec![none; width]),
            visit,
            merge,
        );
        if !finite {
            self.check_finite()?;
        }
        Ok(ranges)
    }
}
