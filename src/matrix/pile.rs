//! Copies of a few small batches, as one.

use ndarray::ArrayView2;
use sprs::CsMatView;

use super::{Block, Data, Matrix, Pass};
use crate::error::Result;

/// Dense or sparse, as its first batch was.
#[derive(Clone)]
pub(crate) struct Pile<T> {
    columns: usize,
    /// Where each row starts, and each value's column.
    sparse: Option<(Vec<usize>, Vec<usize>)>,
    values: Vec<f64>,
    targets: Vec<T>,
    weights: Vec<f64>,
}

impl<T: Clone> Pile<T> {
    pub fn like(x: &Matrix) -> Self {
        let sparse = x.is_sparse().then(|| (vec![0], Vec::new()));
        Self { columns: x.columns(), sparse, values: vec![], targets: vec![], weights: vec![] }
    }

    pub fn rows(&self) -> usize {
        self.weights.len()
    }

    /// Adds the rows that have weight. They must be as wide as the others.
    pub fn push(&mut self, data: &Data<T>) {
        let rows = data.counted_rows();
        let copy = |block: &Block| {
            let Some((starts, columns)) = &mut self.sparse else {
                return self.values.extend_from_slice(&block.to_dense());
            };
            let first = starts.len();
            starts.resize(first + block.rows(), 0);
            block.for_each_entry(|i, j, value| {
                columns.push(j);
                self.values.push(value);
                starts[first + i] += 1;
            });
            (first..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        };
        Pass::new(data.input(), 1).select(Some(&rows)).for_each(copy);
        for row in rows {
            self.targets.extend_from_slice(data.targets_of(row..row + 1));
            self.weights.push(data.weight(row));
        }
    }

    pub fn data(&self) -> Result<Data<'_, T>> {
        let shape = (self.rows(), self.columns);
        let x = match &self.sparse {
            Some((starts, columns)) => {
                Matrix::sparse(CsMatView::new(shape, starts, columns, &self.values))
            }
            None => {
                Matrix::dense(ArrayView2::from_shape(shape, &self.values).expect("rows are whole"))
            }
        };
        let data = Data::from_input(x, shape.0).with_weights(self.weights.as_slice().into())?;
        if self.targets.is_empty() { Ok(data) } else { data.with_targets(&self.targets) }
    }
}
