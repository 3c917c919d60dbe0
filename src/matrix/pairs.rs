//! The squared distances among the rows of a matrix.

use std::ops::Range;

use ndarray::{Array2, aview1, s};

use super::{Block, Centered, Data, Matrix, Moments, Pass, Points};
use crate::error::Result;
use crate::kernel;

/// A copy of the rows, measured from among them and scaled to a total variance of 1.
pub(crate) enum Rows {
    Dense(Array2<f64>),
    /// Their products with each other.
    Gram(Array2<f64>),
    Sparse {
        rows: Matrix<'static>,
        columns: Matrix<'static>,
        squares: Vec<f64>,
    },
}

impl Rows {
    /// The copy, and the length that is 1 in it.
    pub fn of(data: &Data) -> Result<(Self, f64)> {
        let x = data.input();
        let moments = Moments::of(x, data.row_weights(), true)?;
        let unit =
            Some(kernel::sum(&moments.variances).sqrt()).filter(|unit| *unit > 0.0).unwrap_or(1.0);
        if x.is_sparse() {
            let rows = x.sparse_copy(moments.origin.as_ref(), |_| unit.recip());
            let squares =
                (0..x.rows()).map(|i| kernel::squared_length(rows.copied_row(i).1)).collect();
            return Ok((Self::Sparse { columns: rows.sparse_transpose(), rows, squares }, unit));
        }
        let centered = |block: &Block, out: &mut [f64]| {
            kernel::convert(&block.to_dense(), Some(&moments.offsets), out);
            out.iter_mut().for_each(|x| *x /= unit);
        };
        Ok((Self::Dense(x.map_blocks(moments.origin.as_ref(), x.columns(), centered)?), unit))
    }

    /// The same for a use that needs every pair. Of a few long rows, symmetry halves the work.
    pub fn for_all_pairs(data: &Data) -> Result<(Self, f64)> {
        let x = data.input();
        if x.is_sparse() || x.columns() < 256 || x.rows() > 4 * x.columns() {
            return Self::of(data);
        }
        let x = Centered::new(x, data.row_weights(), true)?;
        let variance =
            Some(kernel::sum(&x.moments.variances)).filter(|sum| *sum > 0.0).unwrap_or(1.0);
        Ok((Self::Gram(x.row_gram() * (data.total_weight() / variance)), variance.sqrt()))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Dense(rows) | Self::Gram(rows) => rows.nrows(),
            Self::Sparse { squares, .. } => squares.len(),
        }
    }

    /// The runs of dense rows, ready to be measured against.
    pub fn runs(&self, length: usize) -> Vec<Points> {
        match self {
            Self::Dense(rows) => {
                rows.axis_chunks_iter(ndarray::Axis(0), length).map(Points::new).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Shows `visit` each of the `queries` with its squared distances to some rows, and the first of
    /// those: to each of `runs` that start there if the rows are dense, and else to all at once.
    pub fn measure<'a>(
        &self,
        queries: Range<usize>,
        runs: impl Iterator<Item = (usize, &'a Points)>,
        mut visit: impl FnMut(usize, usize, &[f64]),
    ) {
        let mut out = Vec::new();
        match self {
            Self::Dense(rows) => {
                let own = rows.slice(s![queries.clone(), ..]);
                let squares = Vec::from_iter(own.rows().into_iter().map(|row| row.dot(&row)));
                for (first, run) in runs {
                    Pass::new(&Matrix::dense(own), run.len()).block_rows(32).for_each(|block| {
                        run.excesses(block, &mut out);
                        for (i, excesses) in block.range().zip(out.chunks_exact_mut(run.len())) {
                            excesses.iter_mut().for_each(|excess| *excess += squares[i]);
                            visit(queries.start + i, first, excesses);
                        }
                    });
                }
            }
            Self::Gram(products) => {
                let squares = products.diag().to_owned();
                for i in queries {
                    let own = &squares + squares[i] - &products.row(i) * 2.0;
                    visit(i, 0, own.as_slice().expect("a new array is contiguous"));
                }
            }
            Self::Sparse { rows, columns, squares } => {
                for i in queries {
                    out = (&aview1(squares) + squares[i]).into_raw_vec_and_offset().0;
                    let (own, values) = rows.copied_row(i);
                    for (&j, x) in own.iter().zip(values) {
                        let (others, values) = columns.copied_row(j);
                        others.iter().zip(values).for_each(|(&other, y)| out[other] -= 2.0 * x * y);
                    }
                    visit(i, 0, &out);
                }
            }
        }
    }
}
