//! Files that could be misread: each gives the right answer, or an error.

mod common;

use std::{fs::File, sync::Arc};

use arrow_array::{
    ArrayRef, DurationSecondArray, Int64Array, RecordBatch, TimestampMillisecondArray,
};
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use common::Folder;
use parquet::{
    arrow::{ArrowWriter, add_encoded_arrow_schema_to_metadata, arrow_writer::ArrowWriterOptions},
    data_type::{Int96, Int96Type},
    file::{properties::WriterProperties, writer::SerializedFileWriter},
    schema::parser::parse_message_type,
};

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

#[test]
fn a_parquet_zone_survives_a_change_of_unit() {
    let hinted = DataType::Timestamp(TimeUnit::Second, Some("Asia/Tokyo".into()));
    let mut properties = WriterProperties::default();
    add_encoded_arrow_schema_to_metadata(
        &Schema::new(vec![Field::new("time", hinted, false)]),
        &mut properties,
    );
    let options =
        ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    let times = TimestampMillisecondArray::from(vec![0, 16 * 3_600_000]).with_timezone("UTC");
    let rows = batch([("time", Arc::new(times))]);
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), rows.schema(), options).unwrap();
    writer.write(&rows).unwrap();
    assert_eq!(
        Folder::new().output("- --every 1d --agg n=time:size", writer.into_inner().unwrap()),
        "time,n\n1970-01-01T00:00:00+09:00,1\n1970-01-02T00:00:00+09:00,1\n"
    );
}

#[test]
fn int96_times_reach_the_year_9999() {
    const JULIAN_DAY: u32 = 5_373_484;
    let folder = Folder::new();
    let schema = parse_message_type("message rows { required int96 time; }").unwrap();
    let file = File::create(folder.path("spark.parquet")).unwrap();
    let mut writer = SerializedFileWriter::new(file, schema.into(), Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let time = Int96::from(vec![0, 0, JULIAN_DAY]);
    column.typed::<Int96Type>().write_batch(&[time], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    writer.close().unwrap();
    assert_eq!(
        folder.output("spark.parquet --every 1d --agg n=time:size", ""),
        "time,n\n9999-12-31T00:00:00,1\n"
    );
}

/// The message of a run that must fail on its data.
#[track_caller]
fn refusal(arguments: &str, input: impl Into<Vec<u8>>) -> String {
    let outcome = Folder::new().run(arguments, input);
    assert_eq!((outcome.code, &*outcome.stdout), (1, ""), "{}", outcome.stderr);
    outcome.stderr
}

#[test]
fn a_spoilt_time_column_is_not_replaced_by_another() {
    let text = "time,born,x\n2024-01-01,1990-05-05,1\nsoon,1990-05-05,2\n";
    let message = refusal("- --every 1d --agg x:sum", text);
    assert!(message.contains(r#"line 3: "soon" in column "time""#), "{message}");
    assert_eq!(
        Folder::new().output("- --on born --every 1d --agg x:sum", text),
        "born,x_sum\n1990-05-05,3\n"
    );
}

#[test]
fn only_titles_are_skipped_before_the_header() {
    let folder = Folder::new();
    for text in [
        "#,time,v\n1,2024-01-01,1\n2,2024-01-01,2\n",
        "# c\n\n# d\ntime,v\n2024-01-01,1\n2024-01-01,2\n",
        "Readings\nof the year\nby day\ntime,v\n2024-01-01,3\n",
        "time,v,\n2024-01-01,1,\n2024-01-01,2,\n",
    ] {
        for order in ["any", "sorted"] {
            let found = folder.output(&format!("- --every 1d --agg v:sum --order {order}"), text);
            assert_eq!(found, "time,v_sum\n2024-01-01,3\n", "{text}");
        }
    }
}

#[test]
fn rows_that_grow_wider_are_refused() {
    let (narrow, wide) = ("2024-01-01,1\n".repeat(30), "2024-01-02,1,1\n".repeat(90));
    for (text, line) in [
        (format!("time,v\n{narrow}time,v,w\n{wide}"), 32),
        (format!("time,v\n{}", "2024-01-01,1,5\n".repeat(5)), 2),
    ] {
        let message = refusal("- --every 1d --agg v:sum", text);
        assert!(message.contains(&format!("line {line} has 3 fields")), "{message}");
    }
}

#[test]
fn a_single_column_has_no_titles() {
    let folder = Folder::new();
    for time in ["2024-01-01", "2024-01-01T10:00:00", "2024-01-01 10:00:00"] {
        for order in ["any", "sorted"] {
            let arguments = format!("- --every 1d --agg n=time:size --order {order}");
            let found = folder.output(&arguments, format!("time\n{time}\n{time}\n{time}\n"));
            assert!(found.starts_with("time,n\n2024-01-01") && found.ends_with(",3\n"), "{found}");
        }
    }
}

#[test]
fn an_overflow_stands_only_if_order_and_types_do() {
    let folder = Folder::new();
    let overflowing = format!("t,x\n0,{}\n0,1\n1,0\n", i64::MAX);
    let options = "--on t --every 1 --agg x:sum";
    assert!(refusal(&format!("- {options}"), overflowing.clone()).contains("does not fit Int64"));

    folder.write("early.csv", &overflowing);
    assert_eq!(
        folder.output(&format!("early.csv - {options}"), "t,x\n0,-1\n"),
        format!("t,x_sum\n0,{}\n1,0\n", i64::MAX)
    );
    let widening = format!("{overflowing}{}1,0.5\n", "1,0\n".repeat(100_000));
    assert!(folder.output(&format!("- {options}"), widening).ends_with("\n1,0.5\n"));
}

#[test]
fn a_tsv_file_is_split_at_tabs() {
    let folder = Folder::new();
    folder.write("places.tsv", "t\tcity,state,land\n0\tAustin,TX,US\n1\tBoise,ID,US\n");
    assert_eq!(
        folder.output("places.tsv --on t --every 2 --agg x=city,state,land:last", ""),
        "t,x\n0,\"Boise,ID,US\"\n"
    );
}

#[test]
fn a_huge_duration_is_printed_as_its_ticks() {
    let spans = DurationSecondArray::from(vec![Some(90), None, Some(i64::MAX)]);
    let rows = batch([("t", Arc::new(Int64Array::from(vec![0, 1, 2]))), ("x", Arc::new(spans))]);
    let mut writer = StreamWriter::try_new(Vec::new(), rows.schema_ref()).unwrap();
    writer.write(&rows).unwrap();
    assert_eq!(
        Folder::new().output("- --on t --every 1 --agg x=x:max", writer.into_inner().unwrap()),
        format!("t,x\n0,PT90S\n1,\n2,{}\n", i64::MAX)
    );
}
