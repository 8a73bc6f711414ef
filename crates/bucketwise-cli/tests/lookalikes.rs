//! Cells, rows and columns that could pass for something else.

mod common;

use common::Folder;

const DAILY: &str = "- --every 1d --agg v:sum";

/// The rows below the header are as `expected`, or the message has that part.
#[track_caller]
fn assert_gives(folder: &Folder, command: &str, text: &str, expected: Result<&str, &str>) {
    let outcome = folder.run(command, text);
    let rows = outcome.stdout.split_once('\n').map(|(_, rows)| rows.trim_end());
    let is_right = match expected {
        Ok(expected) => outcome.code == 0 && rows == Some(expected),
        Err(cause) => outcome.code != 0 && outcome.stderr.contains(cause),
    };
    assert!(is_right, "{text:.200} gives {}{}", outcome.stdout, outcome.stderr);
}

/// For one column `v` of the group `a`, with bars between the cells and spaces between the functions.
#[track_caller]
fn assert_aggregates(cells: &str, functions: &str, expected: Result<&str, &str>) {
    let rows: String = cells.split('|').map(|cell| format!("a;{cell}\n")).collect();
    let aggs: String = functions.split(' ').map(|name| format!(" --agg v:{name}")).collect();
    let command = format!("group-by - --by k{aggs}");
    assert_gives(&Folder::new(), &command, &format!("k;v\n{rows}"), expected);
}

#[test]
fn a_span_of_time_is_no_offset() {
    let folder = Folder::new();
    for (cells, expected) in [
        (["13.03.2024 09:00-09:15", "13.03.2024 13:15-13:30"], Err("a span")),
        (["2024-03-10 00:00-01:00", "2024-03-10 01:00-02:00"], Err("a span")),
        (["2024-03-10 23:00 - 00:00", "2024-03-11 00:00 - 01:00"], Err("a span")),
        (["2024-03-10 00:00-06:00", "2024-03-10 06:00-12:00"], Err("a span")),
        (["01/13/2024 9:00-11", "01/13/2024 8:00-12"], Err("a span")),
        (["2024-01-10 06:00-07:00", "2024-01-10 06:30-07:00"], Ok("2024-01-10T00:00:00+00:00,2")),
        (["2024-03-10 09-10", "2024-03-10 10-11"], Err("a span")),
        (["2024-03-10 06:00-14:00", "2024-03-10 14:00-22:00"], Err("06:00-14:00")),
        (["2024-01-10 04:00-05:00", "2024-01-10 05:00-05:00"], Ok("2024-01-10T00:00:00+00:00,2")),
        (
            ["2024/01/10 01:00:00+05", "2024/01/09 09:00 GMT-0100"],
            Ok("2024-01-09T00:00:00+00:00,2"),
        ),
    ] {
        let text = format!("time,v\n{},1\n{},1\n", cells[0], cells[1]);
        assert_gives(&folder, DAILY, &text, expected);
    }
}

#[test]
fn the_digits_of_a_date_are_no_seconds() {
    let folder = Folder::new();
    for (cell, day) in [("2024031009.0", "2024-03-10"), ("2024030924", "2024-03-10")] {
        let (text, row) = (format!("time,v\n{cell},1\n"), format!("{day}T00:00:00,1"));
        assert_gives(&folder, DAILY, &text, Err("--date-order"));
        assert_gives(&folder, &format!("{DAILY} --date-order ymd"), &text, Ok(&row));
    }
}

#[test]
fn other_dates_do_not_stand_in_for_a_column_named_as_the_times() {
    let folder = Folder::new();
    for time in ["1710063000", "2024-03-10 09:30:00 EST", "10 Mar 24 09:30"] {
        let text = format!("time,born,v\n{time},1990-01-17,1\n");
        assert_gives(&folder, DAILY, &text, Err("--on"));
    }
    for (name, cell) in [("response_time", "35"), ("T", "21.5"), ("Time Zone", "EST")] {
        let text = format!("created,{name},v\n2024-03-10,{cell},1\n");
        assert_gives(&folder, DAILY, &text, Ok("2024-03-10,1"));
    }
    assert_gives(&folder, DAILY, "date,time,v\n2024-03-10,09:30,1\n", Ok("2024-03-10,1"));
}

#[test]
fn rows_above_a_second_header_are_not_lost() {
    let folder = Folder::new();
    let text = "k,v\na,1\nk,v,n\na,3,1\n";
    let expected = Err("line 3 is a header that differs from that on line 1");
    assert_gives(&folder, "group-by - --by k --agg v:sum --agg n:sum", text, expected);
    let commented = "# columns: k,v,n\n# units: none\nk,v,n\na,3,1\n";
    assert_gives(&folder, "group-by - --by k --agg v:sum", commented, Ok("a,3"));
    for header in ["k,v", "\u{feff}k,v", "\u{feff}\"k\",\"v\""] {
        let text = format!("{header}\na,1\n{header}\na,2\nb,\n");
        assert_gives(&folder, "group-by - --by k --agg v:count", &text, Ok("a,2\nb,0"));
    }
}

#[test]
fn titles_and_notes_hide_neither_the_delimiter_nor_the_header() {
    let folder = Folder::new();
    for above in ["Report", "Report for March, 2024", "\"Konto:\";\"DE12\";", "Station;EWR"] {
        let text = format!("{above}\ndate;v\n13.03.2024;1,5\n13.03.2024;2,5\n");
        assert_gives(&folder, DAILY, &text, Ok("2024-03-13,4.0"));
    }
}

#[test]
fn amounts_and_dates_are_not_ordered_as_text() {
    for cells in ["CHF 9.50|CHF 120.00", "R$ 9,50|R$ 120,00", "9 Mar 24|10 Apr 24", "Mar-24|Apr-24"]
    {
        assert_aggregates(cells, "max", Err("--type"));
    }
    assert_aggregates("Market 5|id100|april92|DAL 123", "max", Ok("a,id100"));
}

#[test]
fn na_in_text_without_letters_is_null_whatever_is_asked() {
    assert_aggregates("1.50|NA|2.25", "count n_unique", Ok("a,2,2"));
    assert_aggregates("1,234|NA", "count last", Ok("a,1,\"1,234\""));
    assert_aggregates("03/04/2024|NA|NULL", "count", Ok("a,1"));
    assert_aggregates("10mg|None|NA", "n_unique", Ok("a,3"));
    let late = format!("t,k,v\n{}2,K1A 0B1,1\n", "1,02134,1\n".repeat(70_000));
    let command = "- --on t --every 9 --order sorted --by k --agg v:sum";
    assert_gives(&Folder::new(), command, &late, Ok("0,02134,70000\n0,K1A 0B1,1"));
}

#[test]
fn a_code_that_is_picked_keeps_its_zeros() {
    assert_aggregates("007|7|NA", "n_unique first last", Ok("a,2,007,7"));
    assert_aggregates(&format!("{}02134", "94103|".repeat(70_000)), "last", Ok("a,02134"));
    assert_aggregates("1,50|2,25", "first", Ok("a,1.5"));
    let folder = Folder::new();
    folder.write("west.csv", "k,v\na,94103\n");
    let command = "group-by west.csv - --by k --agg v:last";
    assert_gives(&folder, command, "k,v\nb,02134\n", Ok("a,94103\nb,02134"));
    assert_aggregates("-4|+2", "last", Ok("a,2"));
    assert_aggregates("007|8", "first sum", Ok("a,7,15"));
}

#[test]
fn decimal_commas_in_one_file_put_points_in_another_in_doubt() {
    let folder = Folder::new();
    folder.write("jan.csv", "k,v\na,\"1.234,50\"\n");
    let (command, text) = ("group-by jan.csv - --by k --agg v:sum", "k,v\nb,1.234\nb,999\n");
    assert_gives(&folder, command, text, Err("--decimal"));
    assert_gives(&folder, &format!("{command} --decimal comma"), text, Ok("a,1234.5\nb,2233.0"));
    folder.write("lists.csv", "k,v,tags\na,1.5,\"3,7\"\n");
    assert_gives(&folder, &command.replace("jan", "lists"), text, Ok("a,1.5\nb,1000.234"));
    assert_gives(&folder, command, "k,v\nb,1.234\nb,1.5\n", Ok("a,1234.5\nb,2.734"));
}

#[test]
fn a_key_that_is_text_in_parquet_is_text_in_csv() {
    let folder = Folder::new();
    folder.output("group-by - --by k --agg n=v:sum -o k.parquet", "k,v\nNA,10\n7,20\nUS,30\n");
    let command = "group-by k.parquet - --by k --agg n:sum";
    assert_gives(&folder, command, "k,n\nNA,3\n", Ok("NA,13\n7,20\nUS,30"));
    assert_gives(&folder, command, "k,n\n7,3\n", Ok("NA,10\n7,23\nUS,30"));
}
