//! Measures of clusters.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::check_pairs;
use crate::error::{Error, Result};
use crate::matrix::{AsMatrix, AsVector, Data, Rows};

/// Each label's place among the distinct ones, and how many have each.
fn numbered<C: Ord>(labels: &impl AsVector<Elem = C>) -> (Vec<usize>, Vec<usize>) {
    let (mut places, mut sizes) = (BTreeMap::new(), Vec::new());
    let number = |label| {
        let place = *places.entry(label).or_insert(sizes.len());
        sizes.resize(sizes.len().max(place + 1), 0);
        sizes[place] += 1;
        place
    };
    (labels.as_vector().into_iter().map(number).collect(), sizes)
}

/// How well two clusterings agree on which pairs of rows belong together: 1 if wholly, and near 0
/// if only by chance. What the clusters are called does not matter.
pub fn adjusted_rand_index(
    truth: impl AsVector<Elem: Ord>,
    clusters: impl AsVector<Elem: Ord>,
) -> Result<f64> {
    let [(first, first_sizes), (second, second_sizes)] = [numbered(&truth), numbered(&clusters)];
    check_pairs(first.len(), second.len())?;
    let pairs =
        |sizes: &[usize]| sizes.iter().map(|&n| n as f64 * (n as f64 - 1.0) / 2.0).sum::<f64>();
    let both = pairs(&numbered(&Vec::from_iter(first.iter().zip(&second))).1);
    let (a, b, all) = (pairs(&first_sizes), pairs(&second_sizes), pairs(&[first.len()]));
    Ok(if both == a && both == b {
        1.0
    } else {
        (both - a * b / all) / (0.5 * (a + b) - a * b / all)
    })
}

/// The mean over the rows of (b − a)/max(a, b), where a is a row's mean distance to the rest of its
/// cluster and b that to the nearest other one. Near 1 the clusters are well apart.
///
/// A row that is alone counts as 0. It takes n² distances, and needs from 2 to n − 1 clusters.
pub fn silhouette(x: impl AsMatrix, clusters: impl AsVector<Elem: Ord>) -> Result<f64> {
    let (data, (clusters, sizes)) = (Data::unlabeled(&x)?, numbered(&clusters));
    data.check_length("the clusters", clusters.len())?;
    if !(2..clusters.len()).contains(&sizes.len()) {
        return Err(Error::Undefined {
            what: "the silhouette",
            when: "there is one cluster, or one for each row",
        });
    }
    Ok(mean_silhouette(&Rows::for_all_pairs(&data)?.0, &clusters, &sizes))
}

fn mean_silhouette(rows: &Rows, clusters: &[usize], sizes: &[usize]) -> f64 {
    const RUN: usize = 192;
    let (n, k, runs) = (rows.len(), sizes.len(), rows.runs(RUN));
    let of_run = |first: usize| {
        let own = first..n.min(first + RUN);
        let (mut sums, mut distances) = (vec![0.0; own.len() * k], Vec::new());
        rows.measure(own.clone(), (0..).step_by(RUN).zip(&runs), |i, start, squares| {
            distances.resize(squares.len(), 0.0);
            crate::kernel::combine(squares, &mut distances, |square, distance| {
                *distance = if square > 0.0 { square } else { 0.0 }.sqrt()
            });
            distances.get_mut(i.wrapping_sub(start)).into_iter().for_each(|own| *own = 0.0);
            let sums = &mut sums[(i - first) * k..][..k];
            distances
                .iter()
                .zip(&clusters[start..])
                .for_each(|(distance, &cluster)| sums[cluster] += distance);
        });
        let of_row = |(sums, &own): (&[f64], &usize)| {
            let within = sums[own] / (sizes[own] - 1) as f64;
            let beside = (0..k)
                .filter(|&c| c != own)
                .map(|c| sums[c] / sizes[c] as f64)
                .fold(f64::INFINITY, f64::min);
            Some((beside - within) / within.max(beside))
                .filter(|width| width.is_finite())
                .unwrap_or(0.0)
        };
        sums.chunks(k).zip(&clusters[own]).map(of_row).sum::<f64>()
    };
    crate::kernel::sum(&(0..n).into_par_iter().step_by(RUN).map(of_run).collect::<Vec<_>>())
        / n as f64
}
