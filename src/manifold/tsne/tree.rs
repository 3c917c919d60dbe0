//! The repulsion among all points, with far ones taken in bulk (Barnes and Hut, 1986).
//!
//! A group of close points walks the tree once and shares the list of what it met, so that the
//! arithmetic runs on whole vectors (Barnes, 1990).

use rayon::prelude::*;

use crate::kernel::{self, GROUP, Source};

const LEAF: usize = 8;

/// A balanced tree of boxes, in preorder. Its shape is fixed; sorting decides which points fill it.
pub(super) struct Tree<const D: usize> {
    nodes: Vec<Node<D>>,
    /// The node of each run of `GROUP` points.
    groups: Vec<usize>,
    /// The points in the order of the leaves, each with its own number.
    sorted: Vec<([f32; D], u32)>,
}

#[derive(Clone, Copy)]
struct Node<const D: usize> {
    bulk: Source<D>,
    low: [f32; D],
    high: [f32; D],
    /// The square of the box's diagonal.
    size: f32,
    first: u32,
    /// The next node that is not below this one.
    skip: u32,
}

/// Where a run of points is split: between groups, or else between leaves.
fn middle(length: usize) -> usize {
    length.div_ceil(2).next_multiple_of(if length > GROUP { GROUP } else { LEAF })
}

impl<const D: usize> Tree<D> {
    pub fn new(points: usize) -> Self {
        let sorted = (0..points as u32).map(|number| ([0.0; D], number)).collect();
        let mut tree = Self { nodes: Vec::new(), groups: Vec::new(), sorted };
        tree.grow(0, points);
        tree
    }

    fn grow(&mut self, first: usize, length: usize) {
        let at = self.nodes.len();
        if length <= GROUP && first == GROUP * self.groups.len() {
            self.groups.push(at);
        }
        let bulk = Source { at: [0.0; D], mass: length as f32 };
        self.nodes.push(Node {
            bulk,
            low: [0.0; D],
            high: [0.0; D],
            size: 0.0,
            first: first as u32,
            skip: 0,
        });
        if length > LEAF {
            self.grow(first, middle(length));
            self.grow(first + middle(length), length - middle(length));
        }
        self.nodes[at].skip = self.nodes.len() as u32;
    }

    /// Fits the boxes to `points`. They are right without sorting, but tighter with it.
    pub fn update(&mut self, points: &[[f32; D]], sorts: bool) {
        self.sorted.iter_mut().for_each(|(at, number)| *at = points[*number as usize]);
        if sorts {
            sort(&mut self.sorted);
        }
        for at in (0..self.nodes.len()).rev() {
            let Node { first, skip, bulk, .. } = self.nodes[at];
            let (mut low, mut high, mut center) =
                ([f32::INFINITY; D], [f32::NEG_INFINITY; D], [0.0; D]);
            let mut cover = |from: [f32; D], to: [f32; D], part: Source<D>| {
                for d in 0..D {
                    (low[d], high[d]) = (lesser(low[d], from[d]), -lesser(-high[d], -to[d]));
                    center[d] += part.at[d] * part.mass;
                }
            };
            if skip as usize == at + 1 {
                self.sorted[first as usize..][..bulk.mass as usize]
                    .iter()
                    .for_each(|&(at, _)| cover(at, at, Source { at, mass: 1.0 }));
            } else {
                for child in [&self.nodes[at + 1], &self.nodes[self.nodes[at + 1].skip as usize]] {
                    cover(child.low, child.high, child.bulk);
                }
            }
            let size = (0..D).map(|d| (high[d] - low[d]).powi(2)).sum();
            self.nodes[at] = Node {
                bulk: Source { at: center.map(|sum| sum / bulk.mass), ..bulk },
                low,
                high,
                size,
                first,
                skip,
            };
        }
    }

    /// Writes each point's Σ q²·(own − other), and returns Σ q over all ordered pairs. A box counts
    /// as one point if its diagonal is under `angle` times its distance.
    pub fn repel(&self, angle: f32, forces: &mut [[f32; D]]) -> f64 {
        let of_group = |sources: &mut Vec<Source<D>>,
                        (&group, members): (&usize, &[([f32; D], u32)])| {
            self.gather(&self.nodes[group], angle * angle, sources);
            let targets = std::array::from_fn(|d| {
                std::array::from_fn(|at| members[at.min(members.len() - 1)].0[d])
            });
            kernel::repulsion(&targets, sources)
        };
        let groups = self.groups.par_iter().zip(self.sorted.par_chunks(GROUP)).with_min_len(8);
        let (found, mut total): (Vec<_>, _) = (groups.map_init(Vec::new, of_group).collect(), 0.0);
        for ((force, sums), members) in found.iter().zip(self.sorted.chunks(GROUP)) {
            for (at, &(_, number)) in members.iter().enumerate() {
                forces[number as usize] = std::array::from_fn(|d| force[d][at]);
                // Each point has also met itself.
                total += f64::from(sums[at]) - 1.0;
            }
        }
        total.max(1e-6)
    }

    fn gather(&self, group: &Node<D>, squared_angle: f32, sources: &mut Vec<Source<D>>) {
        sources.clear();
        let mut at = 0;
        while let Some(node) = self.nodes.get(at) {
            let gap = |d: usize| {
                -lesser(
                    lesser(node.bulk.at[d] - group.low[d], group.high[d] - node.bulk.at[d]),
                    0.0,
                )
            };
            // q is smooth within a distance of about 1, so tiny boxes are far even from within.
            if node.size < squared_angle * (0..D).fold(0.1, |sum, d| sum + gap(d) * gap(d)) {
                sources.push(node.bulk);
                at = node.skip as usize;
                continue;
            }
            at += 1;
            if node.skip as usize == at {
                let points = &self.sorted[node.first as usize..][..node.bulk.mass as usize];
                sources.extend(points.iter().map(|&(at, _)| Source { at, mass: 1.0 }));
            }
        }
    }
}

#[inline]
fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// Halves the points across their box's longest side, again and again.
fn sort<const D: usize>(points: &mut [([f32; D], u32)]) {
    if points.len() <= LEAF {
        return;
    }
    let side = |d: usize| {
        let (low, high) =
            points.iter().fold((f32::INFINITY, f32::INFINITY), |(low, high), (at, _)| {
                (lesser(low, at[d]), lesser(high, -at[d]))
            });
        -high - low
    };
    let sides: [f32; D] = std::array::from_fn(side);
    let longest = (1..D).fold(0, |longest, d| if sides[d] > sides[longest] { d } else { longest });
    let half = middle(points.len());
    points.select_nth_unstable_by(half, |a, b| a.0[longest].total_cmp(&b.0[longest]));
    match points.split_at_mut(half) {
        (left, right) if half > 1000 => _ = rayon::join(|| sort(left), || sort(right)),
        (left, right) => [left, right].into_iter().for_each(sort),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matrix::tall::random_directions;

    #[test]
    fn the_repulsion_is_the_sum_over_all_pairs_and_near_it_at_an_angle() {
        let mut random = random_directions(1, 1);
        let points: Vec<[f32; 2]> =
            (0..1003).map(|_| [(); 2].map(|()| 20.0 * random() as f32)).collect();
        let (mut exact, mut total) = (vec![[0.0; 2]; points.len()], -(points.len() as f64));
        for (own, force) in points.iter().zip(&mut exact) {
            for other in &points {
                let gap = [own[0] - other[0], own[1] - other[1]];
                let q = (1.0 + gap[0] * gap[0] + gap[1] * gap[1]).recip();
                (*force, total) = ([0, 1].map(|d| force[d] + q * q * gap[d]), total + f64::from(q));
            }
        }
        let (mut tree, mut forces) = (Tree::new(points.len()), exact.clone());
        tree.update(&points, true);
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        one_thread.install(|| {
            kernel::on_every_path(|| {
                for (angle, tolerance) in [(0.0, 1e-5), (0.7, 2e-2)] {
                    assert!((tree.repel(angle, &mut forces) / total - 1.0).abs() < tolerance);
                    let pairs = forces.as_flattened().iter().zip(exact.as_flattened());
                    assert!(pairs.into_iter().all(|(a, b)| f64::from(a - b).abs() < tolerance));
                }
            })
        });
    }
}
