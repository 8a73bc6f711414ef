//! Builds the program that runs Arrow C++'s grouper, against the libraries in the pyarrow wheel.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result, ensure};

use crate::workspace_root;

pub(super) fn build<'a>(python: &Path, program: &'a Path) -> Result<&'a Path> {
    let found =
        Command::new(python).args(["-c", "import pyarrow; print(pyarrow.__path__[0])"]).output()?;
    ensure!(found.status.success(), "pyarrow does not load");
    let wheel = Path::new(str::from_utf8(&found.stdout)?.trim());

    let mut compiler = Command::new("c++");
    compiler
        .args(["-std=c++20", "-O2", "-o"])
        .arg(program)
        .arg(workspace_root().join("benches/peers/arrow_grouper.cc"));
    compiler.arg("-I").arg(wheel.join("include")).arg(format!("-Wl,-rpath,{}", wheel.display()));
    for entry in fs::read_dir(wheel)? {
        let entry = entry?;
        if matches!(
            entry.file_name().to_string_lossy().split('.').next(),
            Some("libarrow" | "libarrow_compute")
        ) {
            compiler.arg(entry.path());
        }
    }
    let status = compiler.status().context("--peers needs a C++ compiler")?;
    ensure!(status.success(), "the Arrow C++ driver did not build");
    Ok(program)
}
