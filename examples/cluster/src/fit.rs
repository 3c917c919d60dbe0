//! The three fits. Each has the engine sum up the rows, and leaves the rest to tercet.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use tercet::{logistic::Sweep, prelude::*};
use tokio::runtime::Runtime;

use crate::source::{Files, Source};

#[derive(Args)]
pub struct Common {
    #[command(flatten)]
    files: Files,
    /// Save the model here
    #[arg(long, value_name = "FILE")]
    save: PathBuf,
}

#[derive(Args)]
pub struct Regression {
    /// The column to predict
    #[arg(long, value_name = "COLUMN")]
    target: String,
    /// The strength of an L2 prior, on the columns as they are
    #[arg(long, value_name = "ALPHA", default_value_t = 0.0)]
    ridge: f64,
    /// The strength of an L1 prior instead
    #[arg(long, value_name = "ALPHA", conflicts_with = "ridge")]
    lasso: Option<f64>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct Classification {
    /// The column to predict
    #[arg(long, value_name = "COLUMN")]
    target: String,
    /// The strength of an L2 prior, on the columns as they are [default: 1/rows]
    #[arg(long, value_name = "ALPHA")]
    ridge: Option<f64>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct Axes {
    /// How many axes to keep
    #[arg(long, default_value_t = 2)]
    components: usize,
    #[command(flatten)]
    common: Common,
}

impl Regression {
    pub fn run(&self, runtime: &Runtime) -> Result<()> {
        let source = self.common.open(runtime, Some(&self.target))?;
        let digest = source.add_to(Digest::new())?;
        let fit = match self.lasso {
            Some(alpha) => Lasso::new(alpha).fit_digest(&digest)?,
            None => Ridge::new(self.ridge).fit_digest(&digest)?,
        };
        let fit = FittedPipeline::with_names(source.features(), fit)?;
        println!("From {} rows\n{}", digest.rows(), fit.coefficients()?);
        self.common.save(&fit)
    }
}

impl Classification {
    pub fn run(&self, runtime: &Runtime) -> Result<()> {
        let (source, mut sweeps) = (self.common.open(runtime, Some(&self.target))?, 0);
        let read = |sweep: &mut _| {
            sweeps += 1;
            eprintln!("Sweep {sweeps}");
            let all = source.add_to(Sweep::clone(sweep));
            sweep.merge(&all.map_err(|cause| tercet::Error::Custom(cause.into()))?)
        };
        let fit = match self.ridge {
            Some(alpha) => LogisticRegression::new().prior(L2(alpha)).fit_batches(read)?,
            None => LogisticRegression::new().fit_batches(read)?,
        };
        let fit = FittedPipeline::with_names(source.features(), fit)?;
        println!("{}", fit.coefficients()?);
        self.common.save(&fit)
    }
}

impl Axes {
    pub fn run(&self, runtime: &Runtime) -> Result<()> {
        let source = self.common.open(runtime, None)?;
        let fit = Pca::new(self.components).fit_digest(&source.add_to(Digest::new())?)?;
        println!("Shares of the variance: {:.4}", fit.explained_variance_ratio());
        self.common.save(&FittedPipeline::with_names(source.features(), fit)?)
    }
}

impl Common {
    fn open<'a>(&self, runtime: &'a Runtime, target: Option<&str>) -> Result<Source<'a>> {
        // Better now than after hours of reading.
        let path = std::path::absolute(&self.save)?;
        let can_save = path.parent().is_some_and(|folder| folder.is_dir()) && !path.is_dir();
        ensure!(can_save, "{} is not a file in a folder that exists", self.save.display());
        let is_input =
            |path: PathBuf| self.files.paths().is_ok_and(|inputs| inputs.contains(&path));
        ensure!(
            !path.canonicalize().is_ok_and(is_input),
            "{} is an input, and would be overwritten",
            self.save.display()
        );
        runtime.block_on(Source::open(&self.files, target, runtime))
    }

    fn save(&self, fit: &(impl Persist + serde::Serialize)) -> Result<()> {
        fit.save(&self.save)?;
        println!("Model: {}", self.save.display());
        Ok(())
    }
}
