//! The tables that ship with the examples. `examples/data/README.md` credits them.
#![allow(dead_code, reason = "each example uses a part")]

pub mod tool;

use std::path::{Path, PathBuf};

use tercet::ndarray::{Array1, Array2, Axis};
use tercet::prelude::*;

/// Measurements with a label for each row.
pub struct Dataset {
    pub names: Vec<String>,
    pub x: Array2<f64>,
    pub labels: Array1<String>,
}

/// A file among the examples' data.
pub fn shipped(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/data").join(name)
}

/// Where an example writes a file, unless it is told otherwise.
pub fn output(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/output");
    // If this fails, so does the saving, which names the cause.
    let _ = std::fs::create_dir_all(&folder);
    folder.join(name)
}

/// Saves a plot among the examples' output, and says where.
pub fn show(plot: Plot, name: &str) -> tercet::Result<()> {
    plot.save(output(name))?;
    println!("Plot: {}", output(name).display());
    Ok(())
}

/// Four measurements of 150 flowers, and their species.
pub fn iris() -> Dataset {
    Dataset::read("iris.csv", "species")
}

/// Thirteen chemical measurements of 178 wines, alcohol first, and their cultivar.
pub fn wine() -> Dataset {
    Dataset::read("wine.csv", "cultivar")
}

/// 1,797 handwritten digits of 8 × 8 pixels.
pub fn digits() -> Dataset {
    Dataset::read("digits.csv.gz", "digit")
}

impl Dataset {
    fn read(name: &str, label: &str) -> Self {
        let read = || {
            let mut table = Table::read(shipped(name))?;
            let labels = table.take_labels(label)?;
            table.to_array().map(|x| Self { names: table.names(), x, labels })
        };
        read().expect("the shipped data is intact")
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
