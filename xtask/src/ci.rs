//! `cargo xtask ci`: every check that a change must pass.

use anyhow::Result;

use crate::{cargo, packages, python::Environment, run, slt};

const CARGO_STEPS: [&str; 7] = [
    "test",
    "test --package bucketwise-datafusion --locked",
    "run --package bucketwise-datafusion --locked --example weather",
    "fmt --all --check",
    "clippy --workspace --all-targets --all-features --locked -- -D warnings",
    "clippy --package bucket-index --no-default-features --locked -- -D warnings",
    "doc --workspace --no-deps --locked",
];

const PYTHON_STEPS: [&str; 5] = [
    "-m ruff check",
    "-m ruff format --check",
    "-m mypy",
    "-m mypy.stubtest bucketwise._native --mypy-config-file mypy.ini",
    "-m pytest --quiet crates/bucketwise-python",
];

pub(crate) fn check() -> Result<()> {
    CARGO_STEPS.iter().try_for_each(|step| run(cargo(step).env("RUSTDOCFLAGS", "-D warnings")))?;
    slt::compare()?;
    let tools = Environment::with_package("target/venv", ".ci/requirements.txt")?;
    PYTHON_STEPS.iter().try_for_each(|step| run(&mut tools.python(step)))?;
    packages::check(&tools)
}
