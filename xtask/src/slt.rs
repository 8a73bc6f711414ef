//! `cargo xtask slt`: fetches DataFusion's `.slt` files, which we do not keep, and has them run.

use std::{env, fs, path::PathBuf, process::Stdio};

use anyhow::{Context, Result};

use crate::{cargo, run};

/// The last release that has the files. Only they are used, so it need not match our DataFusion.
const CRATE: (&str, &str) = ("datafusion-sqllogictest", "55.2.0");

pub(crate) fn compare() -> Result<()> {
    let (name, version) = CRATE;
    // As a side effect, this unpacks the crate among Cargo's sources.
    run(cargo(&format!("info {name}@{version}")).stdout(Stdio::null()))?;
    let home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(env::home_dir()?.join(".cargo"))).context("set CARGO_HOME")?;
    let files = fs::read_dir(home.join("registry/src"))?
        .filter_map(|registry| {
            Some(registry.ok()?.path().join(format!("{name}-{version}/test_files")))
        })
        .find(|folder| folder.exists())
        .with_context(|| format!("{name} was not unpacked under {}", home.display()))?;
    run(cargo("test --package bucketwise-datafusion --test slt --").arg(files))
}
