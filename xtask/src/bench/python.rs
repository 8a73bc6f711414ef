//! The Python environment that the peers are installed in.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use crate::workspace_root;

/// Makes `folder` an environment with the pinned peers, if it is not yet, and gives its interpreter.
pub(super) fn with_peers(folder: &Path) -> Result<PathBuf> {
    let made = Command::new("python3").args(["-m", "venv"]).arg(folder).status();
    ensure!(
        made.context("--peers needs python3")?.success(),
        "could not make {}",
        folder.display()
    );
    let python = folder.join("bin/python");
    let mut pip = Command::new(&python);
    pip.args(["-m", "pip", "install", "--quiet", "--requirement"]);
    let installed = pip.arg(workspace_root().join("benches/peers/requirements.txt")).status()?;
    ensure!(installed.success(), "could not install the peers");
    Ok(python)
}
