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

#[test]
fn keys_that_floats_would_merge_stay_apart() {
    let folder = Folder::new();
    for keys in ["3.1 3.10", "1E5 100000", "001.0 1", "9007199254740993 9007199254740992 0.5"] {
        let lines =
            |count: &str| keys.split(' ').map(|key| format!("{key},{count}\n")).collect::<String>();
        let found =
            folder.output("group-by - --by k --agg n=n:sum", format!("k,n\n{}", lines("1")));
        assert_eq!(found, format!("k,n\n{}", lines("1")));
    }
    assert_eq!(
        folder.output("group-by - --by k --agg n:sum", "k,n\n1,1\n1.0,1\n0.5,1\n"),
        "k,n_sum\n1.0,2\n0.5,1\n"
    );
    assert_eq!(
        folder.output("group-by - --by k --agg n:sum --agg n:n_unique", "k,n\na,+5\na,05\n"),
        "k,n_sum,n_n_unique\na,10,1\n"
    );
}

#[test]
fn a_key_has_one_type_in_all_files() {
    let folder = Folder::new();
    folder.write("a.csv", "land,zip,n\nNA,10001,1\n");
    folder.write("b.csv", "land,zip,n\nNA,10001,2\nUS,02134,4\n");
    folder.write("other.csv", "x,n\n1,8\n");
    let found = folder.output("group-by a.csv b.csv other.csv --by land --by zip --agg n:sum", "");
    assert_eq!(found, "land,zip,n_sum\nNA,10001,3\nUS,02134,4\n,,8\n");
}

#[test]
fn a_piped_arrow_stream_in_any_order_is_not_copied_to_disk() {
    let folder = Folder::new();
    folder.output("group-by nyc.parquet --by temp --agg time=time:last -o late.arrows", "");
    for job in ["group-by - --by temp --agg time:max", "- --every 1d --agg temp:max"] {
        let mut command = folder.command(job);
        command
            .env("TMPDIR", folder.path("nowhere"))
            .stdin(std::fs::File::open(folder.path("late.arrows")).unwrap());
        let expected = folder.output(&job.replacen("- ", "late.arrows ", 1), "");
        assert_eq!(String::from_utf8(command.output().unwrap().stdout).unwrap(), expected);
    }
}

#[test]
fn states_survive_parquet() {
    use parquet::arrow::{ArrowWriter, arrow_reader::ParquetRecordBatchReader};
    let read = |path: &std::path::Path| -> Vec<_> {
        ParquetRecordBatchReader::try_new(std::fs::File::open(path).unwrap(), 1000)
            .unwrap()
            .map(Result::unwrap)
            .collect()
    };
    let aggs = [
        "temp:ohlc",
        "temp:median",
        "wind_dir:sum",
        "wind_gust:n_unique",
        "humid:std",
        "temp:argmin",
        "station:max",
    ];
    let days = bucketwise::Resample::every("1d".parse().unwrap()).by("station");
    let request = aggs.iter().fold(days, |request, agg| request.agg(agg.parse().unwrap()));
    let (states, path) =
        (request.partial(&read(common::SAMPLE.as_ref()), 0).unwrap(), Folder::new());
    let mut writer = ArrowWriter::try_new(
        std::fs::File::create(path.path("states")).unwrap(),
        states.schema,
        None,
    )
    .unwrap();
    states.batches.iter().for_each(|batch| writer.write(batch).unwrap());
    writer.close().unwrap();
    let [found, expected] = [read(&path.path("states")), states.batches]
        .map(|states| request.merge(&states).unwrap().concat().unwrap());
    assert_eq!(found, expected);
}

#[test]
fn parquet_keys_read_alike_with_a_dictionary_and_without() {
    use arrow_array::{ArrayRef, RecordBatch, StringArray};
    use parquet::{arrow::ArrowWriter, file::properties::WriterProperties};
    let names: StringArray =
        (0..3000).map(|row| [Some("b"), None, Some("a"), Some("")][row / 700 % 4]).collect();
    let (folder, rows) = (
        Folder::new(),
        RecordBatch::try_from_iter([("k", std::sync::Arc::new(names) as ArrayRef)]).unwrap(),
    );
    for (name, has_dictionary) in [("indexed", true), ("plain", false)] {
        let properties = WriterProperties::builder()
            .set_dictionary_enabled(has_dictionary)
            .set_max_row_group_row_count(Some(1000));
        let file = std::fs::File::create(folder.path(name)).unwrap();
        let mut writer =
            ArrowWriter::try_new(file, rows.schema(), Some(properties.build())).unwrap();
        writer.write(&rows).and_then(|()| writer.close()).unwrap();
    }
    let run = |files: &str| {
        folder.output(&format!("group-by {files} --by k --agg k:count --agg k:max"), "")
    };
    assert!(run("plain plain").starts_with("k,k_count,k_max\nb,1800,b\n,0,\na,1400,a\n"));
    assert_eq!(run("indexed plain"), run("plain plain"));
}
