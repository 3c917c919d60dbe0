//! The centred Gram matrix, in one pass.

use ndarray::Array2;

use super::block::Entries;
use super::moments::{check_target_variance, weighted_mean};
use super::{Block, Matrix, Moments, Origin, Pass, RowWeights};
use crate::error::Result;
use crate::kernel::{Gram, GramRows};

/// Weighted means of the products of centred columns, and of a target if there is one.
///
/// Least squares, ridge, the lasso and PCA all follow from this summary.
#[derive(Clone, Debug)]
pub(crate) struct Covariance {
    pub moments: Moments,
    /// Symmetric, both triangles filled.
    pub xx: Array2<f64>,
    pub xy: Vec<f64>,
    pub yy: f64,
    pub y_mean: f64,
}

/// Which rows to summarise, and how.
#[derive(Clone, Copy)]
struct Rows<'a> {
    x: &'a Matrix<'a>,
    selection: Option<&'a [usize]>,
    y: Option<&'a [f64]>,
    y_origin: f64,
    weights: RowWeights<'a>,
    center: bool,
}

impl Covariance {
    /// Without `center`, the products are taken around zero.
    pub fn of(x: &Matrix, y: Option<&[f64]>, weights: RowWeights, center: bool) -> Result<Self> {
        // Dense rows are repacked anyway, so shifting every column is free.
        let reach = if x.is_sparse() { 2.0 } else { 0.0 };
        let rows = Rows {
            x,
            selection: None,
            y,
            y_origin: y.filter(|_| center).map_or(0.0, |y| weighted_mean(y, weights)),
            weights,
            center,
        };
        let mut covariance =
            rows.summarise(center.then(|| Origin::guess(x, weights, reach)).flatten());
        if covariance.moments.has_poor_origin(reach) {
            covariance = rows.summarise(covariance.moments.origin_within(reach));
        }
        covariance.moments.check(x, weights)?;
        check_target_variance(covariance.yy)?;
        Ok(covariance)
    }

    /// The same for some rows of a matrix whose `moments` are known, with a weight per chosen row.
    pub fn of_sample(
        x: &Matrix,
        moments: &Moments,
        (selection, weights): (&[usize], RowWeights),
        center: bool,
    ) -> Self {
        let rows = Rows { x, selection: Some(selection), y: None, y_origin: 0.0, weights, center };
        rows.summarise(moments.origin.clone())
    }
}

impl Rows<'_> {
    /// Sums the outer products of the rows [x − origin, y − y_origin, 1]. The last column gives
    /// the means, which then correct the rest.
    fn summarise(&self, origin: Option<Origin>) -> Covariance {
        let p = self.x.columns();
        let pass = Pass::new(self.x, 1).select(self.selection);
        let lower = match self.x.is_sparse() {
            true => self.sparse_sums(pass.from(origin.as_ref())),
            false => self.dense_sums(pass, origin.as_ref()),
        };
        let row = |i: usize| &lower[i * (p + 2)..][..=i];
        let squares = (0..p).map(|j| row(j)[j]).collect();
        let moments = Moments::from_sums(origin, row(p + 1)[..p].to_vec(), squares, self.center);
        let y_offset = if self.center { row(p + 1)[p] } else { 0.0 };

        let offsets = &moments.offsets;
        let mut xx = Array2::zeros((p, p));
        for i in 0..p {
            for (j, sum) in row(i)[..i].iter().enumerate() {
                let product = sum - offsets[i] * offsets[j];
                (xx[[i, j]], xx[[j, i]]) = (product, product);
            }
            xx[[i, i]] = moments.variances[i];
        }
        Covariance {
            xx,
            xy: (0..p).map(|j| row(p)[j] - offsets[j] * y_offset).collect(),
            yy: row(p)[p] - y_offset * y_offset,
            y_mean: self.y_origin + y_offset,
            moments,
        }
    }

    fn shifted_target(&self, row: usize) -> f64 {
        self.y.map_or(0.0, |y| y[row] - self.y_origin)
    }

    fn dense_sums(&self, pass: Pass, origin: Option<&Origin>) -> Vec<f64> {
        let p = self.x.columns();
        let origin = origin.map_or_else(|| vec![0.0; p], |origin| origin.values().to_vec());
        let add = |(gram, extra, scales): &mut (Gram, Vec<f64>, Vec<f64>), block: &Block| {
            extra.clear();
            extra.extend(block.range().map(|row| self.shifted_target(row)));
            self.weights.scales(block.range(), scales);
            let rows = GramRows { values: &block.to_dense(), origin: &origin, extra, scales };
            gram.add(&rows, block.upcoming);
        };
        let pass = pass.block_rows(Gram::BLOCK_ROWS);
        let (gram, ..) = pass.work_per_entry(1 + p / 20).state_length(p * p).fold(
            || (Gram::new(p), Vec::new(), Vec::new()),
            add,
            |(gram, ..), (other, ..)| gram.merge(&other),
        );
        gram.lower_triangle()
    }

    fn sparse_sums(&self, pass: Pass) -> Vec<f64> {
        let p = self.x.columns();
        let width = p + 2;
        let add = |block: &Block, lower: &mut [f64]| {
            let Entries::Sparse(rows) = block.entries else {
                unreachable!("a sparse matrix has sparse blocks")
            };
            for (i, row) in block.range().enumerate() {
                let (columns, values) = rows.row(i);
                let (share, y) = (self.weights.share(row), self.shifted_target(row));
                let mut add_multiple = |j: usize, factor: f64, entries: usize| {
                    let sums = &mut lower[j * width..][..width];
                    for (&other, x) in columns[..entries].iter().zip(values) {
                        sums[other] += factor * x;
                    }
                };
                for (n, (&j, x)) in columns.iter().zip(values).enumerate() {
                    add_multiple(j, share * x, n + 1);
                }
                add_multiple(p, share * y, columns.len());
                add_multiple(p + 1, share, columns.len());
                lower[p * width + p] += share * y * y;
                lower[(p + 1) * width + p] += share * y;
            }
        };
        let per_row = self.x.entries() / self.x.rows();
        pass.work_per_entry(2 + per_row / 2).sum(width * width, add)
    }
}
