//! Hierarchical alternating least squares (Cichocki and Phan, 2009), with several sweeps for each
//! product with x (Gillis and Glineur, 2012).
//!
//! Given H, each row's mix is a small problem in HHᵀ and H·x alone; given W, each column of H is one
//! in WᵀW and Wᵀx.

use ndarray::Array2;

use super::alternating::Rule;
use super::model::{Dictionary, Factors, values, values_mut};
use crate::error::Result;
use crate::kernel::{self, Sweeps};
use crate::matrix::{Block, Data, Matrix, Pass, tall};
use crate::prior::Penalty;

/// Sweeps end once they move this share of what the first did.
const ENOUGH: f64 = 0.1;

pub(super) struct Hals<'a> {
    data: &'a Data<'a>,
    /// Sparse x, weighted and transposed. Dense x gives its products during the pass over its rows.
    transposed: Option<Matrix<'static>>,
    mean_square: f64,
    /// XᵀW.
    products: Array2<f64>,
}

fn sweeps(gram: &[f64], k: usize, Penalty { l1, l2 }: Penalty) -> Sweeps {
    Sweeps::new(gram, k, (l1, l2))
}

impl Dictionary {
    fn gram(&self) -> Array2<f64> {
        tall::cross(&self.columns, &self.columns)
    }

    /// Improves the `mixes` of a block's rows.
    fn improve(
        &self,
        sweeps: &Sweeps,
        block: &Block,
        mixes: &mut [f64],
        (most, tolerance): (usize, f64),
    ) {
        let mut targets = vec![0.0; mixes.len()];
        block.add_product(values(&self.columns), &mut targets);
        sweeps.run(&targets, mixes, most, tolerance);
    }
}

pub(super) fn mixes(dictionary: &Dictionary, x: &Matrix) -> Result<Array2<f64>> {
    let k = dictionary.columns.ncols();
    let sweeps = sweeps(values(&dictionary.gram()), k, dictionary.penalty);
    x.map_blocks(None, k, |block, mixes| dictionary.improve(&sweeps, block, mixes, (2000, 1e-8)))
}

/// The weighted mean of ‖x − w·H‖².
pub(super) fn mean_squared_residual(data: &Data, params: &Factors) -> f64 {
    let (k, weights, h) =
        (params.mixes.ncols(), data.row_weights(), values(&params.dictionary.columns));
    let gram = params.dictionary.gram();
    let add = |block: &Block, sum: &mut [f64]| {
        let mixes = &values(&params.mixes)[block.range().start * k..block.range().end * k];
        let mut terms = vec![0.0; mixes.len()];
        block.add_product(h, &mut terms);
        terms.iter_mut().for_each(|term| *term *= -2.0);
        kernel::add_product(mixes, k, values(&gram), &mut terms);
        let rows = block.range().zip(mixes.chunks(k).zip(terms.chunks(k)));
        sum[0] +=
            rows.map(|(row, (w, terms))| weights.share(row) * kernel::dot(w, terms)).sum::<f64>();
    };
    (params.mean_square + Pass::new(data.input(), k).sum(1, add)[0]).max(0.0)
}

impl<'a> Hals<'a> {
    pub fn new(data: &'a Data<'a>, params: &Factors) -> Self {
        let (x, weights) = (data.input(), data.row_weights());
        let transposed =
            x.is_sparse().then(|| x.sparse_copy(None, |row| weights.share(row)).sparse_transpose());
        Self {
            data,
            transposed,
            mean_square: params.mean_square,
            products: kernel::zeros(params.dictionary.columns.dim()),
        }
    }

    /// Sweeps over `rows` rows may cost about as much as a product with x.
    fn affordable(&self, rows: usize, k: usize) -> (usize, f64) {
        let x = self.data.input();
        ((2 + x.entries() * if x.is_sparse() { 4 } else { 1 } / (2 * rows * k)).min(20), ENOUGH)
    }

    /// Improves W, leaves XᵀW in `products`, and returns WᵀW; both are weighted means.
    fn improve_mixes(&mut self, Factors { mixes, dictionary, .. }: &mut Factors) -> Vec<f64> {
        let (x, weights, (n, k)) = (self.data.input(), self.data.row_weights(), mixes.dim());
        let (sweeps, effort) =
            (sweeps(values(&dictionary.gram()), k, dictionary.penalty), self.affordable(n, k));
        let length = k * k + if x.is_sparse() { 0 } else { self.products.len() };
        let visit = |sums: &mut Vec<f64>, block: &Block, mixes: &mut [f64]| {
            dictionary.improve(&sweeps, block, mixes, effort);
            let ((gram, products), mut weighted) = (sums.split_at_mut(k * k), mixes.to_vec());
            for (row, mix) in block.range().zip(weighted.chunks_mut(k)) {
                let share = weights.share(row);
                mix.iter_mut().for_each(|w| *w *= share);
            }
            kernel::add_transposed_product(mixes, k, &weighted, gram);
            if !products.is_empty() {
                block.add_transposed_product(&weighted, products);
            }
        };
        let merge = |sums: &mut Vec<f64>, other: Vec<f64>| kernel::add_scaled(1.0, &other, sums);
        let mut sums = Pass::new(x, k).state_length(length).fold_into(
            values_mut(mixes),
            || vec![0.0; length],
            visit,
            merge,
        );
        match &self.transposed {
            None => values_mut(&mut self.products).copy_from_slice(&sums[k * k..]),
            Some(transposed) => {
                let (mixes, zeros) = (values(mixes), vec![0.0; k]);
                let visit =
                    |(): &mut (), block: &Block, out: &mut [f64]| block.affine(mixes, &zeros, out);
                Pass::new(transposed, k).fold_into(
                    values_mut(&mut self.products),
                    || (),
                    visit,
                    |(), ()| (),
                );
            }
        }
        sums.truncate(k * k);
        sums
    }
}

impl Rule for Hals<'_> {
    fn size(&self) -> f64 {
        self.mean_square
    }

    fn round(&mut self, params: &mut Factors) -> f64 {
        let gram = self.improve_mixes(params);
        let (dictionary, (p, k)) = (&mut params.dictionary, self.products.dim());
        let (sweeps, (most, tolerance)) =
            (sweeps(&gram, k, dictionary.penalty), self.affordable(p, k));
        // ‖X − WH‖² = ‖X‖² + Σ hᵀ(WᵀW·h − 2·Wᵀx) over the columns.
        let improve = |change: &mut f64, block: &Block, h: &mut [f64]| {
            let targets = block.to_dense();
            sweeps.run(&targets, h, most, tolerance);
            let mut images = vec![0.0; h.len()];
            kernel::add_product(h, k, &gram, &mut images);
            *change += kernel::dot(h, &images) - 2.0 * kernel::dot(h, &targets);
        };
        let products = Matrix::dense(self.products.view());
        let pass = Pass::new(&products, k * most).block_rows(256);
        let change = pass.fold_into(
            values_mut(&mut dictionary.columns),
            || 0.0,
            improve,
            |sum, other| *sum += other,
        );
        0.5 * (self.mean_square + change).max(0.0) + params.penalty_value(self.data.row_weights())
    }

    fn final_value(&self, _: &Factors) -> Option<f64> {
        None
    }
}
