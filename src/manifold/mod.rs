//! Maps of rows in two or three dimensions: [`Mds`] keeps their distances, and [`Tsne`] their
//! neighbours.
//!
//! Both place the rows that they are fitted on, and no others. `docs/maps.md` derives them.

mod mds;
mod neighbors;
mod smacof;
mod tsne;

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

pub use self::mds::{Configuration, Mds, MdsFit};
pub use self::smacof::Smacof;
pub use self::tsne::{BarnesHut, Neighborhoods, Tsne, TsneFit};
use crate::error::{Error, Result};
use crate::file::numbers;
use crate::kernel::Float;
use crate::matrix::{Data, Matrix, PrincipalAxes, narrowed};
use crate::optimizer::Report;

/// A point for each row, and how they were found.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "F: Float")]
struct Map<F> {
    #[serde(with = "numbers::matrix")]
    points: Array2<F>,
    report: Report,
}

impl<F: Float> Map<F> {
    fn new(points: Array2<f64>, report: Report) -> Result<Self> {
        Ok(Self { points: narrowed(points)?, report })
    }
}

/// Each row's first principal components; zeros where the data has too few.
fn principal_coordinates(data: &Data, dimensions: usize) -> Result<Array2<f64>> {
    let x = data.input();
    let k = dimensions.min(x.rows()).min(x.columns());
    let PrincipalAxes { axes, moments, .. } = PrincipalAxes::roughly(data, true, k)?;
    let projection = moments.projection::<f64>(axes.vectors.view());
    Ok(oriented(
        x.affine(projection.origin.as_ref(), &projection.weights, &projection.offsets)?.view(),
        dimensions,
    ))
}

/// Pads the coordinates with zeros, and turns each axis so that its farthest point is positive.
fn oriented(coordinates: ArrayView2<f64>, dimensions: usize) -> Array2<f64> {
    let mut points = Array2::zeros((coordinates.nrows(), dimensions));
    for (mut axis, found) in points.columns_mut().into_iter().zip(coordinates.columns()) {
        let reach = found.fold(0.0, |reach, x| x.abs().max(reach));
        let farthest = found.iter().find(|x| x.abs() > (1.0 - 1e-6) * reach);
        axis.assign(&(&found * farthest.map_or(1.0, |x| x.signum())));
    }
    points
}

/// What a map predicts for the rows that it was fitted on is their points.
fn points_of(points: &Array2<f64>, x: &Matrix) -> Result<Array2<f64>> {
    match x.rows() == points.nrows() {
        true => Ok(points.clone()),
        false => {
            Err(Error::WrongCount { input: "rows", expected: points.nrows(), found: x.rows() })
        }
    }
}
