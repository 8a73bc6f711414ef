//! Folders as Spark writes them, and files that lack columns.

mod common;

use std::fs;

use common::Folder;

#[test]
fn a_folder_is_its_files_in_order_and_its_names_are_columns() {
    let folder = Folder::new();
    for (path, text) in [
        ("out/site=New%20York/part-10.csv", "n,v\n0,2\n"),
        ("out/site=New%20York/part-9.csv", "n,v\n0,1\n"),
        ("out/site=New%20York/.part-9.csv.crc", "x"),
        ("out/site=__HIVE_DEFAULT_PARTITION__/part-0.csv", "n,v\n0,4\n"),
        ("out/_temporary/part-0.csv", "n,v\n0,8\n"),
        ("out/_SUCCESS", ""),
    ] {
        fs::create_dir_all(folder.path(path).parent().unwrap()).unwrap();
        folder.write(path, text);
    }
    let found = folder.output("group-by out --by site --agg v:sum --agg v:last", "");
    assert_eq!(found, "site,v_sum,v_last\nNew York,3,2\n,4,4\n");
    let found =
        folder.output("group-by out/_SUCCESS out/site=New%20York --by site --agg site:size", "");
    assert_eq!(found, "site,site_size\nNew York,2\n");

    folder.output("group-by out --by site --agg v:sum -o out/sums.csv", "");
    assert!(
        folder
            .run("group-by out --by site --agg v:sum -o out/sums.csv", "")
            .stderr
            .contains("also an input")
    );
}

#[test]
fn a_partition_may_be_the_only_column_read_of_parquet() {
    let folder = Folder::new();
    fs::create_dir(folder.path("year=2013")).unwrap();
    fs::copy(common::SAMPLE, folder.path("year=2013/a.parquet")).unwrap();
    let found = folder.output("group-by year=2013 --by year --agg n=year:size", "");
    assert_eq!(found, "year,n\n2013,26115\n");
}

#[test]
fn a_column_that_a_file_lacks_is_noted() {
    let folder = Folder::new();
    folder.write("a.csv", "k,v\na,1\n");
    folder.write("b.csv", "k,value\na,2\n");
    let outcome = folder.run("group-by a.csv b.csv --by k --agg v:sum", "");
    assert_eq!(outcome.stdout, "k,v_sum\na,1\n");
    assert_eq!(outcome.stderr, "note: \"v\" is missing from b.csv, and so null there\n");
}

#[cfg(unix)]
#[test]
fn an_output_is_written_through_a_link_but_not_over_a_read_only_file() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let (folder, call) =
        (Folder::new(), "group-by nyc.parquet --by station --agg temp:max -o link.csv");
    symlink("real.csv", folder.path("link.csv")).unwrap();
    folder.output(call, "");
    fs::set_permissions(folder.path("real.csv"), PermissionsExt::from_mode(0o444)).unwrap();
    assert!(folder.run(call, "").stderr.contains("read-only"));
}

#[test]
fn a_partition_of_dates_may_be_the_times() {
    let folder = Folder::new();
    for day in ["2024-02-29", "2024-03-01", "2024-03-31"] {
        fs::create_dir_all(folder.path(&format!("out/Day={day}"))).unwrap();
        folder.write(&format!("out/Day={day}/part-0.csv"), "n,v\n0,1\n");
    }
    let command = "out --on day --every 1mo --agg v:sum";
    assert_eq!(folder.output(command, ""), "day,v_sum\n2024-02-01,1\n2024-03-01,2\n");
    fs::rename(folder.path("out/Day=2024-03-31"), folder.path("out/Day=last")).unwrap();
    assert!(folder.run(command, "").stderr.contains("\"last\" in the folder's name is not a date"));
}
