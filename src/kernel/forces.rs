//! Sums over pairs of points on a map. Coordinates are stored axis by axis.

use pulp::Simd;

use super::{dispatch::dispatch, vector::Vector};

/// For point `i` and its wanted distances δ to all: writes Σ (δ/d)·(xᵢ − xⱼ), and gives Σ (d − δ)².
/// `scratch` is as long as `wanted`.
pub(crate) fn guttman_row(
    axes: &[f64],
    i: usize,
    wanted: &[f64],
    scratch: &mut [f64],
    out: &mut [f64],
) -> f64 {
    dispatch!(|simd| {
        let (n, lanes, zero) =
            (wanted.len(), Vector::<f64, _>::lanes(simd), Vector::splat(simd, 0.0));
        scratch.fill(0.0);
        for axis in axes.chunks_exact(n) {
            let own = axis[i];
            scratch.iter_mut().zip(axis).for_each(|(square, x)| *square += (own - x) * (own - x));
        }
        let mut stress = zero;
        for (squares, wanted) in scratch.chunks_mut(lanes).zip(wanted.chunks(lanes)) {
            let (distance, wanted) =
                (Vector::load_up_to(simd, squares).sqrt(), Vector::load_up_to(simd, wanted));
            stress = (distance - wanted).mul_add(distance - wanted, stress);
            zero.if_less(distance, wanted / distance, zero).store_up_to(squares);
        }
        for (axis, out) in axes.chunks_exact(n).zip(out) {
            let (own, mut sums) = (axis[i], [0.0; 16]);
            let ((many, tail), (ratios, last_ratios)) =
                (axis.as_chunks::<16>(), scratch.as_chunks::<16>());
            for (x, ratios) in many.iter().zip(ratios) {
                for at in 0..16 {
                    sums[at] += ratios[at] * (own - x[at]);
                }
            }
            *out = sums.iter().sum::<f64>()
                + tail.iter().zip(last_ratios).map(|(x, ratio)| ratio * (own - x)).sum::<f64>();
        }
        stress.sum()
    })
}

/// The points whose repulsion is summed together.
pub(crate) const GROUP: usize = 32;

/// A point, or many at their centre of mass.
#[derive(Clone, Copy)]
pub(crate) struct Source<const D: usize> {
    pub at: [f32; D],
    pub mass: f32,
}

/// With q = 1/(1 + d²), each target's Σ mass·q²·(target − source) and Σ mass·q.
pub(crate) fn repulsion<const D: usize>(
    targets: &[[f32; GROUP]; D],
    sources: &[Source<D>],
) -> ([[f32; GROUP]; D], [f32; GROUP]) {
    #[inline(always)]
    fn run<S: Simd, const D: usize>(
        simd: S,
        targets: &[[f32; GROUP]; D],
        sources: &[Source<D>],
    ) -> ([[f32; GROUP]; D], [f32; GROUP]) {
        let (lanes, zero) = (Vector::<f32, S>::LANES, Vector::splat(simd, 0.0_f32));
        let (mut forces, mut totals, one) = ([[0.0; GROUP]; D], [0.0; GROUP], zero.constant(1.0));
        for first in (0..GROUP).step_by(lanes) {
            let (mut own, mut force, mut total) = ([zero; D], [zero; D], zero);
            for d in 0..D {
                own[d] = Vector::load(simd, &targets[d][first..]);
            }
            for source in sources {
                let (mut gap, mut divisor) = ([zero; D], one);
                for d in 0..D {
                    gap[d] = own[d] - Vector::splat(simd, source.at[d]);
                    divisor = gap[d].mul_add(gap[d], divisor);
                }
                let q = one / divisor;
                let weighted = q * Vector::splat(simd, source.mass);
                total = total + weighted;
                for d in 0..D {
                    force[d] = gap[d].mul_add(weighted * q, force[d]);
                }
            }
            total.store(&mut totals[first..]);
            for d in 0..D {
                force[d].store(&mut forces[d][first..]);
            }
        }
        (forces, totals)
    }
    dispatch!(|simd| run(simd, targets, sources))
}

/// Eight neighbours of a point, and how much each attracts it. Spare ones have no weight.
#[derive(Clone, Copy, Default)]
pub(crate) struct Links {
    pub to: [u32; 8],
    pub weights: [f32; 8],
}

/// For the points from `first` on, whose links run between `starts`: Σ weight·q·(own − other).
pub(crate) fn attraction<const D: usize>(
    points: &[[f32; D]],
    first: usize,
    (starts, links): (&[usize], &[Links]),
    out: &mut [[f32; D]],
) {
    dispatch!(|_simd| for (i, out) in (first..).zip(out) {
        let (own, mut sums) = (points[i], [[0.0_f32; 8]; D]);
        for Links { to, weights } in &links[starts[i]..starts[i + 1]] {
            let mut gaps = [[0.0; 8]; D];
            for at in 0..8 {
                let other = points[to[at] as usize];
                for d in 0..D {
                    gaps[d][at] = other[d];
                }
            }
            let mut divisors = [1.0_f32; 8];
            for d in 0..D {
                for at in 0..8 {
                    gaps[d][at] = own[d] - gaps[d][at];
                    divisors[at] += gaps[d][at] * gaps[d][at];
                }
            }
            for at in 0..8 {
                divisors[at] = weights[at] / divisors[at];
            }
            for d in 0..D {
                for at in 0..8 {
                    sums[d][at] += divisors[at] * gaps[d][at];
                }
            }
        }
        *out = sums.map(|sums| sums.iter().sum());
    })
}
