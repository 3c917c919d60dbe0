//! The tables that ship with the examples. `examples/data/README.md` credits them.
#![allow(dead_code, reason = "each example uses a part")]

use std::io::Read;

use tercet::ndarray::{Array1, Array2, Axis};

/// Measurements with a label for each row.
pub struct Table {
    pub names: Vec<String>,
    pub x: Array2<f64>,
    pub labels: Array1<String>,
}

/// Four measurements of 150 flowers, and their species.
pub fn iris() -> Table {
    Table::parse(include_str!("../data/iris.csv"))
}

/// Thirteen chemical measurements of 178 wines, alcohol first, and their cultivar.
pub fn wine() -> Table {
    Table::parse(include_str!("../data/wine.csv"))
}

/// 1,797 handwritten digits of 8 × 8 pixels.
pub fn digits() -> Table {
    let mut text = String::new();
    let mut gzip = flate2::read::GzDecoder::new(&include_bytes!("../data/digits.csv.gz")[..]);
    gzip.read_to_string(&mut text).expect("the file is intact");
    Table::parse(&text)
}

impl Table {
    fn parse(text: &str) -> Self {
        let split = |line| str::rsplit_once(line, ',').expect("the label comes last");
        let (cells, labels): (Vec<_>, Vec<_>) = text.lines().map(split).unzip();
        let names: Vec<String> = cells[0].split(',').map(String::from).collect();
        let values = cells[1..].iter().flat_map(|row| row.split(','));
        let values = values.map(|cell| cell.parse().expect("a number")).collect();
        Self {
            x: Array2::from_shape_vec((cells.len() - 1, names.len()), values).expect("full rows"),
            labels: labels[1..].iter().map(|label| label.to_string()).collect(),
            names,
        }
    }

    /// Every `step`th row, and the others.
    pub fn split(&self, step: usize) -> (Self, Self) {
        let (picked, others): (Vec<_>, Vec<_>) = (0..self.x.nrows()).partition(|i| i % step == 0);
        let rows = |rows: &[usize]| Self {
            names: self.names.clone(),
            x: self.x.select(Axis(0), rows),
            labels: self.labels.select(Axis(0), rows),
        };
        (rows(&picked), rows(&others))
    }

    /// Takes the first column out, as a target to predict from the rest.
    pub fn take_first_column(&mut self) -> Array1<f64> {
        let column = self.x.column(0).to_owned();
        self.x.remove_index(Axis(1), 0);
        self.names.remove(0);
        column
    }
}

/// The share of labels that were predicted.
pub fn accuracy(predicted: &Array1<String>, labels: &Array1<String>) -> f64 {
    predicted.iter().zip(labels).filter(|(a, b)| a == b).count() as f64 / labels.len() as f64
}

/// The root of the mean squared error.
pub fn rmse(predicted: &Array1<f64>, y: &Array1<f64>) -> f64 {
    ((predicted - y).pow2().sum() / y.len() as f64).sqrt()
}
