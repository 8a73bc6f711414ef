//! Parquet files of many row groups, which several threads decode and fold.

mod common;

use std::{collections::BTreeMap, fs::File, sync::Arc};

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use common::Folder;
use parquet::{arrow::ArrowWriter, file::properties::WriterProperties};

type Row = (Option<String>, Option<i64>);

fn write(folder: &Folder, name: &str, rows: &[Row], group_rows: usize) {
    let keys: ArrayRef = Arc::new(rows.iter().map(|row| row.0.clone()).collect::<StringArray>());
    let values: ArrayRef = Arc::new(rows.iter().map(|row| row.1).collect::<Int64Array>());
    let batch = RecordBatch::try_from_iter([("k", keys), ("v", values)]).unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(group_rows));
    let file = File::create(folder.path(name)).unwrap();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
}

/// Each key's size, first, last and sum, in order of first appearance.
fn model(rows: &[Row]) -> String {
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    rows.iter().enumerate().for_each(|(at, row)| groups.entry(&row.0).or_default().push(at));
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort();
    let line = |members: &Vec<usize>| {
        let values = || members.iter().filter_map(|&at| rows[at].1);
        let [first, last, sum] =
            [values().next(), values().next_back(), values().reduce(|a, b| a + b)]
                .map(|value| value.map_or_default(|value| value.to_string()));
        let key = rows[members[0]].0.as_deref().unwrap_or_default();
        format!("{key},{},{first},{last},{sum}\n", members.len())
    };
    format!("k,v_size,v_first,v_last,v_sum\n{}", groups.iter().map(line).collect::<String>())
}

fn rows(count: i64, key: impl Fn(i64) -> i64) -> Vec<Row> {
    let row =
        |at: i64| ((at % 11 != 3).then(|| format!("k{}", key(at))), (at % 7 != 0).then_some(at));
    (0..count).map(row).collect()
}

#[test]
fn any_threads_give_the_models_groups() {
    let folder = Folder::new();
    let cases = [
        (rows(60_000, |at| at * 31 % 17 + at / 900), 10_000),
        // Too many keys to fold, and row groups too small.
        (rows(30_000, |at| at), 10_000),
        (rows(5000, |at| at % 17), 300),
        // Keys are few at first, and then so many that the states are combined on the way.
        (rows(330_000, |at| if at < 20_000 { at % 5 } else { at % 300_000 }), 20_000),
    ];
    for (rows, group_rows) in cases {
        let (early, late) = rows.split_at(rows.len() / 3);
        write(&folder, "a.parquet", early, group_rows);
        write(&folder, "b.parquet", late, group_rows);
        let aggs = "--agg v:size --agg v:first --agg v:last --agg v:sum";
        for threads in [1, 3] {
            let call = format!("group-by a.parquet b.parquet --by k {aggs} --threads {threads}");
            assert!(folder.output(&call, "") == model(&rows), "{} rows: {call}", rows.len());
        }
    }
}

#[test]
fn a_sum_overflows_only_if_the_whole_does() {
    let folder = Folder::new();
    let run = |signs: [i64; 2]| {
        let rows = signs.map(|sign| vec![(Some("a".into()), Some(sign * i64::MAX)); 9000]);
        write(&folder, "a.parquet", &rows.concat(), 9000);
        folder.run("group-by a.parquet --by k --agg v:sum --threads 2", "")
    };
    assert_eq!(run([1, -1]).stdout, "k,v_sum\na,0\n");
    assert!(run([1, 1]).stderr.contains("does not fit"));
}

#[test]
fn a_column_that_is_only_sized_still_has_its_rows_counted() {
    let folder = Folder::new();
    folder.write("a.csv", "time,k,v\n2024-01-01,a,1\n2024-01-01,a,\n");
    folder.output("group-by a.csv --by k --agg v=v:sum -o b.parquet", "");
    folder.output("group-by a.csv --by time --agg v=v:sum -o c.parquet", "");
    folder.output("group-by a.csv --by time --agg v=v:sum -o d.arrow", "");
    assert_eq!(
        folder.output("group-by a.csv b.parquet c.parquet d.arrow --by k --agg v:size", ""),
        "k,v_size\na,3\n,2\n"
    );
    assert_eq!(
        folder.output("a.csv c.parquet --every 1d --agg v:size --agg time:size", ""),
        "time,v_size,time_size\n2024-01-01,3,3\n"
    );
}
