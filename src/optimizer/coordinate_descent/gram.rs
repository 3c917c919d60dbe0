//! The Gram matrix of a working set, kept up to date as columns come and go.

use ndarray::{Array2, ArrayView2, s};

use crate::error::Result;
use crate::kernel;
use crate::matrix::{Centered, ColumnSubset, Covariance, Matrix, RowWeights};
use crate::optimizer::curved::Curved;

#[derive(Default)]
pub(super) struct SetGram {
    /// The columns of the set, in no order, and their means from the search's origin.
    pub columns: Vec<usize>,
    pub means: Vec<f64>,
    /// Their centred products under the curvatures, in the top left corner.
    products: Array2<f64>,
    /// Of wide dense input, the centred and weighted columns themselves, one to a row.
    copies: Array2<f64>,
}

impl SetGram {
    pub const MOST_COLUMNS: usize = 2048;

    pub fn products(&self) -> ArrayView2<'_, f64> {
        self.products.slice(s![..self.columns.len(), ..self.columns.len()])
    }

    /// Makes the set hold the sorted `chosen` columns, and perhaps some from before.
    pub fn update(&mut self, curved: &Curved, chosen: &[usize]) -> Result<()> {
        if !curved.landscape.has_constant_curvature() {
            self.columns.clear();
        }
        let (mut free, mut is_new) = (Vec::new(), vec![true; chosen.len()]);
        for (place, column) in self.columns.iter().enumerate() {
            match chosen.binary_search(column) {
                Ok(at) => is_new[at] = false,
                Err(_) => free.push(place),
            }
        }
        let new: Vec<usize> =
            chosen.iter().zip(is_new).filter_map(|(&j, is_new)| is_new.then_some(j)).collect();
        let (x, weights) = (curved.x, RowWeights::of(&curved.curvatures));
        if new.is_empty() {
            return Ok(());
        }
        // Without copies, a new column's products with the old ones cost as much as starting again.
        let reuse = 1 + usize::from(curved.landscape.has_constant_curvature());
        let is_wide = !x.is_sparse() && reuse * x.columns() > x.rows();
        let new = if is_wide { new } else { chosen.to_vec() };
        let origin = curved.origin().map(|origin| origin.select(&new));
        let subset = ColumnSubset::new(new.clone(), x.columns());
        let x = x.with_columns(&subset);
        if is_wide {
            // Picked out once, since that reads most of x's cache lines.
            let picked = x.copy::<f64>()?;
            let x = Matrix::dense(picked.view());
            let centered = Centered::new(&x, weights, curved.shape.center)?;
            let places = free.into_iter().chain(self.columns.len()..).take(new.len()).collect();
            return self.insert(
                (&new, places),
                &centered.moments.means_from(origin.as_ref()),
                &centered,
                curved.x.columns(),
            );
        }
        let Covariance { xx, moments, .. } = Covariance::of(&x, &[], weights, curved.shape.center)?;
        (self.columns, self.means, self.products) =
            (new, moments.means_from(origin.as_ref()), xx * weights.total);
        Ok(())
    }

    /// Puts `new` columns, of `all` that there are, in these rising `places`.
    fn insert(
        &mut self,
        (new, places): (&[usize], Vec<usize>),
        means: &[f64],
        centered: &Centered,
        all: usize,
    ) -> Result<()> {
        if self.copies.is_empty() {
            // Pages that are never touched cost nothing.
            let room = all.min(Self::MOST_COLUMNS);
            (self.products, self.copies) =
                (kernel::zeros((room, room + 8)), kernel::zeros((room, centered.x.rows())));
        }
        let (count, copies) =
            (self.columns.len().max(places[places.len() - 1] + 1), centered.dense_columns());
        self.columns.resize(count, 0);
        self.means.resize(count, 0.0);
        for (c, &place) in places.iter().enumerate() {
            (self.columns[place], self.means[place]) = (new[c], means[c]);
            self.copies.row_mut(place).assign(&copies.row(c));
        }
        let mut with_new = Matrix::dense(self.copies.slice(s![..count, ..])).times(copies.t())?;
        with_new *= centered.weights.total;
        for (mut row, products) in self.products.rows_mut().into_iter().zip(with_new.rows()) {
            places.iter().zip(products).for_each(|(&place, &product)| row[place] = product);
        }
        for (&place, products) in places.iter().zip(with_new.columns()) {
            self.products.slice_mut(s![place, ..count]).assign(&products);
        }
        Ok(())
    }
}
