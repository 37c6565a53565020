//! Implements `throng copy-store`, which moves the stored data into a Redis Cluster.

use crate::redis::{Flags, password};
use anyhow::{Context, ensure};
use clap::Args;
use std::path::PathBuf;
use throng_rpc::Authorities;
use throng_store::{Copied, RedisOptions, RedisStore, copy_to_cluster};

#[derive(Args)]
pub(crate) struct CopyStoreArgs {
    /// The Redis to read, such as redis://127.0.0.1:6379. The Redis flags below apply to it, and
    /// the prefix to both
    #[arg(long, value_name = "URL")]
    from: String,
    /// The Redis Cluster to write, such as redis+cluster://host1:6379,host2:6379
    #[arg(long, value_name = "URL")]
    to: String,
    /// Holds the value of THRONG_TO_PASSWORD, which replaces the password in the cluster's URL
    #[arg(long, value_name = "FILE")]
    to_password_file: Option<PathBuf>,
    /// The authorities to trust for a rediss+cluster URL, as PEM [default: the system's]
    #[arg(long, value_name = "FILE")]
    to_ca_file: Option<PathBuf>,
    #[command(flatten)]
    redis_flags: Flags,
}

pub(crate) fn run(args: CopyStoreArgs) -> anyhow::Result<()> {
    ensure!(
        args.to.to_ascii_lowercase().contains("+cluster://"),
        "--to: not a Redis Cluster URL such as redis+cluster://host1:6379,host2:6379"
    );
    let source_options = args.redis_flags.options()?;
    let authorities = args.to_ca_file.as_deref().map(Authorities::read);
    let target_options = RedisOptions {
        password: password("THRONG_TO_PASSWORD", args.to_password_file.as_deref())?,
        authorities: authorities.transpose().context("--to-ca-file")?,
        prefix: source_options.prefix.clone(),
        ..RedisOptions::default()
    };
    let source = RedisStore::new(&args.from, &source_options).context("--from")?;
    let target = RedisStore::new(&args.to, &target_options).context("--to")?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let Copied { records, entries } = runtime.block_on(copy_to_cluster(&source, &target))?;
    println!("Copied and checked {records} records and {entries} registry entries.");
    Ok(())
}
