//! The inner loops of non-negative factorisation.

use pulp::Simd;

use super::{dispatch::dispatch, vector::Vector};

/// Coordinate descent on w ≥ 0 for wᵀGw/2 − bᵀw + l1·Σw + l2·‖w‖²/2, with one G for many b.
pub(crate) struct Sweeps {
    /// −G with a zero diagonal, each row divided by its curvature.
    couplings: Vec<f64>,
    /// 1/(Gcc + l2), or 0 for a coordinate that changes nothing.
    steps: Vec<f64>,
    l1: f64,
}

impl Sweeps {
    pub fn new(gram: &[f64], k: usize, (l1, l2): (f64, f64)) -> Self {
        let steps: Vec<f64> = (0..k)
            .map(|c| {
                Some((gram[c * k + c] + l2).recip()).filter(|step| step.is_finite()).unwrap_or(0.0)
            })
            .collect();
        let coupling = |at: usize| match (at / k, at % k) {
            // An idle coordinate stays as it is, so that its component can come back into use.
            (c, d) if c == d => f64::from(steps[c] == 0.0 && l1 == 0.0),
            (c, _) => -gram[at] * steps[c],
        };
        Self { couplings: (0..k * k).map(coupling).collect(), steps, l1 }
    }

    /// Improves each row of `w`, given its row of `targets`, for up to `most` sweeps: fewer once a
    /// sweep moves the rows by under `tolerance` of what the first did.
    pub fn run(&self, targets: &[f64], w: &mut [f64], most: usize, tolerance: f64) {
        dispatch!(|simd| self.run_with(simd, targets, w, most, tolerance))
    }

    /// Rows lie along the lanes, so each coordinate's update is a run of multiply-adds.
    #[inline(always)]
    fn run_with<S: Simd>(
        &self,
        simd: S,
        targets: &[f64],
        w: &mut [f64],
        most: usize,
        tolerance: f64,
    ) {
        const VECTORS: usize = 8;
        let (k, lanes, zero) =
            (self.steps.len(), Vector::<f64, S>::LANES, Vector::splat(simd, 0.0));
        let tile = VECTORS * lanes;
        let (mut b, mut x) = (vec![0.0; k * tile], vec![0.0; k * tile]);
        for (targets, w) in targets.chunks(k * tile).zip(w.chunks_mut(k * tile)) {
            if w.len() < k * tile {
                b.fill(0.0);
                x.fill(0.0);
            }
            for (i, (targets, w)) in targets.chunks_exact(k).zip(w.chunks_exact(k)).enumerate() {
                for c in 0..k {
                    (b[c * tile + i], x[c * tile + i]) =
                        ((targets[c] - self.l1) * self.steps[c], w[c]);
                }
            }
            let mut first_move = None;
            for _ in 0..most {
                let mut moved = zero;
                for (c, couplings) in self.couplings.chunks_exact(k).enumerate() {
                    let mut sums = [zero; VECTORS];
                    for (v, sum) in sums.iter_mut().enumerate() {
                        *sum = Vector::load(simd, &b[c * tile + v * lanes..]);
                    }
                    for (&coupling, other) in couplings.iter().zip(x.chunks_exact(tile)) {
                        for (v, sum) in sums.iter_mut().enumerate() {
                            *sum = Vector::load(simd, &other[v * lanes..])
                                .mul_add(zero.constant(coupling), *sum);
                        }
                    }
                    for (sum, own) in
                        sums.into_iter().zip(x[c * tile..][..tile].chunks_exact_mut(lanes))
                    {
                        let new = sum.if_less(zero, zero, sum);
                        let change = new - Vector::load(simd, own);
                        moved = change.mul_add(change, moved);
                        new.store(own);
                    }
                }
                if moved.sum() <= tolerance * tolerance * *first_move.get_or_insert(moved.sum()) {
                    break;
                }
            }
            for (i, w) in w.chunks_exact_mut(k).enumerate() {
                w.iter_mut().enumerate().for_each(|(c, w)| *w = x[c * tile + i]);
            }
        }
    }
}

/// Turns each score s into x/s, and gives the sum of x·ln(x/s) if it is `wanted`.
pub(crate) fn ratios(x: &[f64], scores: &mut [f64], wanted: bool) -> f64 {
    dispatch!(|_simd| {
        for (score, x) in scores.iter_mut().zip(x) {
            *score = x / if *score > 1e-300 { *score } else { 1e-300 };
        }
        let mut sums = [0.0; 8];
        if wanted {
            let ((eights, tail), (of_x, x_tail)) = (scores.as_chunks::<8>(), x.as_chunks::<8>());
            for (ratios, x) in eights.iter().zip(of_x) {
                for i in 0..8 {
                    sums[i] += x[i] * super::exponential::ln(ratios[i]);
                }
            }
            for (&ratio, x) in tail.iter().zip(x_tail) {
                sums[0] += x * super::exponential::ln(ratio);
            }
        }
        sums.iter().sum()
    })
}
