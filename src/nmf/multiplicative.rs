//! Multiplicative updates for the Kullback–Leibler divergence (Lee and Seung, 2001).
//!
//! With the ratios R = X/(WH), each update minimises a bound that touches the objective:
//! w ← w·(R·Hᵀ)/ΣH, and likewise for H. Only stored values have a ratio, so sparse x stays sparse.

use ndarray::{Array2, Axis};

use super::alternating::Rule;
use super::model::{Dictionary, Factors, values, values_mut};
use crate::error::Result;
use crate::kernel;
use crate::matrix::{Block, Data, Matrix, Pass};
use crate::prior::Penalty;

/// The updates, with momentum, that find the mix of a new row.
const TRANSFORM_ROUNDS: usize = 200;
/// Entries stay above this share of their factor's size, from where they can still come back.
const FLOOR: f64 = 1e-12;
/// One that should grow starts again from this share, rather than creep up (Chi and Kolda, 2012).
const RESTART: f64 = 1e-4;

/// The next value of an entry `w` of a factor of this `size`: the v ≥ 0 that minimises
/// total·v − w·pull·ln v + penalty(v).
#[inline]
fn update((w, size): (f64, f64), pull: f64, total: f64, Penalty { l1, l2 }: Penalty) -> f64 {
    let gain = w * pull;
    let slope = total + l1;
    let divisor =
        if l2 > 0.0 { 0.5 * (slope + (slope * slope + 4.0 * l2 * gain).sqrt()) } else { slope };
    (gain / divisor.max(f64::MIN_POSITIVE))
        .max(size * if pull > 1.001 * divisor { RESTART } else { FLOOR })
}

/// H in the forms that the updates of W need.
struct Components<'a> {
    dictionary: &'a Dictionary,
    /// H itself, for dense x.
    rows: Vec<f64>,
    totals: Vec<f64>,
    size: f64,
}

impl<'a> Components<'a> {
    fn new(dictionary: &'a Dictionary, x: &Matrix) -> Self {
        let h = &dictionary.columns;
        let rows = if x.is_sparse() { Vec::new() } else { h.t().iter().copied().collect() };
        let totals = h.sum_axis(Axis(0)).to_vec();
        Self { dictionary, rows, size: kernel::sum(&totals) / h.len() as f64, totals }
    }

    /// w·H at each stored value of a block.
    fn scores(&self, block: &Block, mixes: &[f64], scores: &mut Vec<f64>) {
        let (k, h) = (self.totals.len(), values(&self.dictionary.columns));
        scores.clear();
        if !block.is_sparse() {
            scores.resize(block.stored().len(), 0.0);
            return kernel::add_product(mixes, k, &self.rows, scores);
        }
        for (i, mix) in mixes.chunks_exact(k).enumerate() {
            kernel::dots_with_rows(mix, h, block.sparse_row(i).map_or(&[], |row| row.0), scores);
        }
    }

    fn improve(&self, block: &Block, mixes: &mut [f64], ratios: &mut Vec<f64>) {
        self.scores(block, mixes, ratios);
        kernel::ratios(block.stored(), ratios, false);
        let mut gains = vec![0.0; mixes.len()];
        block.with_values(ratios, |ratios| {
            ratios.add_product(values(&self.dictionary.columns), &mut gains)
        });
        for (mix, gains) in
            mixes.chunks_exact_mut(self.totals.len()).zip(gains.chunks_exact(self.totals.len()))
        {
            for ((w, gain), &total) in mix.iter_mut().zip(gains).zip(&self.totals) {
                *w = update((*w, self.size), *gain, total, self.dictionary.penalty);
            }
        }
    }

    /// The weighted divergence of a block's rows. It leaves their ratios.
    fn divergence(
        &self,
        (block, data): (&Block, &Data),
        mixes: &[f64],
        ratios: &mut Vec<f64>,
    ) -> f64 {
        self.scores(block, mixes, ratios);
        let (mut start, mut sum) = (0, 0.0);
        for ((i, row), mix) in block.range().enumerate().zip(mixes.chunks_exact(self.totals.len()))
        {
            let own = start..start + block.sparse_row(i).map_or(block.columns(), |row| row.0.len());
            let x = &block.stored()[own.clone()];
            start = own.end;
            let of_row = kernel::ratios(x, &mut ratios[own], true) - kernel::sum(x)
                + kernel::dot(mix, &self.totals);
            sum += data.row_weights().share(row) * of_row;
        }
        sum
    }
}

pub(super) fn mixes(dictionary: &Dictionary, x: &Matrix) -> Result<Array2<f64>> {
    let components = Components::new(dictionary, x);
    x.map_blocks(None, dictionary.columns.ncols(), |block, mixes| {
        let mut ratios = Vec::new();
        mixes.fill(components.size);
        let mut previous = mixes.to_vec();
        for round in 0..TRANSFORM_ROUNDS {
            components.improve(block, mixes, &mut ratios);
            let momentum = if round + 10 < TRANSFORM_ROUNDS {
                (round as f64 / (round + 3) as f64).min(0.9)
            } else {
                0.0
            };
            for (w, previous) in mixes.iter_mut().zip(&mut previous) {
                (*w, *previous) = ((*w + momentum * (*w - *previous)).max(0.3 * *w), *w);
            }
        }
    })
}

pub(super) struct Multiplicative<'a> {
    data: &'a Data<'a>,
    size: f64,
}

impl<'a> Multiplicative<'a> {
    /// Lifts the zeros of the start, which could never move.
    pub fn new(data: &'a Data<'a>, params: &mut Factors) -> Self {
        let (weights, k) = (data.row_weights(), params.mixes.ncols());
        let rows = values(&params.mixes).chunks(k).enumerate();
        let of_mixes =
            rows.map(|(row, mix)| weights.share(row) * kernel::sum(mix)).sum::<f64>() / k as f64;
        let of_components = params.dictionary.columns.mean().unwrap_or(0.0);
        params.mixes.mapv_inplace(|w| w.max(0.1 * of_mixes));
        params.dictionary.columns.mapv_inplace(|h| h.max(0.1 * of_components));
        Self { data, size: params.mean_square.sqrt() }
    }

    fn pass(&self, k: usize) -> Pass<'_> {
        Pass::new(self.data.input(), k).work_per_entry(4 + 2 * k)
    }
}

impl Rule for Multiplicative<'_> {
    fn size(&self) -> f64 {
        self.size
    }

    fn round(&mut self, params: &mut Factors) -> f64 {
        let (weights, (p, k)) = (self.data.row_weights(), params.dictionary.columns.dim());
        let components = Components::new(&params.dictionary, self.data.input());
        // The gains of H, the totals of W, and the loss.
        let length = p * k + k + 1;
        let visit =
            |(sums, ratios): &mut (Vec<f64>, Vec<f64>), block: &Block, mixes: &mut [f64]| {
                components.improve(block, mixes, ratios);
                sums[length - 1] += components.divergence((block, self.data), mixes, ratios);
                let weighted = Vec::from_iter(
                    block
                        .range()
                        .zip(mixes.chunks(k))
                        .flat_map(|(row, mix)| mix.iter().map(move |w| w * weights.share(row))),
                );
                block.with_values(ratios, |ratios| {
                    ratios.add_transposed_product(&weighted, &mut sums[..p * k])
                });
                kernel::add_column_sums(&weighted, &mut sums[p * k..length - 1]);
            };
        let merge = |sums: &mut (Vec<f64>, _), other: (Vec<f64>, _)| {
            kernel::add_scaled(1.0, &other.0, &mut sums.0)
        };
        let start = || (kernel::zeroed(length), Vec::new());
        let (sums, _) = self.pass(k).state_length(length).fold_into(
            values_mut(&mut params.mixes),
            start,
            visit,
            merge,
        );
        let (size, value) =
            (components.size, sums[length - 1].max(0.0) + params.penalty_value(weights));
        let Dictionary { columns, penalty, .. } = &mut params.dictionary;
        for (h, gains) in values_mut(columns).chunks_exact_mut(k).zip(sums.chunks_exact(k)) {
            for ((h, gain), &total) in h.iter_mut().zip(gains).zip(&sums[p * k..]) {
                *h = update((*h, size), *gain, total, *penalty);
            }
        }
        value
    }

    fn final_value(&self, params: &Factors) -> Option<f64> {
        let (components, k) =
            (Components::new(&params.dictionary, self.data.input()), params.mixes.ncols());
        let add = |block: &Block, sum: &mut [f64]| {
            let mixes = &values(&params.mixes)[block.range().start * k..block.range().end * k];
            sum[0] += components.divergence((block, self.data), mixes, &mut Vec::new());
        };
        Some(self.pass(k).sum(1, add)[0].max(0.0) + params.penalty_value(self.data.row_weights()))
    }
}
