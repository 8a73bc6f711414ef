//! Project automation. Run `cargo xtask --help`.

mod bench;
mod ci;

use std::{path::Path, process::Command};

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Project automation")]
enum Task {
    /// Run the benchmark matrix, print its table, and write it as Markdown and SVG
    Bench(bench::Options),
    /// Run the tests, the format check, the lints and the documentation build
    Ci,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::Ci => ci::run(),
    }
}

fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// Cargo with `arguments`, which are split at spaces, in the workspace's root.
fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments.split(' ')).current_dir(workspace_root());
    command
}
