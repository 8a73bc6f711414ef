//! A table as people save it gives what the clean one does, or a message that names a flag.

mod common;

use common::Folder;
use jiff::civil::{DateTime, datetime};

const COMMANDS: [&str; 2] = [
    "- --every 1d --by site --agg v:sum --agg n:max",
    "group-by - --by site --agg v:sum --agg n:max",
];

type Writer<T> = fn(T) -> String;

/// How each part of the table is written.
#[derive(Clone, Copy)]
struct Style {
    header: [&'static str; 4],
    delimiter: &'static str,
    time: Writer<DateTime>,
    number: Writer<String>,
}

const CLEAN: Style = Style {
    header: ["time", "site", "v", "n"],
    delimiter: ",",
    time: |time| time.to_string(),
    number: |number| number,
};

impl Style {
    /// Rows seven hours apart, into the second month.
    fn text(self) -> String {
        let times = datetime(2024, 1, 1, 9, 30, 0, 0).series(jiff::Span::new().hours(7));
        let rows = times.zip(0..120).map(|(time, row)| {
            let value = if row % 17 == 3 {
                String::new()
            } else {
                (self.number)(format!("{}.25", row * 97 - 300))
            };
            let site = ["007", "Zürich", "7"][row as usize % 3].to_owned();
            [(self.time)(time), site, value, (self.number)((row * 13).to_string())]
                .join(self.delimiter)
        });
        [self.header.join(self.delimiter)].into_iter().chain(rows).map(|line| line + "\n").collect()
    }
}

fn grouped(number: &str, separator: &str, mark: &str) -> String {
    let digits = number.find('.').unwrap_or(number.len());
    let mut text = number.replace('.', mark);
    if number[..digits].trim_start_matches('-').len() > 3 {
        text.insert_str(digits - 3, separator);
    }
    text
}

fn seconds(time: DateTime) -> i64 {
    time.duration_since(datetime(1970, 1, 1, 0, 0, 0, 0)).as_secs()
}

#[track_caller]
fn assert_clean(name: &str, bytes: impl Into<Vec<u8>>, flags: &str) {
    let (folder, bytes) = (Folder::new(), bytes.into());
    for command in COMMANDS {
        let found = folder.output(&format!("{command}{flags}"), bytes.clone());
        assert_eq!(found, folder.output(command, CLEAN.text()), "{name}");
    }
}

#[test]
fn layouts_and_encodings() {
    let clean = CLEAN.text();
    for delimiter in [";", "\t", "|", ", "] {
        assert_clean(delimiter, Style { delimiter, ..CLEAN }.text(), "");
    }
    let utf16 = [0xfeff].into_iter().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes);
    for (name, bytes) in [
        ("a mark", format!("\u{feff}{clean}").into_bytes()),
        ("UTF-16", utf16.collect()),
        ("Windows-1252", clean.chars().map(|char| char as u8).collect()),
        ("CRLF", clean.replace('\n', "\r\n").into()),
        ("CR", clean.replace('\n', "\r").into()),
        ("titles", format!("Readings,,,\n,,,\nUnit,mm,,\n{clean}").into()),
        ("empty rows", clean.replacen('\n', "\n\n,,,\n  \n", 5).into()),
        ("NA", clean.replace(",,", ",NA,").into()),
        ("headers", Style { header: ["time", " Site", "V ", "N"], ..CLEAN }.text().into()),
    ] {
        assert_clean(name, bytes, "");
    }
}

#[test]
fn numbers() {
    let styles: [(_, Writer<String>); _] = [
        (";", |number| number.replace('.', ",")),
        (";", |number| grouped(&number, ".", ",")),
        (";", |number| grouped(&number, "\u{a0}", ",")),
        (";", |number| grouped(&number, "'", ".")),
        (",", |number| format!("\"{}\"", grouped(&number, ",", "."))),
        (",", |number| format!("\"{}\"", number.replace('.', ","))),
        (",", |number| number.replace('-', "\u{2212}")),
    ];
    for (delimiter, number) in styles {
        assert_clean(&number("-1234.5".into()), Style { delimiter, number, ..CLEAN }.text(), "");
    }
}

#[test]
fn times() {
    let spellings: [(Writer<DateTime>, _); _] = [
        (|time| time.strftime("%Y-%m-%d %H:%M").to_string(), ""),
        (|time| time.strftime("%Y/%m/%d %-H:%M:%S").to_string(), ""),
        (|time| time.strftime("%d/%m/%Y %H:%M").to_string(), ""),
        (|time| time.strftime("%-m/%-d/%Y %-I:%M:%S %p").to_string(), ""),
        (|time| time.strftime("%-m/%-d/%y %-H:%M").to_string(), ""),
        (|time| time.strftime("%d.%m.%Y %H:%M").to_string(), ""),
        (|time| time.strftime("%d/%m/%y %H:%M").to_string(), " --date-order dmy"),
        (|time| time.strftime("%d-%b-%Y %H:%M").to_string(), ""),
        (|time| time.strftime("\"%B %-d, %Y, %-I:%M %P\"").to_string(), ""),
        (|time| time.strftime("%Y%m%d%H%M").to_string(), ""),
        (|time| seconds(time).to_string(), ""),
        (|time| format!("{}.000", seconds(time)), ""),
        (|time| (seconds(time) * 1000).to_string(), ""),
        (|time| (seconds(time) * 1_000_000_000).to_string(), ""),
        (|time| format!("{:.10}", 25_569.0 + seconds(time) as f64 / 86_400.0), " --epoch excel"),
    ];
    for (time, flags) in spellings {
        assert_clean(
            &time(datetime(2024, 1, 2, 3, 4, 0, 0)),
            Style { time, ..CLEAN }.text(),
            flags,
        );
    }
}

#[test]
fn offsets_may_differ_from_row_to_row() {
    let text = "time,v\n2024-01-01 23:00:00 -0500,1\n2024-01-02T04:10Z,2\n2024-01-02 04:20:00 UTC,4\n2024-01-02T10:00+05:30,8\n";
    assert_eq!(
        Folder::new().output("- --every 1h --agg v:sum", text),
        "time,v_sum\n2024-01-02T04:00:00+00:00,15\n"
    );
}

#[test]
fn what_is_ambiguous_is_refused_until_a_flag_settles_it() {
    let folder = Folder::new();
    for (text, flag, expected) in [
        ("time,v\n03/04/2024,1\n", "--date-order dmy", "2024-04-03,1"),
        ("time,v\n03/04/2024,1\n", "--date-order mdy", "2024-03-04,1"),
        ("time,v\n13/03/24,1\n", "--date-order ymd", "2013-03-24,1"),
        ("time,v\n2024031009,1\n", "--date-order ymd", "2024-03-10T00:00:00,1"),
        ("time,v\n86400,1\n", "--epoch s", "1970-01-02T00:00:00,1"),
        ("time,v\n2024-01-01,\"1,234\"\n", "--decimal point", "2024-01-01,1234"),
        ("time;v\n2024-01-01;1.234\n", "--decimal comma", "2024-01-01,1234"),
        ("time;v\n2024-01-01;1,234\n", "--decimal comma", "2024-01-01,1.234"),
    ] {
        let outcome = folder.run("- --every 1d --agg v:sum", text);
        let name = flag.split(' ').next().unwrap();
        assert!(outcome.code == 1 && outcome.stderr.contains(name), "{text}: {}", outcome.stderr);
        assert_eq!(
            folder.output(&format!("- --every 1d --agg v:sum {flag}"), text),
            format!("time,v_sum\n{expected}\n")
        );
    }
}

#[test]
fn the_last_row_can_settle_or_upset_a_spelling() {
    let folder = Folder::new();
    for (first, last, expected) in [
        ("02/01/2024;1", "13/01/2024;1", Ok("2024-01-02,30000\n2024-01-13,1\n")),
        ("01/01/2024;1", "01/13/2024;0,5", Ok("2024-01-01,30000.0\n2024-01-13,0.5\n")),
        (
            "2024-01-01;1.000",
            "2024-01-02;1.000.000",
            Ok("2024-01-01,30000000\n2024-01-02,1000000\n"),
        ),
        ("01/01/2024;1", "02/01/2024;1", Err("line 30002: \"02/01/2024\"")),
        ("2024-01-01;1", "2024-01-02;1.000", Err("--decimal")),
        ("13/01/2024;1", "01/14/2024;1", Err("line 30002: \"01/14/2024\"")),
        ("2024-01-01;1,5", "2024-01-02;1.5", Err("line 30002: \"1.5\"")),
    ] {
        let outcome = folder.run(
            "- --every 1d --agg v:sum",
            format!("time;v\n{}{last}\n", format!("{first}\n").repeat(30_000)),
        );
        match expected {
            Ok(rows) => {
                assert_eq!(outcome.stdout, format!("time,v_sum\n{rows}"), "{}", outcome.stderr)
            }
            Err(cause) => assert!(
                outcome.code == 1 && outcome.stderr.contains(cause),
                "{last}: {}",
                outcome.stderr
            ),
        }
    }
}

#[test]
fn headers_of_several_files_may_differ_in_case() {
    let folder = Folder::new();
    folder.write("a.csv", "Time,TEMP\n2013-01-01T12:00Z,1000\n");
    folder.write("b.csv", "time,Temp,temp\n2013-01-01T12:00Z,5000,1\n");
    let found = folder.output(
        "a.csv b.csv nyc.parquet --every 1y --tz UTC --agg temp:max --agg n=STATION:n_unique",
        "",
    );
    assert_eq!(found, "Time,temp_max,n\n2013-01-01T00:00:00+00:00,1000.0,3\n");
}

/// What each file sums to, or a part of the message that refuses it.
#[test]
fn no_oddity_is_misread() {
    let (folder, padding) = (Folder::new(), "a,0\n".repeat(70_000));
    let late_accent = [b"k,v\n", padding.as_bytes(), b"Troms\xf8,1\n"].concat();
    let cases: [(&[u8], _); _] = [
        (b"k;day;v\na;13.03;1,234\n", Err("--decimal")),
        (b"k\tids\tv\na\t1,2\t1.234\n", Err("--decimal")),
        (b"k\tw\tv\na\t1,5\t1,234\n", Ok("a,1.234")),
        (b"k,v,note\na,1,\"oops\na,10,x\na,100,\"fine\"\n", Err("line 2 has a quote")),
        (b"k,v,note\na,1,\"two\n\"\"lines\"\"\"\n", Ok("a,1")),
        (b"k,v\na,1,\n", Ok("a,1")),
        (b"k,v\na,1\n\x1a", Ok("a,1")),
        (b"k,v,note\na,1,\na,1,5,\n", Err("needs quotes")),
        (b"k,v\na,1,5\n", Err("needs quotes")),
        (b"k,v\na,1\n(1 row)\n", Err("footer")),
        (b"v, \"k\"\n1, \"z\"\n2,\"z\"\n", Ok("z,3")),
        (b"k,v\n-01,1\n-1,2\n", Ok("-01,1\n-1,2")),
        (b"Report,2024\nk,v\na,1\n", Ok("a,1")),
        (b"# by x, on y, at z\nk,v\na,1\n", Ok("a,1")),
        (b"k,v\nTroms\xf8,1\n", Ok("Troms\u{f8},1")),
        (b"k,v\n\xb5g/m\xb3,1\n", Ok("\u{b5}g/m\u{b3},1")),
        (&late_accent, Ok("a,0\nTroms\u{f8},1")),
        (b"k,v,note\nK\xc3\xb6ln,1,caf\xe9\n", Ok("K\u{f6}ln,1")),
        (b"k\0,\0v\0\n\0", Err("--encoding")),
    ];
    for (text, expected) in cases {
        let outcome = folder.run("group-by - --by k --agg v:sum --verbatim", text);
        let is_right = match expected {
            Ok(rows) => outcome.stdout == format!("k,v_sum\n{rows}\n"),
            Err(cause) => outcome.code == 1 && outcome.stderr.contains(cause),
        };
        assert!(is_right, "{expected:?}: {}{}", outcome.stdout, outcome.stderr);
    }
}

#[test]
fn rare_times_are_read_or_refused() {
    let folder = Folder::new();
    for (cells, flags, expected) in [
        ("24-Mar-10", " --date-order ymd", Some("2024-03-10")),
        ("10-Mar-24", " --date-order mdy", Some("2024-03-10")),
        ("03.10.24", " --date-order mdy", Some("2024-03-10")),
        ("2024-03", "", Some("2024-03-01")),
        ("1710000000", " --date-order dmy", Some("2024-03-09T00:00:00")),
        ("3/13/2024 9:30:00\u{202f}PM", "", Some("2024-03-13T00:00:00")),
        ("2024-03-10 22:00:00 -0400 EDT", "", Some("2024-03-11T00:00:00+00:00")),
        ("2024031023,1\n2024031024", "", None),
    ] {
        let outcome =
            folder.run(&format!("- --every 1d --agg v:sum{flags}"), format!("time,v\n{cells},1\n"));
        let expected = expected.map(|day| format!("time,v_sum\n{day},1\n"));
        assert_eq!(outcome.stdout, expected.unwrap_or_default(), "{cells}: {}", outcome.stderr);
    }
}

#[test]
fn the_end_of_a_day_is_the_start_of_the_next() {
    let run = |time| Folder::new().run("- --every 1h --agg x:sum", format!("time,x\n{time},1\n"));
    for time in ["2024-12-31T24:00:00", "2024-12-31 24:00", "31.12.2024 24:00:00"] {
        assert_eq!(run(time).stdout, "time,x_sum\n2025-01-01T00:00:00,1\n", "{time}");
    }
    assert_eq!(run("2024-12-31 24:01").code, 1);
}

#[test]
fn counted_times_may_begin_late() {
    let text = format!("time,x\n{}1710063000,2\n", ",1\n".repeat(200_000));
    for flags in ["", " --on time"] {
        let found = Folder::new().output(&format!("- --every 1h --agg x:sum{flags}"), &*text);
        assert_eq!(found, "time,x_sum\n2024-03-10T09:00:00,2\n");
    }
}
