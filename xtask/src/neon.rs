//! `cargo xtask neon`: the kernels' tests on aarch64, under qemu.

use std::{env, process::Command};

use anyhow::{Context, Result};

use crate::{run, workspace_root};

const TARGET: &str = "aarch64-unknown-linux-gnu";
/// The kernels' `rust-version`, so this checks that too.
const RUST: &str = "1.94.0";
const KERNELS: [&str; 5] =
    ["agg-core", "bucket-index", "grouped-agg", "hash-grouper", "sorted-agg"];
const TOOLS: [&str; 3] = ["micromamba", "aarch64-linux-gnu-gcc", "qemu-aarch64"];
const HINT: &str = "this needs micromamba, and Debian's gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user";

pub(crate) fn test() -> Result<()> {
    for tool in TOOLS {
        Command::new(tool).arg("--version").output().context(tool).context(HINT)?;
    }
    let folder = workspace_root().join("target/neon");
    let toolchain = folder.join("rust");
    if !toolchain.join("bin/cargo").exists() {
        let mut create = Command::new("micromamba");
        create
            .args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"])
            .arg(&toolchain);
        run(create.args([format!("rust={RUST}"), format!("rust-std-{TARGET}={RUST}")]))?;
    }

    let mut test = Command::new(toolchain.join("bin/cargo"));
    test.args(["test", "--tests", "--locked", "--target", TARGET]).current_dir(workspace_root());
    test.args(KERNELS.iter().flat_map(|name| ["--package", name]));
    test.env("RUSTC", toolchain.join("bin/rustc")).env("CARGO_TARGET_DIR", &folder);
    let setting = |name| format!("CARGO_TARGET_{}_{name}", TARGET.to_uppercase().replace('-', "_"));
    test.env(setting("LINKER"), "aarch64-linux-gnu-gcc");
    test.env(setting("RUNNER"), "qemu-aarch64 -L /usr/aarch64-linux-gnu");
    // Emulation is about ten times as slow, and the walk over all zones has no SIMD of its own.
    test.args(["--", "--skip", "every_zone"]);
    run(test.env("PROPTEST_CASES", env::var_os("PROPTEST_CASES").unwrap_or("50".into())))
}
