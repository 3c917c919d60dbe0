//! Momentum that needs no tuning and no pass of its own.
//!
//! The change of the gradient along a step is the curvature times that step. The last two steps
//! therefore give a quadratic model of the objective on the plane that they span, and the next step
//! starts from that model's minimum, with a gradient extrapolated in the same way. On a quadratic
//! this is the method of conjugate gradients, whatever the step size.

use crate::kernel::dot;
use crate::optimizer::landscape::{Point, Secant};

/// Moves `anchor`, from which the step `latest` led to `reached`, to the model's minimum, and makes
/// `momentum` that whole move.
pub(super) fn extrapolate(
    anchor: &mut Point,
    reached: &Point,
    latest: &Secant,
    momentum: &mut Secant,
    (l1, penalized): (f64, usize),
) {
    /// The model is not trusted further than this many steps away.
    const REACH: f64 = 30.0;
    let (d, s) = (&latest.step, &momentum.step);
    let (dd, ss) = (latest.curvature(), momentum.curvature());
    let ds = 0.5 * (dot(d, &momentum.change) + dot(s, &latest.change));
    let (gd, gs) = (dot(&reached.gradient, d), dot(&reached.gradient, s));
    let x = if l1 > 0.0 { &reached.at[..penalized] } else { &[] };
    let l1_slope = |v: &[f64]| {
        let non_zero = x.iter().zip(v).filter(|(x, _)| **x != 0.0);
        l1 * non_zero.map(|(x, v)| x.signum() * v).sum::<f64>()
    };
    let (slope_d, slope_s) = (gd + l1_slope(d), gs + l1_slope(s));

    // Minimise over reached + a·d + b·s, or along d alone if the plane is degenerate.
    let determinant = dd * ss - ds * ds;
    let (mut a, mut b) = match (dd > 0.0, determinant > 1e-8 * dd * ss) {
        (true, true) => (
            (ds * slope_s - ss * slope_d) / determinant,
            (ds * slope_d - dd * slope_s) / determinant,
        ),
        (true, false) => (-slope_d / dd, 0.0),
        (false, _) => (0.0, 0.0),
    };
    let trust = (REACH / a.abs().max(b.abs())).min(1.0);
    // The L1 penalty is linear only until a coefficient meets zero, so check what it really does.
    let change = |t: f64| {
        let (a, b) = (t * a, t * b);
        let norm = (0..x.len()).map(|j| (x[j] + a * d[j] + b * s[j]).abs() - x[j].abs());
        a * gd + b * gs + 0.5 * (a * a * dd + b * b * ss) + a * b * ds + l1 * norm.sum::<f64>()
    };
    let mut shares = [1.0, 0.7, 0.4, 0.1].into_iter().map(|share| share * trust);
    let share = shares.find(|&share| change(share) < 0.0).unwrap_or(0.0);
    (a, b) = (share * a, share * b);

    let combine = |latest: &[f64], momentum: &mut [f64], anchor: &mut [f64]| {
        for ((latest, momentum), anchor) in latest.iter().zip(momentum).zip(anchor) {
            *momentum = b * *momentum + (1.0 + a) * latest;
            *anchor += *momentum;
        }
    };
    combine(&latest.step, &mut momentum.step, &mut anchor.at);
    combine(&latest.change, &mut momentum.change, &mut anchor.gradient);
}
