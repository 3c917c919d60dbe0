//! Fits tercet's models to Parquet or CSV files, on embedded DataFusion or on a Ballista cluster.

mod aggregate;
mod columns;
mod fit;
mod servers;
mod source;

use std::process::ExitCode;

use clap::Parser;
use tokio::runtime::Runtime;

/// Fits tercet's models to Parquet or CSV files, here or on a Ballista cluster.
#[derive(Parser)]
enum Command {
    /// Predict a number, by least squares, ridge or the lasso: one pass
    Regression(fit::Regression),
    /// Predict a label, by logistic regression: about eight passes
    Classification(fit::Classification),
    /// Find the principal axes: one pass
    Pca(fit::Axes),
    /// Run a Ballista scheduler that knows tercet's aggregates
    Scheduler(servers::Scheduler),
    /// Run a Ballista executor that knows them
    Executor(servers::Executor),
}

fn main() -> ExitCode {
    env_logger::init();
    if let Err(error) = run(Command::parse()) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(command: Command) -> anyhow::Result<()> {
    let runtime = Runtime::new()?;
    match command {
        Command::Regression(job) => job.run(&runtime),
        Command::Classification(job) => job.run(&runtime),
        Command::Pca(job) => job.run(&runtime),
        Command::Scheduler(server) => runtime.block_on(server.run()),
        Command::Executor(server) => runtime.block_on(server.run()),
    }
}
