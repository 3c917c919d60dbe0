//! A few rows of a matrix: the only place where dense and sparse input differ to a model.

use std::borrow::Cow;
use std::ops::Range;

use crate::kernel::{self, Float, SparseRows, Twofold, Upcoming};

/// Consecutive rows of a matrix, few enough to stay in cache.
#[derive(Clone, Debug)]
pub struct Block<'a, F = f64> {
    pub(super) range: Range<usize>,
    pub(super) columns: usize,
    pub(super) entries: Entries<'a, F>,
    pub(super) upcoming: Upcoming<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Entries<'a, F> {
    Dense(&'a [F]),
    Sparse(SparseRows<'a, F>),
}

impl<F: Float> Block<'_, F> {
    /// Which rows of the matrix these are.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.range.len()
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// `out += block · weights`, for row-major `weights` of `columns × k` and `out` of `rows × k`.
    ///
    /// # Panics
    /// If the lengths do not fit those shapes.
    pub fn add_product(&self, weights: &[F], out: &mut [F]) {
        self.check_shapes(weights.len(), out.len());
        match self.entries {
            Entries::Dense(x) => {
                kernel::add_product_fetching(x, self.columns, weights, out, self.upcoming)
            }
            Entries::Sparse(x) => x.add_product(weights, out),
        }
    }

    /// `out += blockᵀ · slopes`, for row-major `slopes` of `rows × k` and `out` of `columns × k`.
    ///
    /// # Panics
    /// If the lengths do not fit those shapes.
    pub fn add_transposed_product(&self, slopes: &[F], out: &mut [F]) {
        self.check_shapes(out.len(), slopes.len());
        match self.entries {
            Entries::Dense(x) => {
                kernel::add_transposed_product_fetching(x, self.columns, slopes, out, self.upcoming)
            }
            Entries::Sparse(x) => x.add_transposed_product(slopes, out),
        }
    }

    /// Every value, row after row, with a sparse block's zeros filled in.
    pub fn to_dense(&self) -> Cow<'_, [F]> {
        if let Entries::Dense(values) = self.entries {
            return values.into();
        }
        let mut values = vec![F::zero(); self.rows() * self.columns];
        self.for_each_entry(|i, j, x| values[i * self.columns + j] = x);
        values.into()
    }

    /// Calls `visit` with the row (within the block), the column and the value of each stored entry.
    pub(crate) fn for_each_entry(&self, mut visit: impl FnMut(usize, usize, F)) {
        for i in 0..self.rows() {
            match self.entries {
                Entries::Dense(values) => {
                    let row = &values[i * self.columns..][..self.columns];
                    row.iter().enumerate().for_each(|(j, &x)| visit(i, j, x));
                }
                Entries::Sparse(rows) => {
                    let (columns, values) = rows.row(i);
                    columns.iter().zip(values).for_each(|(&j, &x)| visit(i, j, x));
                }
            }
        }
    }

    /// The columns and values of row `i`, if the block is sparse.
    pub(crate) fn sparse_row(&self, i: usize) -> Option<(&[usize], &[F])> {
        match self.entries {
            Entries::Dense(_) => None,
            Entries::Sparse(rows) => Some(rows.row(i)),
        }
    }

    /// The column of each entry in these `rows`, or nothing if the block is dense.
    pub(crate) fn sparse_columns(&self, rows: Range<usize>) -> &[usize] {
        match self.entries {
            Entries::Dense(_) => &[],
            Entries::Sparse(all) => &all.columns[all.starts[rows.start]..all.starts[rows.end]],
        }
    }

    /// The stored values, row after row.
    pub(crate) fn stored(&self) -> &[F] {
        match self.entries {
            Entries::Dense(values) => values,
            Entries::Sparse(rows) => &rows.values[rows.starts[0]..rows.starts[self.rows()]],
        }
    }

    /// Shows `work` a block with other `values` in the places of the [`stored`](Self::stored) ones.
    pub(crate) fn with_values<G>(&self, values: &[G], work: impl FnOnce(&Block<G>)) {
        let starts;
        let entries = match self.entries {
            Entries::Dense(_) => Entries::Dense(values),
            Entries::Sparse(rows) => {
                starts = Vec::from_iter(rows.starts.iter().map(|start| start - rows.starts[0]));
                Entries::Sparse(SparseRows {
                    starts: &starts,
                    columns: &rows.columns[rows.starts[0]..],
                    values,
                })
            }
        };
        work(&Block {
            range: self.range(),
            columns: self.columns,
            entries,
            upcoming: Upcoming::default(),
        });
    }

    pub(crate) fn is_sparse(&self) -> bool {
        matches!(self.entries, Entries::Sparse(_))
    }

    fn check_shapes(&self, by_column: usize, by_row: usize) {
        let k = by_row / self.rows();
        assert_eq!((by_column, by_row), (self.columns * k, self.rows() * k));
    }
}

impl Block<'_> {
    /// [`kernel::add_exact_gradient`] for row `i` of the block.
    pub(crate) fn add_exact_gradient(
        &self,
        i: usize,
        line: (&[f64], Twofold),
        weight: f64,
        sums: &mut [Twofold],
    ) -> Twofold {
        match self.entries {
            Entries::Dense(values) => {
                let row = values[i * self.columns..][..self.columns].iter().copied();
                kernel::add_exact_gradient(row.enumerate(), line, weight, sums)
            }
            Entries::Sparse(rows) => {
                let (columns, values) = rows.row(i);
                let row = columns.iter().copied().zip(values.iter().copied());
                kernel::add_exact_gradient(row, line, weight, sums)
            }
        }
    }
}
