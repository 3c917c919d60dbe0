//! Weighted points in a tree of boxes, for sums of Gaussians around them.

use ndarray::{Array2, Axis};

use crate::kernel::{self, CLOUD, GaussianSum};

/// Boxes are passed over only while all of them together could add less than this share.
const NEGLIGIBLE: f64 = 1e-12;

/// Each run of `CLOUD` points is a leaf, and each node holds half of its parent's leaves.
#[derive(Clone, Debug)]
pub(super) struct Cloud {
    dimensions: usize,
    /// For each leaf, its points axis by axis. The last is filled up with copies of no weight.
    axes: Vec<[f64; CLOUD]>,
    weights: Vec<[f64; CLOUD]>,
    /// For each node in preorder, its least and then its greatest coordinates.
    boxes: Vec<f64>,
    total: f64,
}

/// Σ weight·exp(−d²/2) over the points other than the query, in logarithms, and the weight of those
/// that are the query.
#[derive(Clone, Copy)]
pub(super) struct Sum {
    pub log_of_others: f64,
    pub coincident: f64,
}

/// Sorts `rows` into leaves of close points, by halving across the longest side.
pub(super) fn sort(points: &Array2<f64>, rows: &mut [usize]) {
    let leaves = rows.len().div_ceil(CLOUD);
    if leaves < 2 {
        return;
    }
    let sample =
        points.select(Axis(0), &Vec::from_iter(rows.iter().copied().step_by(rows.len() / 32)));
    let axis = points.column(kernel::place_of_largest(&sample.var_axis(Axis(0), 0.0).to_vec()));
    rows.select_nth_unstable_by(leaves / 2 * CLOUD, |&a, &b| axis[a].total_cmp(&axis[b]));
    match rows.split_at_mut(leaves / 2 * CLOUD) {
        (left, right) if leaves > 32 => {
            _ = rayon::join(|| sort(points, left), || sort(points, right))
        }
        (left, right) => [left, right].into_iter().for_each(|half| sort(points, half)),
    }
}

impl Cloud {
    /// It is right for `points` in any order, and quick for [sorted](sort) ones.
    pub fn new(points: &Array2<f64>, weights: &[f64]) -> Self {
        let (mut axes, mut padded) = (Vec::new(), Vec::new());
        for (leaf, weights) in points.axis_chunks_iter(Axis(0), CLOUD).zip(weights.chunks(CLOUD)) {
            axes.extend(
                leaf.columns()
                    .into_iter()
                    .map(|axis| std::array::from_fn(|at| axis[at.min(axis.len() - 1)])),
            );
            padded.push(std::array::from_fn(|at| weights.get(at).copied().unwrap_or(0.0)));
        }
        let mut cloud = Self {
            dimensions: points.ncols(),
            axes,
            weights: padded,
            boxes: Vec::new(),
            total: kernel::sum(weights),
        };
        cloud.enclose(0, cloud.weights.len());
        cloud
    }

    /// Adds the boxes of the tree over these leaves, and returns where its own starts.
    fn enclose(&mut self, first: usize, leaves: usize) -> usize {
        let (d, start) = (self.dimensions, self.boxes.len());
        self.boxes.resize(start + 2 * d, 0.0);
        let halves = (leaves > 1).then(|| {
            [self.enclose(first, leaves / 2), self.enclose(first + leaves / 2, leaves - leaves / 2)]
        });
        for (side, end) in [(0, f64::min as fn(f64, f64) -> f64), (d, f64::max)] {
            for j in 0..d {
                self.boxes[start + side + j] = match halves {
                    Some([left, right]) => {
                        end(self.boxes[left + side + j], self.boxes[right + side + j])
                    }
                    None => {
                        self.axes[first * d + j].into_iter().fold(self.axes[first * d + j][0], end)
                    }
                };
            }
        }
        start
    }

    pub fn sum(&self, query: &[f64]) -> Sum {
        let mut found = (GaussianSum { sum: 0.0, least: f64::MAX, coincident: 0.0 }, f64::INFINITY);
        self.visit((0, 0, self.weights.len()), query, &mut found);
        let GaussianSum { sum, least, coincident } = found.0;
        Sum {
            log_of_others: if least < f64::MAX {
                sum.ln() - 0.5 * least
            } else {
                f64::NEG_INFINITY
            },
            coincident,
        }
    }

    /// `reach` is the squared distance beyond which even all the weight would be negligible.
    fn visit(
        &self,
        (node, first, leaves): (usize, usize, usize),
        query: &[f64],
        found: &mut (GaussianSum, f64),
    ) {
        let d = self.dimensions;
        if leaves == 1 {
            let ((all, reach), leaf) = (
                found,
                kernel::gaussian_sum(&self.axes[first * d..][..d], &self.weights[first], query),
            );
            let (nearer, farther) =
                if leaf.least < all.least { (&leaf, &*all) } else { (&*all, &leaf) };
            let sum = nearer.sum + farther.sum * (0.5 * (nearer.least - farther.least)).exp();
            *all = GaussianSum {
                sum,
                least: nearer.least,
                coincident: all.coincident + leaf.coincident,
            };
            *reach = reach.min(leaf.least + 2.0 * (self.total / (NEGLIGIBLE * leaf.sum)).ln());
            return;
        }
        let mut halves = [
            (node + 1, first, leaves / 2),
            (node + 2 * (leaves / 2), first + leaves / 2, leaves - leaves / 2),
        ]
        .map(|half| {
            let (low, high) = self.boxes[2 * d * half.0..][..2 * d].split_at(d);
            let gaps = query
                .iter()
                .zip(low.iter().zip(high))
                .map(|(x, (low, high))| (low - x).max(x - high).max(0.0));
            (gaps.map(|gap| gap * gap).sum::<f64>(), half)
        });
        if halves[1].0 < halves[0].0 {
            halves.swap(0, 1);
        }
        for (square, half) in halves {
            if square <= found.1 {
                self.visit(half, query, found);
            }
        }
    }
}
