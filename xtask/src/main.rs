//! Project automation. Run `cargo xtask --help`.

mod bench;
mod ci;
mod crates;
mod fuzz;
mod neon;
mod packages;
mod python;
mod slt;

use std::{path::Path, process::Command};

use anyhow::{Result, ensure};
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Project automation")]
enum Task {
    /// Run the benchmark matrix, print its table, and write it as Markdown and SVG
    Bench(bench::Options),
    /// Run the tests and lints of Rust and Python, and try every way to install the package
    Ci,
    /// Use each library alone, from its package and from a git URL, and install the command
    Crates,
    /// Run the property tests of the parsers and the grouper on new seeds
    Fuzz {
        /// For how long
        #[arg(default_value_t = 10)]
        minutes: u32,
    },
    /// Run the kernels' tests on aarch64, under qemu
    Neon,
    /// Run DataFusion's own SQL tests on a stock session and on ours, and compare
    Slt,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::Ci => ci::check(),
        Task::Crates => crates::check(),
        Task::Fuzz { minutes } => fuzz::explore(minutes),
        Task::Neon => neon::test(),
        Task::Slt => slt::compare(),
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

/// Runs `command` to its end, and fails if it does.
fn run(command: &mut Command) -> Result<()> {
    eprintln!("$ {command:?}");
    ensure!(command.status()?.success(), "{command:?} failed");
    Ok(())
}
