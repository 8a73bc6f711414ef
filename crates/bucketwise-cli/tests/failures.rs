//! Wrong calls and bad data: the message, the exit code, and nothing left behind.

mod common;

use std::fs;

use common::Folder;

#[test]
fn messages_name_the_cause() {
    let folder = Folder::new();
    folder.write("cut.parquet", &fs::read(common::SAMPLE).unwrap()[..100_000]);
    folder.write("untimed.csv", "temp,x\n1,2\n");
    folder.write("coded.csv", "station,temp\nEWR,2024-03-10\n");
    let cases = [
        ("nyc.parquet --every 1M --agg temp:max", ""),
        ("nyc.parquet --every 1d --agg temp:max --tz New_York", ""),
        ("nyc.parquet --every 1d --agg temp:max --fill ffill", ""),
        ("nyc.parquet --every 1ms --agg temp:max --fill null", ""),
        ("nyc.parquet --every 1s --period 1000d --by station --agg temp:max", ""),
        ("nyc.parquet --every 1d --agg temp:maen", ""),
        ("nyc.parquet --every 1d --agg tmep:max", ""),
        ("nyc.parquet --every 1d --agg station:sum", ""),
        ("nyc.parquet --every 1us --agg temp:max", ""),
        ("nyc.parquet --every 1d --agg temp:max -o out.xlsx", ""),
        ("nyc.parquet --every 1d --agg temp:max -o nowhere/out.csv", ""),
        ("nyc.parquet --every 1d --agg temp:max --type tmep=int", ""),
        ("nyc.parquet --every 1d --agg temp:max -o ./nyc.parquet", ""),
        ("- --every 1d --agg x:sum", "time,x\n45361,1\n"),
        ("- --every 1d --agg x:sum", "time;x\n2024-01-01;1,234\n"),
        ("- --every 1d --agg x:max", "time,x\n2024-01-01,9 m\n2024-01-01,10 m\n"),
        ("- --every 1d --agg x:first --type x=int", "time,x\n2024-01-01,1\n2024-01-01,x\n"),
        ("group-by nyc.parquet untimed.csv --by station --agg precip:sum", ""),
        ("group-by nyc.parquet coded.csv --by station --agg temp:max", ""),
        ("missing.csv --every 1d --agg temp:max", ""),
        ("untimed.csv --every 1d --agg temp:max", ""),
        ("nyc.parquet untimed.csv --every 1d --agg temp:max", ""),
        ("cut.parquet --every 1d --agg temp:max", ""),
        ("- --every 1d --agg x:sum", ""),
        ("- --every 1d --agg x:sum", "time,born,x\nsoon,2020-01-01,1\n2024-01-01,2020-01-01,1\n"),
        ("- --every 1d --agg x:sum", "time,x\n01/02/2024,1\n"),
        ("- --every 1d --agg x:sum", "time,x\n2024-01-01T00:00Z,1\n2024-01-01T01:00,1\n"),
        ("- --every 1d --agg x:sum", "time,x\n2024-01-01,1\n2024-01-01,\x1b[2J\n"),
        ("- --every 1d --agg x:max", "time;x\n2024-01-01;9 m\n2024-01-01;10,5\n"),
        ("- --every 1d --agg x:sum", "time,x,y\n2024-01-01,1,1\n2024-01-01,1,1\n2024-01-02,1"),
        ("- --every 1d --agg x:last", "time,x\n2024-01-01,a\n2024-01-02,\"b\n2024-01-03,c\n"),
        ("- --every 1d --agg x:sum", "time,x\n2024-01-01,9223372036854775807\n2024-01-01,1\n"),
        (
            "- --every 1d --agg x:sum --order sorted -o out.csv",
            "time,x\n2024-01-02,1\n2024-01-01,1\n",
        ),
    ];
    let show = |(arguments, input)| {
        let outcome = folder.run(arguments, input);
        assert_eq!(outcome.stdout, "", "{arguments}");
        format!(
            "$ {arguments}\n{}\nexit {}\n\n",
            outcome.stderr.lines().next().unwrap_or_default(),
            outcome.code
        )
    };
    insta::assert_snapshot!(cases.map(show).concat());
}

#[test]
fn a_failed_run_leaves_no_file_and_spares_an_old_one() {
    let folder = Folder::new();
    let rows: String = (0..200_000).map(|row| format!("{row},1\n")).collect();
    folder.write("late.csv", format!("t,x\n{rows}0,1\n"));
    folder.write("old.parquet", "as it was");
    for name in ["old.parquet", "new.csv"] {
        assert_eq!(
            folder
                .run(&format!("late.csv --on t --every 1 --agg x:sum --order sorted -o {name}"), "")
                .code,
            1
        );
    }
    assert_eq!(fs::read(folder.path("old.parquet")).unwrap(), b"as it was");
    assert_eq!(fs::read_dir(folder.path(".")).unwrap().count(), 3);
}

#[test]
fn cut_and_damaged_files_never_panic() {
    let folder = Folder::new();
    for name in ["small.parquet", "small.arrow", "small.arrows"] {
        folder.output(
            &format!("nyc.parquet --every 30d --agg x=temp:max --agg s=station:last -o {name}"),
            "",
        );
        let whole = fs::read(folder.path(name)).unwrap();
        let run = |bytes: &[u8]| folder.run("- --every 60d --agg x:sum --agg s:max", bytes);
        for at in (9..whole.len()).step_by(23) {
            let outcome = run(&whole[..at]);
            assert!(
                outcome.code == 1 && outcome.stderr.contains("truncated"),
                "{name} cut at {at}: {}",
                outcome.stderr
            );
            let mut damaged = whole.clone();
            damaged[at] ^= 0x7f;
            let outcome = run(&damaged);
            assert!(
                outcome.code <= 2 && !outcome.stderr.contains("panicked"),
                "{name} damaged at {at}: {}",
                outcome.stderr
            );
        }
    }
}

#[test]
fn a_stream_must_close_with_its_end_marker() {
    let folder = Folder::new();
    folder.output("nyc.parquet --every 30d --agg x=temp:max -o small.arrows", "");
    let whole = fs::read(folder.path("small.arrows")).unwrap();
    let cuts = (1..=8).map(|lost| (whole[..whole.len() - lost].to_vec(), "truncated"));
    for (bytes, cause) in cuts.chain([(whole.repeat(2), "bytes after the end")]) {
        let outcome = folder.run("- --every 60d --agg x:sum", bytes);
        assert!(outcome.code == 1 && outcome.stderr.contains(cause), "{}", outcome.stderr);
    }
}
