//! Turns rows of any layout into a [`Block`], borrowing where it can and repacking where it must.

use std::ops::Range;

use ndarray::{ArrayView2, s};

use super::block::{Block, Entries};
use super::input::{Layout, with_layout};
use super::{Matrix, Origin};
use crate::kernel::{self, Float, SparseRows, Upcoming};

/// The rows of a matrix, or a selection of them, measured from an origin.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub x: &'a Matrix<'a>,
    pub origin: Option<&'a Origin>,
    pub selection: Option<&'a [usize]>,
}

impl Source<'_> {
    pub fn rows(&self) -> usize {
        self.selection.map_or(self.x.rows(), <[usize]>::len)
    }

    fn row_index(&self, position: usize) -> usize {
        self.selection.map_or(position, |rows| rows[position])
    }
}

/// One thread's buffers for reading a [`Source`].
#[derive(Default)]
pub(super) struct Reader<F> {
    starts: Vec<usize>,
    columns: Vec<usize>,
    values: Vec<F>,
}

impl<F: Float> Reader<F> {
    pub fn read<'a>(&'a mut self, source: Source<'a>, range: Range<usize>) -> Block<'a, F> {
        let rows = range.clone();
        let (entries, upcoming) = with_layout!(source.x, |layout| match layout {
            Layout::Dense(view) => self.dense(source, view.view(), rows),
            Layout::Sparse(csr) => (self.sparse(source, csr.rows(), rows), Upcoming::default()),
        });
        Block { range, columns: source.x.columns(), entries, upcoming }
    }

    fn dense<'a, A: Float>(
        &'a mut self,
        source: Source,
        view: ArrayView2<'a, A>,
        rows: Range<usize>,
    ) -> (Entries<'a, F>, Upcoming<'a>) {
        let width = view.ncols();
        let origin = source.origin.map(Origin::values);
        let length = rows.len() * width;
        if let (Some(all), None) = (view.to_slice(), source.selection) {
            let (values, later) = all[rows.start * width..].split_at(length);
            let upcoming = Upcoming::new(&later[..length.min(later.len())]);
            if origin.is_none() && A::IS_SINGLE == F::IS_SINGLE {
                return (Entries::Dense(bytemuck::cast_slice(values)), upcoming);
            }
            self.values.resize(length, F::zero());
            kernel::convert(values, origin, &mut self.values);
            return (Entries::Dense(&self.values), upcoming);
        }

        self.values.resize(length, F::zero());
        let shifted = |x: &A, j: usize| F::from_f64(x.as_f64() - origin.map_or(0.0, |o| o[j]));
        if view.strides()[0] == 1 && source.selection.is_none() {
            let block = view.slice(s![rows, ..]);
            let column = |j: usize| block.column(j).to_slice().expect("the row stride is 1");
            kernel::transpose(column, width, origin, &mut self.values);
        } else {
            for (position, target) in rows.zip(self.values.chunks_mut(width)) {
                let row = view.row(source.row_index(position));
                match row.as_slice() {
                    Some(row) => kernel::convert(row, origin, target),
                    None => (0..width).for_each(|j| target[j] = shifted(&row[j], j)),
                }
            }
        }
        (Entries::Dense(&self.values), Upcoming::default())
    }

    fn sparse<'a, A: Float>(
        &'a mut self,
        source: Source,
        all: SparseRows<'a, A>,
        rows: Range<usize>,
    ) -> Entries<'a, F> {
        if source.origin.is_none() && source.selection.is_none() && A::IS_SINGLE == F::IS_SINGLE {
            return Entries::Sparse(SparseRows {
                starts: &all.starts[rows.start..=rows.end],
                columns: all.columns,
                values: bytemuck::cast_slice(all.values),
            });
        }
        self.starts.clear();
        self.columns.clear();
        self.values.clear();
        self.starts.push(0);
        for position in rows {
            let (columns, values) = all.row(source.row_index(position));
            match source.origin {
                Some(origin) => self.push_shifted(columns, values, origin),
                None => {
                    self.columns.extend_from_slice(columns);
                    (self.values).extend(values.iter().map(|x| F::from_f64(x.as_f64())));
                }
            }
            self.starts.push(self.values.len());
        }
        Entries::Sparse(SparseRows {
            starts: &self.starts,
            columns: &self.columns,
            values: &self.values,
        })
    }

    /// Appends a row less the origin. A zero in a shifted column becomes an entry.
    fn push_shifted<A: Float>(&mut self, columns: &[usize], values: &[A], origin: &Origin) {
        let mut push = |j: usize, x: f64| {
            self.columns.push(j);
            self.values.push(F::from_f64(x - origin.values()[j]));
        };
        let mut shifted = origin.shifted_columns().iter().peekable();
        for (&j, x) in columns.iter().zip(values) {
            while let Some(&absent) = shifted.next_if(|&&other| other < j) {
                push(absent, 0.0);
            }
            shifted.next_if_eq(&&j);
            push(j, x.as_f64());
        }
        shifted.for_each(|&absent| push(absent, 0.0));
    }
}
