//! `cargo xtask neon`: the kernels' tests on aarch64, under qemu.

use std::{env, process::Command};

use anyhow::{Context, Result};

use crate::{cargo, run};

const TARGET: &str = "aarch64-unknown-linux-gnu";
const KERNELS: [&str; 5] =
    ["agg-core", "bucket-index", "grouped-agg", "hash-grouper", "sorted-agg"];
const TOOLS: [&str; 2] = ["aarch64-linux-gnu-gcc", "qemu-aarch64"];
const HINT: &str = "this needs Debian's gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user";

pub(crate) fn test() -> Result<()> {
    for tool in TOOLS {
        Command::new(tool).arg("--version").output().context(tool).context(HINT)?;
    }
    run(Command::new("rustup").args(["target", "add", TARGET]))?;

    let mut test = cargo(&format!("test --tests --locked --target {TARGET}"));
    test.args(KERNELS.iter().flat_map(|name| ["--package", name]));
    let setting = |name| format!("CARGO_TARGET_{}_{name}", TARGET.to_uppercase().replace('-', "_"));
    test.env(setting("LINKER"), "aarch64-linux-gnu-gcc");
    test.env(setting("RUNNER"), "qemu-aarch64 -L /usr/aarch64-linux-gnu");
    // Emulation is about ten times as slow, and the walk over all zones has no SIMD of its own.
    test.args(["--", "--skip", "every_zone"]);
    run(test.env("PROPTEST_CASES", env::var_os("PROPTEST_CASES").unwrap_or("50".into())))
}
