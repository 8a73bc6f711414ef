//! `cargo xtask ci`: every check that a change must pass.

use anyhow::{Result, ensure};

use crate::cargo;

const STEPS: [&str; 5] = [
    "test",
    "fmt --all --check",
    "clippy --workspace --all-targets --all-features --locked -- -D warnings",
    "clippy --package bucket-index --no-default-features --locked -- -D warnings",
    "doc --workspace --no-deps --locked",
];

pub(crate) fn run() -> Result<()> {
    for step in STEPS {
        eprintln!("$ cargo {step}");
        let status = cargo(step).env("RUSTDOCFLAGS", "-D warnings").status()?;
        ensure!(status.success(), "`cargo {step}` failed");
    }
    Ok(())
}
