//! `cargo xtask crates`: uses each library alone, as a project outside the checkout would, and
//! installs the command.

use std::{fs, path::Path, process::Command};

use anyhow::{Result, ensure};

use crate::{
    cargo,
    packages::{commit_the_tree, unoptimised},
    run, workspace_root,
};

const LIBRARIES: [&str; 7] = [
    "bucketwise-pages",
    "agg-core",
    "bucket-index",
    "sorted-agg",
    "grouped-agg",
    "hash-grouper",
    "bucketwise",
];

pub(crate) fn check() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (unpacked, repository) =
        (scratch.path().join("unpacked"), scratch.path().join("repository"));
    let patches = package(&unpacked)?;
    commit_the_tree(&repository)?;
    let url = format!("file://{}", repository.display());
    for name in LIBRARIES {
        let readme = unpacked.join(name).join("README.md");
        let project = scratch.path().join("project");
        run_readme(&project, &readme, &format!("{name} = \"*\"\n[patch.crates-io]\n{patches}"))?;
        run_readme(&project, &readme, &format!("{name}.git = {url:?}"))?;
    }

    let mut install = cargo("install --debug --locked bucketwise-cli --git");
    run(unoptimised(&mut install).arg(url).arg("--root").arg(scratch.path()))?;
    let mut command = Command::new(scratch.path().join("bin/bucketwise"));
    command.args(["group-by", "--by", "station", "--agg", "temp:max"]);
    let output =
        command.arg(workspace_root().join("docs/samples/nyc-weather-2013.parquet")).output()?;
    ensure!(
        output.stdout.starts_with(b"station,temp_max\nEWR,100.04\n"),
        "the command gave {output:?}"
    );
    Ok(())
}

/// Unpacks what `cargo package` makes of each library, and gives the patches that point there.
fn package(folder: &Path) -> Result<String> {
    let mut package = cargo("package --allow-dirty --no-verify");
    run(package
        .args(LIBRARIES.iter().flat_map(|name| ["--package", name]))
        .arg("--target-dir")
        .arg(folder))?;
    let mut patches = String::new();
    for name in LIBRARIES {
        let own = folder.join(name);
        let archive = folder.join(format!("package/{name}-{}.crate", env!("CARGO_PKG_VERSION")));
        fs::create_dir(&own)?;
        run(Command::new("tar")
            .arg("-xzf")
            .arg(archive)
            .arg("--strip-components=1")
            .current_dir(&own))?;
        patches += &format!("{name}.path = {own:?}\n");
    }
    Ok(patches)
}

/// Runs the examples of `readme` in a new project, which has only Arrow and `dependency`.
fn run_readme(project: &Path, readme: &Path, dependency: &str) -> Result<()> {
    fs::create_dir_all(project.join("src"))?;
    let manifest = "[package]\nname = 'project'\nedition = '2024'\n[dependencies]\narrow-array = '60'\narrow-schema = '60'";
    fs::write(project.join("Cargo.toml"), format!("{manifest}\n{dependency}"))?;
    fs::write(project.join("src/lib.rs"), format!("#![doc = include_str!({readme:?})]"))?;
    run(unoptimised(&mut cargo("test --doc --quiet")).current_dir(project))
}
