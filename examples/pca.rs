//! Finds the axes along which the rows of a file vary most.
//!
//! ```text
//! cargo run --release --example pca -- survey.csv --target country --components 3
//! ```

mod shared;

use std::process::ExitCode;

use clap::Parser;
use shared::tool::{Files, Outcome, exit_with};
use tercet::prelude::*;

const SHIPPED: &str = "wine.csv";

/// Fits principal components to a table, plots its rows on them, saves them, and
/// transforms a second file. With no file, it maps wines by their chemistry.
#[derive(Parser)]
struct Options {
    /// A column to colour the plot by, which takes no part in the fit
    #[arg(long, value_name = "COLUMN")]
    target: Option<String>,
    /// The number of components
    #[arg(long, default_value_t = 2)]
    components: usize,
    /// Leave the columns in their own units, as suits those that share one
    #[arg(long)]
    unscaled: bool,
    #[command(flatten)]
    files: Files,
}

fn main() -> ExitCode {
    exit_with(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let fit = match &options.files.load {
        Some(path) => FittedPipeline::load(path)?,
        None => train(options)?,
    };
    let names = || (1..=fit.model().components().nrows()).map(|axis| format!("pc{axis}"));
    options
        .files
        .apply(("pca", SHIPPED), &fit, |table| Table::from_matrix(names(), fit.predict(table)?))
}

fn train(
    Options { target, components, unscaled, files }: &Options,
) -> Outcome<FittedPipeline<PcaFit>> {
    let target = target.as_deref().or(files.file.is_none().then_some("cultivar"));
    let mut table = files.read(SHIPPED, target)?;
    let labels = match target {
        Some(target) => table.take_labels(target)?.to_vec(),
        None => vec![String::new(); table.rows()],
    };
    files.remove_identifiers(&mut table)?;
    let steps = match unscaled {
        true => Pipeline::new().step(Imputer::median()).step(OneHot::new()),
        false => files.steps(OneHot::new(), false),
    };
    let fit = steps.estimator(Pca::new(*components).show_progress()).fit_unlabeled(&table)?;

    let (pca, names) = (fit.model(), fit.names());
    let width = names.iter().map(|name| name.chars().count()).fold(17, usize::max).min(60);
    let print_row = |name: &str, values: tercet::ndarray::ArrayView1<f64>| {
        println!(
            "{name:width$}{}",
            String::from_iter(values.iter().map(|value| format!("{value:9.3}")))
        );
    };
    println!("Each axis's weight on each {}column", if *unscaled { "" } else { "scaled " });
    names
        .iter()
        .zip(pca.components().columns())
        .for_each(|(name, weights)| print_row(name, weights));
    print_row("share of variance", pca.explained_variance_ratio());

    let axis = |c: usize| {
        format!("pc{}, {:.0}% of the variance", c + 1, 100.0 * pca.explained_variance_ratio()[c])
    };
    let plot = match components {
        1 => Plot::scree(pca),
        _ => Plot::scatter(&fit.predict(&table)?, labels)?
            .title("Principal components")
            .axes(axis(0), axis(1)),
    };
    files.keep("pca", &fit, plot)?;
    Ok(fit)
}
