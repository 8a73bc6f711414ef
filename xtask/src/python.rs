//! Python environments under `target/`.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use crate::{run, workspace_root};

/// The Python package, from the workspace's root.
pub(crate) const PACKAGE: &str = "crates/bucketwise-python";

pub(crate) struct Environment(PathBuf);

impl Environment {
    /// Makes `folder` an environment, if it is not one yet.
    pub(crate) fn at(folder: &Path) -> Result<Self> {
        run(Command::new("python3").args(["-m", "venv"]).arg(folder))
            .context("this needs python3")?;
        Ok(Self(folder.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" })))
    }

    /// One that has the packages which the file `requirements` pins, and ours as it now is.
    pub(crate) fn with_package(folder: &str, requirements: &str) -> Result<Self> {
        let environment = Self::at(&workspace_root().join(folder))?;
        run(environment.install("--requirement").arg(requirements))?;
        run(environment
            .install(workspace_root().join(PACKAGE))
            .args(["--force-reinstall", "--no-deps"]))?;
        Ok(environment)
    }

    pub(crate) fn interpreter(&self) -> &Path {
        &self.0
    }

    /// Python with `arguments`, which are split at spaces, in the workspace's root.
    pub(crate) fn python(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.0);
        command.args(arguments.split(' ')).current_dir(workspace_root());
        command
    }

    pub(crate) fn install(&self, what: impl AsRef<OsStr>) -> Command {
        let mut command = self.python("-m pip install --quiet --disable-pip-version-check");
        command.arg(what);
        command
    }
}
