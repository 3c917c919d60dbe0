//! Minimises a convex quadratic plus a penalty, by coordinate descent.
//!
//! Sweeps find which coefficients are zero, but crawl when columns are correlated. So each round
//! ends with conjugate gradients on the non-zero ones and a search along the result that stops
//! coefficients at zero (after Moré and Toraldo's GPCG, 1991).

use ndarray::ArrayView2;

use crate::kernel::{Triangle, add_scaled, dot};
use crate::linalg::{ConjugateGradient, by_diagonal, row};
use crate::prior::Penalty;

/// A symmetric matrix H, applied a coordinate at a time: entries of v are pushed into an image,
/// from which entries of H·v are pulled.
pub(super) trait Hessian {
    fn diagonal(&self, j: usize) -> f64;
    fn empty_image(&self) -> Vec<f64>;
    fn push(&self, j: usize, amount: f64, image: &mut [f64]);
    fn pull(&self, j: usize, image: &[f64]) -> f64;

    /// Multiplication by the rows and columns of H in `support`.
    fn restricted(&self, support: &[usize]) -> impl Fn(&[f64]) -> Vec<f64> {
        move |v| {
            let mut image = self.empty_image();
            (support.iter().zip(v)).for_each(|(&j, &v)| self.push(j, v, &mut image));
            support.iter().map(|&j| self.pull(j, &image)).collect()
        }
    }
}

/// H itself, whose image of v is H·v.
impl Hessian for ArrayView2<'_, f64> {
    fn diagonal(&self, j: usize) -> f64 {
        self[[j, j]]
    }

    fn empty_image(&self) -> Vec<f64> {
        vec![0.0; self.nrows()]
    }

    fn push(&self, j: usize, amount: f64, image: &mut [f64]) {
        add_scaled(amount, row(self, j), image);
    }

    fn pull(&self, j: usize, image: &[f64]) -> f64 {
        image[j]
    }

    /// A packed copy is smaller, is only read, and can be shared among threads.
    fn restricted(&self, support: &[usize]) -> impl Fn(&[f64]) -> Vec<f64> {
        let packed = Triangle::of(|i| row(self, i), support);
        move |v| packed.times(v)
    }
}

/// gᵀd + dᵀHd/2 + penalty(w), where d = w − start.
pub(super) struct Quadratic<'a, H> {
    pub w: Vec<f64>,
    hessian: &'a H,
    penalty: Penalty,
    /// How many coordinates, from the first, are under the penalty.
    penalized: usize,
    start_gradient: Vec<f64>,
    /// The image of d.
    image: Vec<f64>,
    rounds: usize,
}

/// The minimiser along one coordinate, at whose value `w` the quadratic has this slope and curvature.
#[inline]
pub(super) fn coordinate_minimum(penalty: Penalty, w: f64, slope: f64, curvature: f64) -> f64 {
    // A pull that equals the L1 penalty but for rounding leaves the coefficient at exactly zero.
    if curvature <= 0.0 || (w * curvature - slope).abs() <= (1.0 + 16.0 * f64::EPSILON) * penalty.l1
    {
        return 0.0;
    }
    penalty.proximal(w - slope / curvature, curvature.recip())
}

impl<'a, H: Hessian> Quadratic<'a, H> {
    pub fn new(hessian: &'a H, penalty: Penalty, start: Vec<f64>, gradient: Vec<f64>) -> Self {
        Self {
            penalized: start.len(),
            w: start,
            hessian,
            penalty,
            start_gradient: gradient,
            image: hessian.empty_image(),
            rounds: 0,
        }
    }

    /// Leaves all but the first `penalized` coordinates free of the penalty.
    pub fn penalizing(self, penalized: usize) -> Self {
        Self { penalized, ..self }
    }

    /// Goes on from the same w under another penalty.
    pub fn restart(&mut self, penalty: Penalty) {
        (self.penalty, self.rounds) = (penalty, 0);
    }

    /// w after enough rounds to meet `tolerance`, or else after many.
    pub fn solve(mut self, tolerance: f64) -> Vec<f64> {
        while self.round(tolerance) > tolerance && self.rounds < 30 {}
        self.w
    }

    fn penalty_on(&self, j: usize) -> Penalty {
        if j < self.penalized { self.penalty } else { Penalty::default() }
    }

    /// The quadratic's slope along coordinate j.
    pub fn slope(&self, j: usize) -> f64 {
        self.start_gradient[j] + self.hessian.pull(j, &self.image)
    }

    /// Improves w unless a sweep moves no coordinate by over `tolerance`, and returns the last
    /// sweep's largest move. Moves are in units of 1/√curvature, less their rounding error.
    pub fn round(&mut self, tolerance: f64) -> f64 {
        const MOST_SWEEPS: usize = 6;
        self.rounds += 1;
        let mut largest = 0.0;
        for _ in 0..MOST_SWEEPS {
            let settled;
            (largest, settled) = self.sweep();
            if largest <= tolerance {
                return largest;
            }
            if settled {
                break;
            }
        }
        // A sweep would bring back the coefficients just dropped, so a hard problem goes on without.
        for _ in 0..(1 + (self.rounds / 6).pow(3)).min(self.w.len()) {
            if !self.descend_on_support() {
                break;
            }
        }
        largest
    }

    /// Returns the largest move, and whether every coefficient kept its sign.
    fn sweep(&mut self) -> (f64, bool) {
        let (mut largest, mut size, mut settled) = (0.0f64, 0.0, true);
        for j in 0..self.w.len() {
            let (old, curvature) = (self.w[j], self.hessian.diagonal(j));
            let new = coordinate_minimum(self.penalty_on(j), old, self.slope(j), curvature);
            if new != old {
                self.hessian.push(j, new - old, &mut self.image);
                self.w[j] = new;
                largest = largest.max((new - old).powi(2) * (curvature + self.penalty_on(j).l2));
                settled &= new * old > 0.0;
            }
            size += new * new * curvature;
        }
        (beyond_rounding(largest.sqrt(), size.sqrt()), settled)
    }

    /// While signs stay as they are, the L1 penalty is linear and the problem a linear system.
    /// Returns whether a coefficient met zero on the way to its solution.
    fn descend_on_support(&mut self) -> bool {
        let support: Vec<usize> = (0..self.w.len()).filter(|&j| self.w[j] != 0.0).collect();
        if support.is_empty() {
            return false;
        }
        let each = |f: &dyn Fn(usize) -> f64| support.iter().map(|&j| f(j)).collect::<Vec<_>>();
        let start = each(&|j| self.w[j]);
        let (l1, l2) = (|j| self.penalty_on(j).l1, |j| self.penalty_on(j).l2);
        let downhill = each(&|j| -(self.slope(j) + l2(j) * self.w[j] + l1(j) * self.w[j].signum()));
        let hessian = self.hessian;
        let restricted = hessian.restricted(&support);
        let times_hessian = |v: &[f64]| {
            let mut product = restricted(v);
            (0..v.len()).for_each(|i| product[i] += l2(support[i]) * v[i]);
            product
        };

        let scales = each(&|j| (self.hessian.diagonal(j) + l2(j)).recip());
        let mut solver = ConjugateGradient::new(downhill.clone(), by_diagonal(&scales));
        let target = 1e-4 * solver.energy;
        // Early supports are wrong, so they get less effort.
        for _ in 0..(4 * self.rounds).min(2 * support.len() + 2) {
            if solver.step(|v| times_hessian(v)).is_none() || solver.energy < target {
                break;
            }
        }

        let direction = solver.solution;
        let crossing = |i: usize| match -start[i] / direction[i] {
            length if l1(support[i]) > 0.0 && length > 0.0 => length,
            _ => f64::INFINITY,
        };
        let mut crossings = Vec::from_iter((0..support.len()).map(crossing).filter(|&at| at < 1.0));
        crossings.sort_unstable_by(f64::total_cmp);
        let first = crossings.first().copied().unwrap_or(1.0);
        // On a singular support the direction has no scale, so lengths also go by how many they stop.
        let halves = (1..usize::BITS).map(|halvings| crossings.len() >> halvings);
        let shorter =
            halves.take_while(|&at| at > 0).map(|at| crossings[at]).filter(|&at| at < 0.05);
        let bolder =
            [1.0, 0.5, 0.2, 0.05].into_iter().chain(shorter).filter(|&length| length > first);
        for length in bolder.chain([first]) {
            let stopped = |i| {
                if crossing(i) <= length { -start[i] } else { length * direction[i] }
            };
            let step: Vec<f64> = (0..support.len()).map(stopped).collect();
            if dot(&step, &downhill) > 0.5 * dot(&step, &times_hessian(&step)) {
                for (&j, step) in support.iter().zip(step) {
                    self.w[j] += step;
                    self.hessian.push(j, step, &mut self.image);
                }
                return first < 1.0;
            }
        }
        false
    }
}

/// What is left of a move after the rounding error of coefficients of this total `size`.
fn beyond_rounding(distance: f64, size: f64) -> f64 {
    (distance - 16.0 * f64::EPSILON * size).max(0.0)
}
