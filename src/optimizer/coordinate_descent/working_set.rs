//! Proximal Newton steps on a working set of coefficients (Yuan, Ho and Lin, 2012).

use super::{columns, gram::SetGram};
use crate::error::Result;
use crate::kernel::{self, dot};
use crate::loss::Curvature;
use crate::matrix::{Moments, Origin, RowWeights};
use crate::model::{Coefficients, Differentiable, Linear, LinearTarget};
use crate::optimizer::curved::Curved;
use crate::optimizer::landscape::Point;
use crate::optimizer::line_search::{self, Directions, Proposal};
use crate::optimizer::quadratic::{Quadratic, coordinate_minimum};
use crate::optimizer::{Monitor, Objective, Report};
use crate::prior::Penalty;

type Visit<'a> = dyn FnMut(&Coefficients, Report) -> Result<()> + 'a;

pub(super) fn descend<T: LinearTarget, L: Curvature<T>, P>(
    objective: &Objective<f64, Linear<T>, L, P>,
    stages: Vec<(Penalty, Monitor)>,
    params: &mut Coefficients,
    visit: &mut Visit,
) -> Result<()> {
    objective.model.recenter(params, objective.data, Origin::ITERATIVE_REACH);
    // The search adds the penalty itself, so that one evaluation serves two stages.
    let mut unpenalized = objective.penalty_only();
    unpenalized.penalty = Penalty::default();
    descend_curved(Curved::new(&unpenalized, &mut params.clone()), stages, params, visit)
}

fn descend_curved(
    mut curved: Curved,
    stages: Vec<(Penalty, Monitor)>,
    params: &mut Coefficients,
    visit: &mut Visit,
) -> Result<()> {
    let mut point = Point::new(params.as_ref().to_vec());
    curved.evaluate(&mut point)?;
    point.check_finite()?;
    let mut search =
        Search { units: Units::new(&curved, point.value)?, curved, gram: SetGram::default() };
    for (penalty, monitor) in stages {
        point.value += penalty.value(search.weights(&point))
            - search.curved.penalty.value(search.weights(&point));
        search.curved.penalty = penalty;
        let report = line_search::descend(&mut search, &mut point, monitor)?;
        params.as_mut().copy_from_slice(&point.at);
        visit(params, report)?;
    }
    Ok(())
}

/// How the columns bend the objective at the start, which is enough to compare them by.
pub(super) struct Units {
    /// From the search's origin.
    pub means: Vec<f64>,
    curvatures: Vec<f64>,
    mass: f64,
    /// An objective below this counts as zero.
    negligible: f64,
}

impl Units {
    fn new(curved: &Curved, value: f64) -> Result<Self> {
        curved.with_row_curvatures(|rows| {
            let weights = RowWeights::of(rows);
            let moments = Moments::of(curved.x, weights, curved.shape.center)?;
            Ok(Self {
                means: moments.means_from(curved.origin()),
                curvatures: moments.variances.iter().map(|v| v * weights.total).collect(),
                mass: weights.total,
                negligible: curved.landscape.negligible(value),
            })
        })
    }
}

/// The gradients of its points leave out the whole penalty.
struct Search<'a> {
    curved: Curved<'a>,
    units: Units,
    gram: SetGram,
}

/// How far the coefficients are from their minimum, and which of them to work on.
struct Review {
    chosen: Vec<usize>,
    /// Whether that includes every one that would leave zero.
    is_complete: bool,
    /// The largest move of one coefficient, and the size of them all, in units of the scores.
    largest_move: f64,
    size: f64,
}

impl Search<'_> {
    fn weights<'p>(&self, point: &'p Point) -> &'p [f64] {
        &point.at[..point.at.len() - self.curved.shape.outputs]
    }

    /// Chooses the non-zero coefficients, and up to half as many again of those closest to leaving zero.
    fn review(&self, point: &Point) -> Review {
        let (k, penalty, Units { means, curvatures, mass, .. }) =
            (self.curved.shape.outputs, self.curved.penalty, &self.units);
        let (w, mut chosen, mut others) = (self.weights(point), Vec::new(), Vec::new());
        let (b, b_slopes) = (&point.at[w.len()..], &point.gradient[w.len()..]);
        let (mut largest, mut size) = (dot(b_slopes, b_slopes) / mass, mass * dot(b, b));
        for (j, &curvature) in curvatures.iter().enumerate().filter(|(_, c)| **c > 0.0) {
            for (at, b_slope) in (j * k..).zip(b_slopes) {
                let slope = point.gradient[at] - means[j] * b_slope;
                if w[at] != 0.0 {
                    chosen.push(at);
                } else if slope.abs() > 0.97 * penalty.l1 {
                    others.push(((slope.abs() - penalty.l1) / curvature.sqrt(), at));
                } else {
                    continue;
                }
                let step = coordinate_minimum(penalty, w[at], slope, curvature) - w[at];
                largest = largest.max(step * step * (curvature + penalty.l2));
                size += w[at] * w[at] * curvature;
            }
        }
        let (room, mut is_complete) = ((chosen.len() / 2).max(100), true);
        if room < others.len() && penalty.l1 > 0.0 {
            let (_, best_left_out, _) =
                others.select_nth_unstable_by(room, |a, b| b.0.total_cmp(&a.0));
            is_complete = best_left_out.0 <= 0.0;
            others.truncate(room);
        }
        chosen.extend(others.iter().map(|&(_, at)| at));
        chosen.sort_unstable();
        Review { chosen, is_complete, largest_move: largest.sqrt(), size: size.sqrt() }
    }

    /// The step for one score, from the Gram matrix of the chosen columns.
    fn step_by_gram(
        &mut self,
        point: &Point,
        chosen: &[usize],
        tolerance: f64,
        step: &mut [f64],
    ) -> Result<()> {
        let (curved, p) = (&self.curved, self.curved.x.columns());
        self.gram.update(curved, chosen)?;
        let (SetGram { columns: chosen, means, .. }, b_slope) = (&self.gram, point.gradient[p]);
        let start = chosen.iter().map(|&j| point.at[j]).collect();
        let slopes = chosen.iter().zip(means).map(|(&j, mean)| point.gradient[j] - mean * b_slope);
        let end = Quadratic::new(&self.gram.products(), curved.penalty, start, slopes.collect())
            .solve(tolerance);
        step[p] = -b_slope / kernel::sum(&curved.curvatures);
        for ((&j, w), mean) in chosen.iter().zip(end).zip(means) {
            step[j] = w - point.at[j];
            step[p] -= mean * step[j];
        }
        Ok(())
    }
}

impl Directions for Search<'_> {
    fn evaluate(&mut self, point: &mut Point) -> Result<()> {
        self.curved.evaluate(point)?;
        point.value += self.curved.penalty.value(self.weights(point));
        Ok(())
    }

    fn propose(&mut self, point: &Point, tolerance: f64, step: &mut [f64]) -> Result<Proposal> {
        let Review { chosen, is_complete, largest_move, size } = self.review(point);
        let resolution = 16.0 * f64::EPSILON * size;
        let scale = (2.0 * (point.value.abs() + self.units.negligible)).sqrt();
        let error = (largest_move - resolution).max(0.0) / scale;
        if error <= tolerance {
            return Ok(Proposal { promise: 0.0, error, resolution });
        }

        // A large set, or one that leaves out useful columns, is not worth solving exactly.
        let share = match (is_complete, chosen.len()) {
            (false, _) => 0.1,
            (true, 257..) => 0.03,
            (true, _) => error.min(1e-3),
        };
        let inner = (share * largest_move).max(0.1 * tolerance * scale);
        let (x, m) = (self.curved.x, chosen.len());
        step.fill(0.0);
        if self.curved.shape.outputs == 1
            && (1..=SetGram::MOST_COLUMNS).contains(&m)
            && m * m <= 8 * x.entries().max(1 << 15)
        {
            self.step_by_gram(point, &chosen, inner, step)?;
        } else {
            columns::step(&self.curved, &self.units, point, &chosen, inner, step);
        }

        let Penalty { l1, l2 } = self.curved.penalty;
        let change = |(&w, &d): (&f64, &f64)| {
            // Subtracting two norms would lose a small step.
            let of_norm = if w * (w + d) > 0.0 { d * w.signum() } else { (w + d).abs() - w.abs() };
            l1 * of_norm + l2 * w * d
        };
        let of_penalty: Vec<f64> = self
            .weights(point)
            .iter()
            .zip(&*step)
            .filter(|(_, d)| **d != 0.0)
            .map(change)
            .collect();
        let promise = -dot(&point.gradient, step) - kernel::sum(&of_penalty);
        Ok(Proposal { promise: promise.max(f64::MIN_POSITIVE), error, resolution })
    }
}
