//! Pictures of data and fits, as SVG: [`Plot`]. Needs the feature `plot`.

mod axes;
mod draw;
mod kinds;
mod labels;

use std::path::Path;

use crate::error::Result;
use crate::file;

/// A picture, made by one of the constructors and then [saved](Self::save).
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let points = array![[0.0, 0.0], [1.0, 2.0], [2.0, 1.0]];
/// let plot = Plot::scatter(&points, ["猫", "狗", "猫"])?.title("Pets").axes("age", "weight");
/// assert!(plot.to_svg()?.contains("狗"));
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// Text stays text, in any script: it is escaped, and drawn with the viewer's fonts. Points that
/// would hide each other are drawn once, so a million make a file of modest size.
#[derive(Clone, Debug, Default)]
#[must_use = "a plot does nothing until it is saved"]
pub struct Plot {
    title: String,
    axes: [String; 2],
    is_logarithmic: [bool; 2],
    /// Whether a unit is as long on both axes, as on a map.
    keeps_shape: bool,
    series: Vec<Series>,
    /// A name beside each point of the first series.
    names: Vec<String>,
}

#[derive(Clone, Debug)]
struct Series {
    /// Its entry in the legend, if it is not empty.
    name: String,
    points: Vec<[f64; 2]>,
    style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Style {
    Dots,
    Line,
    /// A grey line to compare with.
    Guide,
}

impl Plot {
    /// An empty plot, to add [lines](Self::line) and [dots](Self::dots) to.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the title.
    pub fn title(self, title: impl ToString) -> Self {
        Self { title: title.to_string(), ..self }
    }

    /// Names the horizontal and the vertical axis.
    pub fn axes(self, horizontal: impl ToString, vertical: impl ToString) -> Self {
        Self { axes: [horizontal.to_string(), vertical.to_string()], ..self }
    }

    /// Says which axes are logarithmic. One stays linear unless all its values are positive.
    pub fn logarithmic(self, horizontal: bool, vertical: bool) -> Self {
        Self { is_logarithmic: [horizontal, vertical], ..self }
    }

    /// Makes a unit as long on both axes, as on a map.
    pub fn keep_shape(self) -> Self {
        Self { keeps_shape: true, ..self }
    }

    /// Adds a line through `points`, with a `name` in the legend unless that is empty.
    pub fn line(self, name: impl ToString, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        self.with(name, points, Style::Line)
    }

    /// Adds a dot at each of `points`, likewise.
    pub fn dots(self, name: impl ToString, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        self.with(name, points, Style::Dots)
    }

    fn with(
        mut self,
        name: impl ToString,
        points: impl IntoIterator<Item = [f64; 2]>,
        style: Style,
    ) -> Self {
        self.series.push(Series {
            name: name.to_string(),
            points: points.into_iter().collect(),
            style,
        });
        self
    }

    /// The picture. It fails if a point is not finite.
    pub fn to_svg(&self) -> Result<String> {
        draw::svg(self)
    }

    /// Writes the picture. If that fails, a file that was there before is left as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let svg = self.to_svg()?;
        file::save(path.as_ref(), |out| out.write_all(svg.as_bytes()))
    }
}
