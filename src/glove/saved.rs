//! How a fit is stored.

use std::borrow::Cow;

use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

use super::{Factors, FittedGlove, GloveModel};
use crate::error::{Result, consistent};
use crate::estimator::Fitted;
use crate::file::{numbers::Rows, persist, stored_as};
use crate::optimizer::Report;
use crate::word2vec::WordVectors;

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    model: GloveModel,
    words: Vec<Cow<'a, str>>,
    rows: [Rows<'a, f32>; 2],
    biases: [Rows<'a, f32>; 2],
    report: Cow<'a, Report>,
}

impl<'a> Stored<'a> {
    fn of(FittedGlove(Fitted { model, params, report }): &'a FittedGlove) -> Self {
        Self {
            model: *model,
            words: params.vectors.words().map(Cow::from).collect(),
            rows: params.rows.each_ref().map(|rows| rows.view().into()),
            biases: params
                .biases
                .each_ref()
                .map(|biases| biases.view().insert_axis(Axis(1)).into()),
            report: Cow::Borrowed(report),
        }
    }

    fn restore(self) -> Result<FittedGlove> {
        let both = |[first, second]: [Rows<f32>; 2], columns: usize| {
            let both = [Array2::try_from(first)?, Array2::try_from(second)?];
            let fits = both.iter().all(|rows| rows.dim() == (self.words.len(), columns));
            consistent(fits, "two vectors and two biases for each word").map(|()| both)
        };
        let rows = both(self.rows, self.model.dimension)?;
        let biases = both(self.biases, 1)?.map(|biases| biases.remove_axis(Axis(1)));
        let vectors = WordVectors::new(self.words, &rows[0] + &rows[1])?;
        let (params, report) = (Factors { rows, biases, vectors }, self.report.into_owned());
        Ok(FittedGlove(Fitted { model: self.model, params, report }))
    }
}

stored_as!(FittedGlove, Stored);
persist!(FittedGlove);
