//! Exact search for the rows of greatest cosine.

use std::sync::OnceLock;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use rayon::prelude::*;

use super::sketch::Sketch;
use crate::kernel::{self, BYTE_ROWS};

/// Products are taken in tiles of this many queries and rows, which stay in cache.
const TILE_QUERIES: usize = 96;
const TILE_ROWS: usize = 192;
/// A smaller matrix is searched sooner than other threads could wake.
const PARALLEL_NUMBERS: usize = 1 << 20;

/// A matrix with what it takes to search it, worked out at the first need.
#[derive(Clone, Default)]
pub(super) struct Index {
    matrix: Array2<f32>,
    inverse_norms: OnceLock<Vec<f32>>,
    sketches: OnceLock<Vec<Sketch>>,
}

/// A unit vector to search near, and the rows to pass over.
pub(super) struct Query {
    direction: Array1<f32>,
    excluded: Vec<usize>,
}

impl Query {
    pub fn new(vector: ArrayView1<'_, f32>, excluded: Vec<usize>) -> Self {
        Self { direction: unit(vector), excluded }
    }

    pub fn exclude(&mut self, rows: &[usize]) {
        self.excluded.extend(rows);
    }
}

impl Index {
    pub fn new(matrix: Array2<f32>) -> Self {
        let matrix = match matrix.is_standard_layout() {
            true => matrix,
            false => matrix.as_standard_layout().into_owned(),
        };
        Self { matrix, ..Self::default() }
    }

    pub fn matrix(&self) -> ArrayView2<'_, f32> {
        self.matrix.view()
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.numbers().chunks_exact(self.matrix.ncols())
    }

    pub fn into_matrix(self) -> Array2<f32> {
        self.matrix
    }

    pub fn unit(&self, row: usize) -> Array1<f32> {
        unit(self.matrix.row(row))
    }

    pub fn cosine(&self, a: usize, b: usize) -> f32 {
        self.unit(a).dot(&self.unit(b))
    }

    /// The sum of the unit vectors of `plus`, less those of `minus`.
    pub fn unit_sum(&self, plus: &[usize], minus: &[usize]) -> Array1<f32> {
        let sum = Array1::zeros(self.matrix.ncols());
        let sum = plus.iter().fold(sum, |sum, &row| sum + self.unit(row));
        minus.iter().fold(sum, |sum, &row| sum - self.unit(row))
    }

    pub fn query(&self, plus: &[usize], minus: &[usize]) -> Query {
        Query::new(self.unit_sum(plus, minus).view(), [plus, minus].concat())
    }

    /// The `count` rows nearest to a query, with their cosines.
    pub fn nearest(&self, query: &Query, count: usize) -> Vec<(usize, f32)> {
        if self.matrix.len() < PARALLEL_NUMBERS {
            return self.scan(std::slice::from_ref(query), count, self.matrix.nrows()).remove(0);
        }
        let (width, inverse_norms) = (self.matrix.ncols(), self.inverse_norms());
        // Made outside the cell, since a thread that waits on others may take up a second query.
        let sketches = self.sketches.get().unwrap_or_else(|| {
            let sketches = Sketch::of_each_run(self.matrix(), inverse_norms);
            self.sketches.get_or_init(|| sketches)
        });
        let (direction, share) =
            (query.direction.to_vec(), sketches.len().div_ceil(rayon::current_num_threads()));
        let search = |(part, sketches): (usize, &[Sketch])| {
            let mut best = Best::new(count, &query.excluded);
            for (run, sketch) in (part * share..).zip(sketches) {
                let (ceilings, bar) = (sketch.ceilings(&direction), best.bar);
                if !ceilings.iter().fold(false, |any, &ceiling| any | (ceiling > bar)) {
                    continue;
                }
                for (row, _) in
                    (run * BYTE_ROWS..).zip(ceilings).filter(|&(_, ceiling)| ceiling > bar)
                {
                    let mut product = [0.0];
                    kernel::add_product(
                        &self.numbers()[row * width..][..width],
                        width,
                        &direction,
                        &mut product,
                    );
                    best.offer(row, product[0] * inverse_norms[row]);
                }
            }
            best.finish()
        };
        let found = sketches.par_chunks(share).enumerate().flat_map_iter(search).collect();
        Best { found, ..Best::new(count, &[]) }.finish()
    }

    /// As [`nearest`](Self::nearest) for each query, among the first `rows` rows.
    pub fn nearest_each(
        &self,
        queries: &[Query],
        count: usize,
        rows: usize,
    ) -> Vec<Vec<(usize, f32)>> {
        let share = queries.len().div_ceil(rayon::current_num_threads());
        let parts = queries.par_chunks(share.clamp(1, TILE_QUERIES));
        parts.flat_map_iter(|queries| self.scan(queries, count, rows)).collect()
    }

    fn scan(&self, queries: &[Query], count: usize, rows: usize) -> Vec<Vec<(usize, f32)>> {
        let (width, inverse_norms) = (self.matrix.ncols(), self.inverse_norms());
        let directions: Vec<_> =
            (0..width).flat_map(|k| queries.iter().map(move |q| q.direction[k])).collect();
        let mut bests: Vec<_> =
            queries.iter().map(|query| Best::new(count, &query.excluded)).collect();
        let mut bars: Vec<_> = bests.iter().map(|best| best.bar).collect();
        let mut products = Vec::new();
        for first in (0..rows).step_by(TILE_ROWS) {
            let end = rows.min(first + TILE_ROWS);
            products.clear();
            products.resize((end - first) * queries.len(), 0.0);
            kernel::add_product(
                &self.numbers()[first * width..end * width],
                width,
                &directions,
                &mut products,
            );
            for (row, products) in (first..).zip(products.chunks_exact(queries.len())) {
                let scale = inverse_norms[row];
                // Few rows beat any bar, and this test has no branch to stop it vectorising.
                if products
                    .iter()
                    .zip(&bars)
                    .fold(false, |any, (product, &bar)| any | (product * scale > bar))
                {
                    for ((best, bar), product) in bests.iter_mut().zip(&mut bars).zip(products) {
                        best.offer(row, product * scale);
                        *bar = best.bar;
                    }
                }
            }
        }
        bests.into_iter().map(Best::finish).collect()
    }

    fn numbers(&self) -> &[f32] {
        self.matrix.as_slice().expect("the layout is standard")
    }

    fn inverse_norms(&self) -> &[f32] {
        self.inverse_norms.get_or_init(|| {
            self.matrix.rows().into_iter().map(|row| inverse_norm(row) as f32).collect()
        })
    }
}

/// 1/‖vector‖, or 0 for a vector of zeros. In f64 no square overflows or vanishes.
fn inverse_norm(vector: ArrayView1<'_, f32>) -> f64 {
    let squares = vector.fold(0.0, |sum, &value| sum + f64::from(value).powi(2));
    if squares > 0.0 { squares.sqrt().recip() } else { 0.0 }
}

fn unit(vector: ArrayView1<'_, f32>) -> Array1<f32> {
    let scale = inverse_norm(vector);
    vector.mapv(|value| (f64::from(value) * scale) as f32)
}

/// Keeps the `count` best of the rows offered. Of equals, the earlier row wins.
struct Best<'a> {
    count: usize,
    excluded: &'a [usize],
    found: Vec<(usize, f32)>,
    /// A row must beat this to have a chance.
    bar: f32,
}

impl<'a> Best<'a> {
    fn new(count: usize, excluded: &'a [usize]) -> Self {
        let bar = if count == 0 { f32::INFINITY } else { f32::NEG_INFINITY };
        Self { count, excluded, found: Vec::new(), bar }
    }

    #[inline]
    fn offer(&mut self, row: usize, cosine: f32) {
        if cosine > self.bar && !self.excluded.contains(&row) {
            self.found.push((row, cosine));
            if self.found.len() / 2 >= self.count {
                self.trim();
                self.bar = self.found[self.count - 1].1;
            }
        }
    }

    fn trim(&mut self) {
        self.found.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        self.found.truncate(self.count);
    }

    fn finish(mut self) -> Vec<(usize, f32)> {
        self.trim();
        self.found
    }
}
