//! What the command computes, from every format and into every format.

mod common;

use std::{
    fs,
    io::{BufRead, BufReader, Write},
};

use common::{Folder, assert_alike};

#[test]
fn the_samples_days_match_duckdb() {
    let expected = include_str!("data/nyc-daily.csv");
    let names = expected.lines().next().unwrap().split(',').skip(1);
    let aggs = names.map(|name| {
        name.rsplit_once('_')
            .map(|(column, function)| format!(" --agg {column}:{function}"))
            .unwrap()
    });
    let found =
        Folder::new().output(&format!("nyc.parquet --every 1d{}", aggs.collect::<String>()), "");
    assert_alike(&found, expected);
}

#[test]
fn every_format_reads_back_from_a_file_and_from_a_pipe() {
    let folder = Folder::new();
    let daily = "--every 1d --tz America/New_York --agg high:max --agg n:sum";
    let expected =
        folder.output("nyc.parquet --every 1d --agg high_max=temp:max --agg n_sum=temp:size", "");
    for name in ["hours.parquet", "hours.arrow", "hours.arrows", "hours.csv", "hours.tsv"] {
        folder.output(
            &format!("nyc.parquet --every 1h --agg high=temp:max --agg n=temp:size -o {name}"),
            "",
        );
        let bytes = fs::read(folder.path(name)).unwrap();
        for options in ["--order any", "--order sorted", "--order trusted --threads 1"] {
            assert_eq!(folder.output(&format!("{name} {daily} {options}"), ""), expected, "{name}");
            assert_eq!(
                folder.output(&format!("- {daily} {options}"), bytes.clone()),
                expected,
                "{name}"
            );
        }
    }
}

#[test]
fn options_shape_the_buckets() {
    let folder = Folder::new();
    let options = [
        "--every 6h --start 2013-03-09T18:00 --end 2013-03-10T13:00",
        "--every 6h --start 2013-03-09T18:00 --end 2013-03-10T13:00 --clock elapsed",
        "--every 1d --end 2013-01-03 --offset -6h --closed right --label right",
        "--every 1d --end 2013-01-03 --tz -08:00 --min-count 40",
        "--every 200d --origin end --order sorted",
        "--every 2013-02-01,2013-03-01,2013-06-15T12:00",
    ];
    let show = |options| {
        format!(
            "{options}\n{}\n",
            folder.output(&format!("nyc.parquet {options} --agg t=temp:ohlc --agg temp:size"), "")
        )
    };
    insta::assert_snapshot!(options.map(show).concat());
}

#[test]
fn calendars_windows_and_fills_have_their_flags() {
    let folder = Folder::new();
    let options = [
        "--every QE-NOV",
        "--every 1y --offset 3mo",
        "--every B --weekmask Mon-Thu --holidays 2013-01-01,2013-01-03 --end 2013-01-09",
        "--every B --offset 9h30m --period 6h30m --start 2013-03-08 --end 2013-03-12",
        "--every 1mo --period 1y --label right --end 2013-02-10 --max-rows 0",
        "--every 20min --end 2013-01-01T02:30 --fill linear --fill n=-1",
        "--every 20min --end 2013-01-01T02:30 --fill previous --fill-limit 1 --order sorted",
    ];
    let show = |options| {
        let aggs = "--agg temp:min --agg humid:twmean --agg n=temp:size";
        format!("{options}\n{}\n", folder.output(&format!("nyc.parquet {options} {aggs}"), ""))
    };
    insta::assert_snapshot!(
        options.map(show).concat().lines().map(to_six_places).collect::<String>()
    );
}

/// The last digits of a time-weighted mean depend on how the input is cut.
fn to_six_places(line: &str) -> String {
    let cell = |cell: &str| {
        cell.parse().map_or(cell.to_owned(), |own: f64| ((own * 1e6).round() / 1e6).to_string())
    };
    line.split(',').map(cell).collect::<Vec<_>>().join(",") + "\n"
}

#[test]
fn unsorted_files_with_different_columns_are_one_table() {
    let folder = Folder::new();
    folder.write("late.csv", "x,time\n2.5,2024-01-02\n4,\n8,2024-01-01\n");
    folder.write("early.csv", "time,x,y\n2024-01-01T00:00:00,1,NaN\n2024-01-02T12:00:00,2,7\n");
    let outcome = folder.run(
        "late.csv early.csv --every 1d --agg x:first --agg x:sum --agg y:count --nan skip",
        "",
    );
    assert_eq!(
        outcome.stdout,
        "time,x_first,x_sum,y_count\n2024-01-01T00:00:00,8.0,9.0,0\n2024-01-02T00:00:00,2.5,4.5,1\n"
    );
    assert_eq!(
        outcome.stderr,
        "note: \"y\" is missing from late.csv, and so null there\nnote: left out 1 row whose time is null\n"
    );
}

#[test]
fn a_late_value_widens_its_column() {
    let text = format!("t,x,y\n{}1,0.5,word\n", "0,1,\n".repeat(100_000));
    let found = Folder::new().output("- --on t --every 10 --agg x:sum --agg y:last", text);
    assert_eq!(found, "t,x_sum,y_last\n0,100000.5,word\n");
}

#[test]
fn csv_values_keep_every_digit() {
    let text = "time,big\n1969-12-31T23:59:59.999999999Z,18446744073709551615\n1970-01-01T01:00:00+01:00,1\n";
    let found = Folder::new().output("- --every 1s --agg big:sum --agg time:max", text);
    insta::assert_snapshot!(found);
}

#[test]
fn files_as_people_save_them_read_alike() {
    let clean = "time,city,x\n2024-01-01 10:00,Zürich,1\n2024-01-01 11:00,Genève,2\n2024-01-02 10:00,Zürich,4\n";
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 8] = [
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        format!("\u{feff}{}", clean.replace(',', ";")).into(),
        format!("Readings\n\n{clean}\n,,\n").into(),
        clean.replace(",1\n", ", 1 \n").replace("Zürich", "\"Zürich\"").trim_end().into(),
        clean.chars().map(|c| c as u8).collect(),
        utf16,
        format!("Readings,,\n,,\n{clean}").into(),
    ];
    let folder = Folder::new();
    for (number, variant) in variants.into_iter().enumerate() {
        let found = folder.output("- --every 1d --agg city:last --agg x:sum", variant);
        assert_eq!(
            found,
            "time,city_last,x_sum\n2024-01-01T00:00:00,Genève,3\n2024-01-02T00:00:00,Zürich,4\n",
            "variant {number}"
        );
    }
}

#[test]
fn a_header_alone_gives_a_header() {
    assert_eq!(
        Folder::new().output("- --on time --every 1d --agg x:sum", "time,x\n"),
        "time,x_sum\n"
    );
}

#[test]
fn text_is_not_written_as_a_formula() {
    let (folder, text) = (Folder::new(), "t,x\n0,=1+1\n1,-5\n2,@home\n");
    assert_eq!(
        folder.output("- --on t --every 1 --agg +=x:last", text),
        "t,+\n0,'=1+1\n1,-5\n2,'@home\n"
    );
    assert_eq!(folder.output("- --on t --every 1 --agg x=x:last --verbatim", text), text);
}

#[test]
fn a_sorted_feed_gives_buckets_as_they_finish() {
    let folder = Folder::new();
    let mut child =
        folder.command("- --on t --every 10 --agg x:sum --order sorted").spawn().unwrap();
    let (mut feed, mut lines) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    feed.write_all(b"t,x\n1,1\n2,2\n11,4\n").unwrap();
    assert_eq!([(); 2].map(|()| lines.next().unwrap().unwrap()), ["t,x_sum", "0,3"]);
    drop(feed);
    assert_eq!(lines.next().unwrap().unwrap(), "10,4");
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::new();
    for order in ["any", "sorted"] {
        let mut child = folder
            .command(&format!("nyc.parquet --every 1h --agg temp:ohlc --order {order}"))
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
    }
}
