//! Installs the Python package by every route, each into a fresh environment outside the checkout.

use std::{ffi::OsString, fs, path::Path, process::Command};

use anyhow::{Context, Result};

use crate::{
    python::{Environment, PACKAGE},
    run, workspace_root,
};

const SMOKE_TEST: &str = "
import bucketwise as bw, importlib.resources, polars as pl
assert bw.group_by(pl.DataFrame({'k': [1, 1]}), 'k', {'n': ('k', 'size')}).rows() == [(1, 2)]
assert all((importlib.resources.files(bw) / name).is_file() for name in ['py.typed', '_native.pyi'])";

/// `tools` has maturin. The route from a folder is the one by which the tests get the package.
pub(crate) fn check(tools: &Environment) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (built, repository) = (scratch.path().join("built"), scratch.path().join("repository"));
    let manifest = format!("--manifest-path {PACKAGE}/Cargo.toml --out");
    run(tools.python(&format!("-m maturin sdist {manifest}")).arg(built.join("sdist")))?;
    run(unoptimised(&mut tools.python(&format!("-m maturin build {manifest}")))
        .arg(built.join("wheel")))?;
    commit_the_tree(&repository)?;

    let only_file = |folder: &str| {
        anyhow::Ok(fs::read_dir(built.join(folder))?.next().context("nothing was built")??.path())
    };
    let url = format!("git+file://{}#subdirectory={PACKAGE}", repository.display());
    let routes: [(_, OsString); 3] = [
        ("wheel", only_file("wheel")?.into()),
        ("sdist", only_file("sdist")?.into()),
        ("git", url.into()),
    ];
    for (name, source) in routes {
        let environment = Environment::at(&scratch.path().join(name))?;
        run(unoptimised(&mut environment.install(source)).arg("polars").current_dir(&scratch))?;
        run(environment.python("-c").arg(SMOKE_TEST).current_dir(&scratch))?;
    }
    Ok(())
}

/// Has all routes share one quick build of the dependencies.
pub(crate) fn unoptimised(command: &mut Command) -> &mut Command {
    command.env("CARGO_TARGET_DIR", workspace_root().join("target/packages"));
    command.env("MATURIN_PEP517_ARGS", "--profile dev").env("CARGO_PROFILE_DEV_OPT_LEVEL", "0")
}

/// Makes a `repository` of the workspace as it now is, which need not be committed itself.
pub(crate) fn commit_the_tree(repository: &Path) -> Result<()> {
    run(Command::new("git").args(["init", "--quiet"]).arg(repository))?;
    for arguments in [
        "add --all",
        "-c user.name=xtask -c user.email=xtask@example.com commit --quiet --message tree",
    ] {
        let mut git = Command::new("git");
        git.env("GIT_DIR", repository.join(".git")).env("GIT_WORK_TREE", workspace_root());
        run(git.args(arguments.split(' ')).current_dir(workspace_root()))?;
    }
    Ok(())
}
