//! Means and variances in one pass, right under any offset.
//!
//! Σx² − n·mean² loses every digit when the mean dwarfs the spread. Sums are therefore taken
//! around an origin near the mean, guessed from a few rows, and the pass is repeated in the rare
//! case that the guess was poor.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::block::Entries;
use super::{Block, Matrix, Pass};
use crate::error::{Error, Result};
use crate::kernel;

/// Below this a variance may have lost digits to underflow.
const SMALLEST_VARIANCE: f64 = 1e-280;

/// Sample weights and their sum.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowWeights<'a> {
    /// `None` if every row has weight 1.
    pub values: Option<&'a [f64]>,
    pub total: f64,
}

impl<'a> RowWeights<'a> {
    pub fn of(values: &'a [f64]) -> Self {
        Self { values: Some(values), total: kernel::sum(values) }
    }

    /// Lifts each row's `curvatures` to a trace of its share, so that a column that only flat rows
    /// use does not look constant.
    pub fn keep_a_trace(&self, curvatures: &mut [f64]) {
        let width = self.values.map_or(1, |values| curvatures.len() / values.len());
        let trace = (1e-12 * kernel::sum(curvatures)).max(1e-100);
        match self.values {
            None => curvatures.iter_mut().for_each(|c| *c = c.max(trace / self.total)),
            Some(_) => (0..curvatures.len())
                .for_each(|at| curvatures[at] = curvatures[at].max(trace * self.share(at / width))),
        }
    }

    /// The row's share of the total.
    #[inline]
    pub fn share(&self, row: usize) -> f64 {
        self.values.map_or(1.0, |values| values[row]) * self.total.recip()
    }

    pub fn shares(&self, rows: Range<usize>, shares: &mut Vec<f64>) {
        let unit = self.total.recip();
        shares.clear();
        match self.values {
            Some(values) => shares.extend(values[rows].iter().map(|weight| weight * unit)),
            None => shares.resize(rows.len(), unit),
        }
    }

    /// The roots of the shares, by which to scale rows so that their products are weighted means.
    pub fn scales(&self, rows: Range<usize>, scales: &mut Vec<f64>) {
        if self.values.is_some() {
            self.shares(rows, scales);
            scales.iter_mut().for_each(|share| *share = share.sqrt());
        } else {
            scales.resize(rows.len(), self.total.recip().sqrt());
        }
    }

    /// Up to `count` evenly spread rows that have weight.
    fn spread(&self, rows: usize, count: usize) -> Vec<usize> {
        let stretches = (0..count).map(|i| i * rows / count..(i + 1) * rows / count);
        let first_counted = |mut rows: Range<usize>| rows.find(|&row| self.share(row) > 0.0);
        stretches.filter_map(first_counted).collect()
    }
}

/// The mean of each column of `rows` rows, exact if its values are all equal; without weights, zero.
pub(super) fn weighted_means(values: &[f64], rows: usize, weights: Option<RowWeights>) -> Vec<f64> {
    let width = values.len() / rows;
    let Some(weights) = weights else { return vec![0.0; width] };
    let mean = |c: usize| {
        let first = values[weights.spread(rows, 1)[0] * width + c];
        let term =
            |i: usize| weights.values.map_or(1.0, |each| each[i]) * (values[i * width + c] - first);
        // Separate sums hide the latency of each addition.
        let mut sums = [0.0; 4];
        for i in (0..rows - rows % 4).step_by(4) {
            sums = [0, 1, 2, 3].map(|n| sums[n] + term(i + n));
        }
        first
            + (kernel::sum(&sums) + (rows - rows % 4..rows).map(term).sum::<f64>()) / weights.total
    };
    (0..width).map(mean).collect()
}

pub(super) fn check_target_variance(variance: f64) -> Result<()> {
    if variance.is_finite() {
        return Ok(());
    }
    Err(Error::Overflow { quantity: "the variance of y" })
}

/// A point from which rows are measured, so that a large offset costs no digits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<f64>", into = "Vec<f64>")]
pub struct Origin {
    values: Vec<f64>,
    shifted_columns: Vec<usize>,
}

impl Origin {
    /// Columns this near zero cost an iterative solver a few digits at most, so it leaves them
    /// unshifted and saves a copy of each block.
    pub(crate) const ITERATIVE_REACH: f64 = 32.0;

    /// The mean in columns where it is over `reach` standard deviations from zero, and zero in
    /// the others; `None` if that is zero everywhere, which lets blocks be read in place.
    ///
    /// From a reach of 1, a shifted column is mostly non-zero, so sparse rows stay sparse.
    pub(crate) fn of_far_columns(means: &[f64], variances: &[f64], reach: f64) -> Option<Self> {
        let far = |&j: &usize| means[j].abs() > reach * variances[j].sqrt();
        let shifted_columns: Vec<usize> = (0..means.len()).filter(far).collect();
        let mut values = vec![0.0; means.len()];
        shifted_columns.iter().for_each(|&j| values[j] = means[j]);
        (!shifted_columns.is_empty()).then_some(Self { values, shifted_columns })
    }

    /// The same, judged from a few rows. A constant column becomes exactly zero.
    pub(crate) fn guess(x: &Matrix, weights: RowWeights, reach: f64) -> Option<Self> {
        let rows = weights.spread(x.rows(), 32);
        let pass = Pass::new(x, 1).select(Some(&rows[..1]));
        let first = pass.sum(x.columns(), |block, row| row.copy_from_slice(&block.to_dense()));
        let first = Self::of_far_columns(&first, &vec![0.0; first.len()], 0.0);
        let equal = RowWeights { values: None, total: rows.len() as f64 };
        let pass = Pass::new(x, 1).select(Some(&rows));
        Moments::measure(pass, x.columns(), equal, first, true).origin_within(reach)
    }

    pub(crate) fn values(&self) -> &[f64] {
        &self.values
    }

    /// The origin of some of the columns.
    pub(crate) fn select(&self, columns: &[usize]) -> Self {
        Vec::from_iter(columns.iter().map(|&j| self.values[j])).into()
    }

    pub(super) fn shifted_columns(&self) -> &[usize] {
        &self.shifted_columns
    }

    /// Whether a loaded origin suits rows of this many `columns`.
    pub(crate) fn fits(origin: Option<&Self>, columns: usize) -> bool {
        origin.is_none_or(|origin| origin.values.len() == columns)
    }

    /// The origin's entry in column `j`.
    pub(crate) fn at(origin: Option<&Self>, j: usize) -> f64 {
        origin.map_or(0.0, |origin| origin.values[j])
    }
}

impl From<Vec<f64>> for Origin {
    fn from(values: Vec<f64>) -> Self {
        Self { shifted_columns: (0..values.len()).filter(|&j| values[j] != 0.0).collect(), values }
    }
}

impl From<Origin> for Vec<f64> {
    fn from(origin: Origin) -> Self {
        origin.values
    }
}

/// Each column's weighted mean and variance. Uncentred, they are zero and the mean square.
#[derive(Clone, Debug)]
pub(crate) struct Moments {
    pub origin: Option<Origin>,
    /// The means, measured from the origin.
    pub offsets: Vec<f64>,
    pub variances: Vec<f64>,
}

impl Moments {
    pub fn of(x: &Matrix, weights: RowWeights, center: bool) -> Result<Self> {
        const REACH: f64 = Origin::ITERATIVE_REACH;
        let measure = |origin| Self::measure(Pass::new(x, 1), x.columns(), weights, origin, center);
        let guess = center.then(|| Origin::guess(x, weights, REACH)).flatten();
        let mut moments = measure(guess);
        if moments.has_poor_origin(REACH) {
            moments = measure(moments.origin_within(REACH));
        }
        moments.check(x, weights)?;
        Ok(moments)
    }

    pub fn means(&self) -> Vec<f64> {
        self.means_from(None)
    }

    /// The means as measured from another origin.
    pub fn means_from(&self, other: Option<&Origin>) -> Vec<f64> {
        let mean =
            |(j, offset)| (Origin::at(self.origin.as_ref(), j) - Origin::at(other, j)) + offset;
        self.offsets.iter().enumerate().map(mean).collect()
    }

    fn measure(
        pass: Pass,
        columns: usize,
        weights: RowWeights,
        origin: Option<Origin>,
        center: bool,
    ) -> Self {
        let mut offsets = Self::powers(pass.from(origin.as_ref()), columns, weights);
        let squares = offsets.split_off(columns);
        Self::from_sums(origin, offsets, squares, center)
    }

    /// The mean of each column measured from `origin`, and then that of its square.
    pub fn around(x: &Matrix, origin: Option<&Origin>, weights: RowWeights) -> Vec<f64> {
        Self::powers(Pass::new(x, 1).from(origin), x.columns(), weights)
    }

    fn powers(pass: Pass, columns: usize, weights: RowWeights) -> Vec<f64> {
        let add = |block: &Block, both: &mut [f64]| {
            let (sums, squares) = both.split_at_mut(columns);
            let mut shares = Vec::new();
            weights.shares(block.range(), &mut shares);
            match block.entries {
                Entries::Dense(rows) => kernel::add_moments(rows, &shares, sums, squares),
                Entries::Sparse(_) => block.for_each_entry(|i, j, x| {
                    sums[j] += shares[i] * x;
                    squares[j] += shares[i] * x * x;
                }),
            }
        };
        pass.sum(2 * columns, add)
    }

    /// From the mean and the mean square of each column, both taken around `origin`.
    pub fn from_sums(
        origin: Option<Origin>,
        mut offsets: Vec<f64>,
        mut variances: Vec<f64>,
        center: bool,
    ) -> Self {
        if !center {
            offsets.fill(0.0);
        }
        for (variance, offset) in variances.iter_mut().zip(&offsets) {
            *variance -= offset * offset;
            if *variance < 0.0 {
                *variance = 0.0;
            }
        }
        Self { origin, offsets, variances }
    }

    /// Whether the origin is much further from some mean than `reach` standard deviations.
    pub(super) fn has_poor_origin(&self, reach: f64) -> bool {
        let limit = 4.0 * reach.max(2.0);
        let mut columns = self.offsets.iter().zip(&self.variances);
        columns.any(|(offset, variance)| offset.abs() > limit * variance.sqrt())
    }

    /// The mean in columns where it is over `reach` standard deviations from zero.
    pub fn origin_within(&self, reach: f64) -> Option<Origin> {
        Origin::of_far_columns(&self.means(), &self.variances, reach)
    }

    /// The root mean square of the error that each centred column may hold: the rounding of its
    /// stored values, which grows with their offset, and that of a factorisation.
    pub fn noise(&self, x: &Matrix) -> Vec<f64> {
        let noise = |(j, (mean, variance)): (usize, (&f64, &f64))| {
            let own = 2.0 * x.epsilon() * mean.hypot(variance.sqrt());
            x.noise.map_or(own, |noise| noise[j]) + 1e-13 * variance.sqrt()
        };
        self.means().iter().zip(&self.variances).enumerate().map(noise).collect()
    }

    /// Explains variances that are not finite, or that are zero only through underflow.
    pub(super) fn check(&self, x: &Matrix, weights: RowWeights) -> Result<()> {
        let representable = |variance: &f64| *variance < SMALLEST_VARIANCE.recip();
        if let Some(column) = self.variances.iter().position(|v| !representable(v)) {
            x.check_finite()?;
            return Err(Error::ColumnScale { column });
        }
        if self.variances.iter().all(|&v| v >= SMALLEST_VARIANCE) {
            return Ok(());
        }
        let vanishing = |row: usize, j: usize, value: f64| {
            let distance = (value - Origin::at(self.origin.as_ref(), j)).abs();
            self.variances[j] < SMALLEST_VARIANCE
                && distance > 0.0
                && distance * distance < 1e20 * SMALLEST_VARIANCE
                && weights.share(row) > 0.0
        };
        let visit = |found: &mut Option<usize>, block: &Block| {
            let first = block.range.start;
            block.for_each_entry(|i, j, value| {
                if vanishing(first + i, j, value) {
                    found.get_or_insert(j);
                }
            })
        };
        match Pass::new(x, 1).fold(|| None, visit, |found, other| *found = found.or(other)) {
            Some(column) => Err(Error::ColumnScale { column }),
            None => Ok(()),
        }
    }
}
