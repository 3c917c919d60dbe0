//! The nearest rows to each row.
//!
//! Dense rows are sorted into leaves of close ones, and each leaf is compared in full with the leaves
//! nearest to it. Up to [`CANDIDATES`] rows that is every leaf, so the result is exact.

use ndarray::{Array1, Array2, Axis, s};
use rayon::prelude::*;

use crate::matrix::{Points, Rows};

const LEAF: usize = 192;
/// The rows with which each is compared, unless more neighbours call for more.
const CANDIDATES: usize = 100 * LEAF;

pub(super) struct Neighbors {
    /// The rows in an order that keeps close ones together. All else counts places in it.
    pub order: Vec<usize>,
    /// For each, its neighbours' squared distances and places.
    pub nearest: Vec<(f32, u32)>,
}

impl Neighbors {
    pub fn of(rows: Rows, count: usize) -> Self {
        Self::among(rows, count, CANDIDATES.max(50 * count))
    }

    fn among(mut rows: Rows, count: usize, candidates: usize) -> Self {
        let (n, mut order) = (rows.len(), Vec::from_iter(0..rows.len()));
        let mut centers = None;
        if let Rows::Dense(values) = &mut rows {
            sort_into_leaves(values, &mut order);
            *values = values.select(Axis(0), &order).as_standard_layout().into_owned();
            let means: Vec<_> = values
                .axis_chunks_iter(Axis(0), LEAF)
                .filter_map(|leaf| leaf.mean_axis(Axis(0)))
                .collect();
            centers = Some(Points::new(
                Array2::from_shape_fn((means.len(), values.ncols()), |(i, j)| means[i][j]).view(),
            ));
        }
        let (leaves, mut nearest) = (rows.runs(LEAF), vec![(0.0, 0); n * count]);
        let search = |(leaf, nearest): (usize, &mut [(f32, u32)])| {
            let own = leaf * LEAF..n.min((leaf + 1) * LEAF);
            // A leaf is near if it is among the nearest to any one of these rows.
            let mut near = Vec::from_iter((0..leaves.len()).map(|leaf| (f64::INFINITY, leaf)));
            if let Some(centers) = &centers {
                rows.measure(own.clone(), [(0, centers)].into_iter(), |_, _, squares| {
                    let least = squares.iter().copied().fold(f64::INFINITY, f64::min).max(1e-300);
                    near.iter_mut()
                        .zip(squares)
                        .for_each(|(near, square)| near.0 = near.0.min(square / least));
                });
                near[leaf].0 = f64::NEG_INFINITY;
            }
            near.sort_by(|a, b| a.0.total_cmp(&b.0));
            let runs = near
                .iter()
                .take(candidates.div_ceil(LEAF))
                .map(|&(_, leaf)| (leaf * LEAF, &leaves[leaf]));
            let mut best =
                vec![Shortlist { count, bound: f64::INFINITY, entries: Vec::new() }; own.len()];
            rows.measure(own.clone(), runs, |i, first, squares| {
                best[i - own.start].offer(i, first, squares)
            });
            for (mut best, nearest) in best.into_iter().zip(nearest.chunks_mut(count)) {
                best.cut();
                nearest
                    .iter_mut()
                    .zip(best.entries)
                    .for_each(|(to, key)| *to = (f32::from_bits((key >> 32) as u32), key as u32));
            }
        };
        nearest.par_chunks_mut(LEAF * count).enumerate().for_each(search);
        Self { order, nearest }
    }
}

/// The least so far, with room to spare so that they are seldom sorted out.
#[derive(Clone)]
struct Shortlist {
    count: usize,
    bound: f64,
    /// The bits of a squared distance above those of a place, which sort as the distances do.
    entries: Vec<u64>,
}

impl Shortlist {
    #[inline]
    fn offer(&mut self, own: usize, first: usize, squares: &[f64]) {
        for (first, squares) in (first..).step_by(16).zip(squares.chunks(16)) {
            if squares.iter().fold(false, |any, &square| any | (square < self.bound)) {
                for (place, &square) in (first..)
                    .zip(squares)
                    .filter(|&(place, &square)| square < self.bound && place != own)
                {
                    self.entries.push(
                        u64::from((square.max(0.0) as f32).abs().to_bits()) << 32 | place as u64,
                    );
                }
                if self.entries.len() >= 2 * self.count {
                    self.cut();
                }
            }
        }
    }

    fn cut(&mut self) {
        let last = *self.entries.select_nth_unstable(self.count - 1).1;
        self.entries.truncate(self.count);
        self.bound = f32::from_bits((last >> 32) as u32).into();
    }
}

/// Halves the rows across their widest direction, again and again.
fn sort_into_leaves(values: &Array2<f64>, rows: &mut [usize]) {
    if rows.len() <= LEAF {
        return;
    }
    let sample =
        values.select(Axis(0), &Vec::from_iter(rows.iter().copied().step_by(rows.len() / 128)));
    let sample = &sample - &(sample.sum_axis(Axis(0)) / sample.nrows() as f64);
    let mut direction: Array1<f64> = sample.slice(s![0, ..]).to_owned();
    for _ in 0..6 {
        direction = sample.dot(&direction).dot(&sample);
        direction /= direction.dot(&direction).sqrt().max(1e-150);
    }
    let mut placed = Vec::from_iter(rows.iter().map(|&row| (values.row(row).dot(&direction), row)));
    let half = (rows.len() / 2).next_multiple_of(LEAF);
    placed.select_nth_unstable_by(half, |a, b| a.0.total_cmp(&b.0));
    rows.iter_mut().zip(placed).for_each(|(row, placed)| *row = placed.1);
    let (left, right) = rows.split_at_mut(half);
    rayon::join(|| sort_into_leaves(values, left), || sort_into_leaves(values, right));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matrix::tall::random_directions;

    #[test]
    fn a_search_of_all_leaves_is_exact_and_one_of_a_quarter_nearly_so() {
        let (n, count) = (6000, 5);
        let x = Array2::from_shape_simple_fn((n, 4), random_directions(1, 1));
        for (candidates, least_recall) in [(n, 1.0), (n / 3, 0.97)] {
            let Neighbors { order, nearest } =
                Neighbors::among(Rows::Dense(x.clone()), count, candidates);
            let hits = (0..n).step_by(20).map(|place| {
                let squares = (&x - &x.row(order[place])).pow2().sum_axis(Axis(1));
                let rank = |other: u32| {
                    squares
                        .iter()
                        .filter(|&&square| square < squares[order[other as usize]])
                        .count()
                };
                nearest[place * count..][..count]
                    .iter()
                    .filter(|entry| (1..=count).contains(&rank(entry.1)))
                    .count()
            });
            let recall = hits.sum::<usize>() as f64 / (n / 20 * count) as f64;
            assert!(recall >= least_recall, "{recall}");
        }
    }
}
