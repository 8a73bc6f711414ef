//! `group-by`, and `resample --by`.

mod common;

use common::{Folder, assert_alike};

/// An `--agg` for each column of `expected` that is named like one.
fn aggs_of(expected: &str) -> String {
    let names = expected.lines().next().unwrap().split(',');
    names.filter(|name| name.contains(':')).map(|name| format!(" --agg {name}={name}")).collect()
}

#[test]
fn the_samples_stations_match_duckdb() {
    let expected = include_str!("data/nyc-stations.csv");
    let found = Folder::new()
        .output(&format!("group-by nyc.parquet --by station{}", aggs_of(expected)), "");
    assert_alike(&found, expected);
}

#[test]
fn the_days_of_each_station_match_duckdb_in_the_months_that_clocks_change() {
    let expected = include_str!("data/nyc-station-days.csv");
    let found = Folder::new()
        .output(&format!("nyc.parquet --every 1d --by station{}", aggs_of(expected)), "");
    let kept = found
        .lines()
        .filter(|line| ["time", "2013-03", "2013-11"].iter().any(|start| line.starts_with(start)));
    assert_alike(&kept.collect::<Vec<_>>().join("\n"), expected);
}

#[test]
fn any_order_of_the_rows_gives_the_same_bars() {
    let folder = Folder::new();
    let hours = folder.output("nyc.parquet --every 1h --by station --agg temp=temp:max", "");
    let (header, rows) = hours.split_once('\n').unwrap();
    let bars = |rows: &[&str], input: &str| {
        let text = format!("{header}\n{}\n", rows.join("\n"));
        folder.write("hours.csv", &text);
        let options = "--every 1d --origin start --by station --agg temp:ohlc --agg temp:median --agg temp:argmin";
        let mut lines: Vec<_> =
            folder.output(&format!("{input} {options}"), text).lines().map(str::to_owned).collect();
        // The keys of a bucket come in the order of their first rows.
        lines.sort();
        lines
    };
    let sorted: Vec<_> = rows.lines().collect();
    let (mut by_key, mut one_late) = (sorted.clone(), sorted.clone());
    by_key.sort_by_key(|row| row.split(',').nth(1));
    one_late.rotate_left(1);
    let expected = bars(&sorted, "hours.csv");
    for rows in [by_key, one_late, sorted.iter().copied().rev().collect()] {
        assert_eq!(bars(&rows, "hours.csv"), expected);
        assert_eq!(bars(&rows, "-"), expected);
    }
}

#[test]
fn keys_keep_their_leading_zeros_however_late_those_come() {
    let input = format!("zip,n\n{}7,1\n007,1\n", "10001,1\n".repeat(300_000));
    let folder = Folder::new();
    assert_eq!(
        folder.output("group-by - --by zip --agg n:sum", input.clone()),
        "zip,n_sum\n10001,300000\n7,1\n007,1\n"
    );
    assert_eq!(
        folder.output("group-by - --by n --agg zip:n_unique", input.clone()),
        "n,zip_n_unique\n1,3\n"
    );
    assert_eq!(
        folder.output("group-by - --by zip --type zip=int --agg n:sum", input),
        "zip,n_sum\n10001,300000\n7,2\n"
    );
}

#[test]
fn a_wrong_group_by_exits_with_2_and_names_its_cause() {
    for (options, cause) in [
        ("--agg temp:max", "--by <COLUMN>"),
        ("--by staton --agg temp:max", "did you mean \"station\""),
        ("--by station --agg temp:argmax", "only for a resample"),
        ("--by station --agg temp:wmean(station)", "numbers for weights, not Utf8"),
        ("--by station --agg temp:quantile(99)", "from 0 to 1"),
    ] {
        let outcome = Folder::new().run(&format!("group-by nyc.parquet {options}"), "");
        assert!(
            outcome.code == 2 && outcome.stderr.contains(cause),
            "{options}: {}",
            outcome.stderr
        );
    }
}
