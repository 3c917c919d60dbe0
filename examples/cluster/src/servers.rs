//! Ballista's scheduler and executor, with the aggregates registered.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ballista_core::registry::BallistaFunctionRegistry;
use ballista_core::utils::default_session_builder;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::start_server;
use clap::Args;
use datafusion::execution::{FunctionRegistry, SessionState};
use datafusion::prelude::SessionConfig;

use crate::aggregate;

/// Room for the digest of 10,000 columns.
pub const LARGEST_MESSAGE: usize = 1 << 30;
const HEARTBEAT_SECONDS: u64 = 2;

pub fn session(config: SessionConfig) -> datafusion::error::Result<SessionState> {
    let mut state = default_session_builder(config)?;
    for function in aggregate::all() {
        state.register_udaf(function)?;
    }
    Ok(state)
}

#[derive(Args)]
pub struct Address {
    /// Listen here. Anyone who can reach it can read and write files as this user
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    bind: IpAddr,
    /// The name by which other machines reach this one [default: the address of --bind]
    #[arg(long)]
    host: Option<String>,
}

impl Address {
    fn host(&self) -> Result<String> {
        let is_known = self.host.is_some() || !self.bind.is_unspecified();
        ensure!(
            is_known,
            "with --bind {}, say by --host how other machines reach this one",
            self.bind
        );
        Ok(self.host.clone().unwrap_or_else(|| self.in_url()))
    }

    fn in_url(&self) -> String {
        if self.bind.is_ipv6() { format!("[{}]", self.bind) } else { self.bind.to_string() }
    }
}

#[derive(Args)]
pub struct Scheduler {
    #[command(flatten)]
    address: Address,
    /// The port for clients and executors
    #[arg(long, default_value_t = 50050)]
    port: u16,
    /// Give the work of an executor to others after it has been silent for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    timeout: u64,
}

impl Scheduler {
    pub async fn run(self) -> Result<()> {
        let config = SchedulerConfig {
            bind_host: self.address.in_url(),
            bind_port: self.port,
            external_host: self.address.host()?,
            executor_timeout_seconds: self.timeout,
            no_executors_grace_period_seconds: self.timeout,
            expire_dead_executor_interval_seconds: HEARTBEAT_SECONDS,
            override_session_builder: Some(Arc::new(session)),
            ..Default::default()
        };
        let cluster = BallistaCluster::new_from_config(&config).await?;
        Ok(start_server(cluster, SocketAddr::new(self.address.bind, self.port), config.into())
            .await?)
    }
}

#[derive(Args)]
pub struct Executor {
    /// The scheduler to work for
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:50050")]
    scheduler: String,
    #[command(flatten)]
    address: Address,
    /// The port for results; the one after it is for tasks
    #[arg(long, default_value_t = 50051)]
    port: u16,
    /// How many tasks to run at once [default: one for each core]
    #[arg(long)]
    tasks: Option<usize>,
    /// Keep results here [default: a temporary folder]
    #[arg(long, value_name = "FOLDER")]
    work_dir: Option<String>,
}

impl Executor {
    pub async fn run(self) -> Result<()> {
        let scheduler = self
            .scheduler
            .rsplit_once(':')
            .and_then(|(host, port)| Some((host, port.parse().ok()?)));
        let (scheduler_host, scheduler_port) =
            scheduler.context("--scheduler must be HOST:PORT")?;
        let mut functions = BallistaFunctionRegistry::default();
        functions
            .aggregate_functions
            .extend(aggregate::all().map(|own| (own.name().to_owned(), own)));
        let config = ExecutorProcessConfig {
            bind_host: self.address.in_url(),
            external_host: Some(self.address.host()?),
            port: self.port,
            grpc_port: self.port.checked_add(1).context("--port must be below 65535")?,
            scheduler_host: scheduler_host.into(),
            scheduler_port,
            vcores: self.tasks.unwrap_or(0),
            work_dir: self.work_dir,
            grpc_max_decoding_message_size: LARGEST_MESSAGE as u32,
            grpc_max_encoding_message_size: LARGEST_MESSAGE as u32,
            executor_heartbeat_interval_seconds: HEARTBEAT_SECONDS,
            override_function_registry: Some(functions.into()),
            ..Default::default()
        };
        Ok(start_executor_process(config.into()).await?)
    }
}
