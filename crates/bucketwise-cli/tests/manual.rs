//! Every command in the manual runs.

mod common;

use std::{fs, path::Path};

use common::Folder;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const TICKS: &str =
    "time,symbol,price,size\n2024-01-02 09:30,A,1.5,10\n2024-01-02 09:33,A,2.5,20\n";

#[test]
fn the_examples_run() {
    let folder = Folder::new();
    fs::copy(common::SAMPLE, folder.path("weather.parquet")).unwrap();
    fs::create_dir(folder.path("ticks")).unwrap();
    for path in ["ticks.parquet", "ticks/a.parquet"] {
        let columns = "--by time --by symbol --agg price=price:last --agg size=size:sum";
        folder.output(&format!("group-by - {columns} -o {path}"), TICKS);
    }
    let pages =
        fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|page| page.unwrap().path());
    let pages = pages.filter(|page| page.is_file()).map(|page| fs::read_to_string(page).unwrap());
    let manual = pages.collect::<String>() + include_str!("../README.md");
    let calls = manual.lines().filter_map(|line| line.strip_prefix("bucketwise "));
    let calls: Vec<_> =
        calls.filter(|call| call.contains("--agg") && !call.contains("FILE")).collect();
    assert!(calls.len() >= 9);
    for call in calls {
        folder.output(call.trim_start_matches("resample "), "");
    }
}

#[test]
fn the_readme_shows_what_its_command_gives() {
    let readme = fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap();
    let call = readme.lines().find_map(|line| line.split_once(" -- resample ")).unwrap().1;
    let found = Folder::new().output(&format!("{ROOT}/{call}"), "");
    let shown = readme.lines().skip_while(|line| !line.starts_with("time ")).take(4);
    let shown = shown
        .filter(|line| !line.starts_with('-'))
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(","));
    assert_eq!(shown.collect::<Vec<_>>(), found.lines().take(3).collect::<Vec<_>>());
}
