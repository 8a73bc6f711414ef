//! Stored states: that old ones are still read, and that wrong ones are refused.

use std::{collections::HashMap, io::Cursor, sync::Arc};

use arrow_array::*;
use arrow_cast::display::array_value_to_string;
use arrow_ipc::reader::StreamReader;
use arrow_schema::{DataType, Schema};
use bucketwise::{GroupBy, Origin, Resample};

/// Between them, these need every kind of state.
const AGGS: [&str; 15] = [
    "price:size",
    "price:mean",
    "price:ohlc",
    "price:fsum",
    "price:std",
    "price:median",
    "price:argmin",
    "price:argmax",
    "price:wmean(size)",
    "size:sum",
    "fee:sum",
    "venue:first",
    "venue:last",
    "venue:argmax",
    "venue:n_unique",
];

fn bars() -> Resample {
    let request =
        Resample::every("1min".parse().unwrap()).tz("Europe/Berlin".parse().unwrap()).by("symbol");
    AGGS.iter().fold(request, |request, agg| request.agg(agg.parse().unwrap()))
}

/// The sample holds the states of these rows, as partition 1.
fn trades() -> RecordBatch {
    let fees = Decimal128Array::from(vec![150, -25, 10_i128.pow(30), 7, 0])
        .with_precision_and_scale(36, 2);
    let columns: [(_, ArrayRef); 6] = [
        ("time", Arc::new(TimestampSecondArray::from(vec![70, 5, 5, 1, 30]))),
        (
            "symbol",
            Arc::new(StringArray::from(vec![Some("A"), None, Some("A"), Some("A"), Some("A")])),
        ),
        (
            "price",
            Arc::new(Float64Array::from(vec![Some(9.5), None, Some(-2.0), Some(4.0), Some(1.0)])),
        ),
        ("size", Arc::new(Int32Array::from(vec![1, 2, -3, 4, 5]))),
        ("fee", Arc::new(fees.unwrap())),
        (
            "venue",
            Arc::new(StringArray::from(vec![Some("x"), None, Some("z"), Some("y"), Some("y")])),
        ),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

fn text(batch: &RecordBatch) -> String {
    let line = |(field, column): (&Arc<arrow_schema::Field>, &ArrayRef)| {
        let column = match column.data_type() {
            DataType::Timestamp(..) => arrow_cast::cast(column, &DataType::Int64).unwrap(),
            _ => column.clone(),
        };
        let cells: Vec<_> =
            (0..column.len()).map(|row| array_value_to_string(&column, row).unwrap()).collect();
        format!("{}: {cells:?}\n", field.name())
    };
    batch.schema().fields().iter().zip(batch.columns()).map(line).collect()
}

/// The file must never be written again. A new format version adds a file of its own.
#[test]
fn states_of_version_1_are_read_and_merge_with_new_ones() {
    let file = Cursor::new(include_bytes!("data/states-v1.arrows"));
    let stored: Vec<_> = StreamReader::try_new(file, None).unwrap().map(Result::unwrap).collect();
    insta::assert_snapshot!(text(&bars().merge(&stored).unwrap().concat().unwrap()));

    let earlier = trades().slice(2, 2);
    let states =
        [stored, bars().partial(std::slice::from_ref(&earlier), 0).unwrap().batches].concat();
    let (found, expected) =
        (bars().merge(&states).unwrap(), bars().run(&[earlier, trades()]).unwrap());
    for (found, expected) in
        found.concat().unwrap().columns().iter().zip(expected.concat().unwrap().columns())
    {
        testkit::model::assert_same(found, expected, 1e-12, "merged");
    }
}

/// As the last, for the states of `twmean`, and of panes on a calendar.
#[test]
fn panes_of_version_1_are_read() {
    let request = Resample::every("B".parse().unwrap()).period("36h".parse().unwrap()).by("symbol");
    let request =
        request.weekmask("Mon-Sat".parse().unwrap()).holiday("1970-01-02".parse().unwrap());
    let request = request.agg("price:twmean".parse().unwrap()).agg("size:sum".parse().unwrap());
    let file = Cursor::new(include_bytes!("data/panes-v1.arrows"));
    let stored: Vec<_> = StreamReader::try_new(file, None).unwrap().map(Result::unwrap).collect();
    let (found, expected) = (request.merge(&stored).unwrap(), request.run(&[trades()]).unwrap());
    assert_eq!(found.concat().unwrap(), expected.concat().unwrap());
}

fn sums(key: &str) -> GroupBy {
    GroupBy::keys([key]).agg("size:sum".parse().unwrap())
}

fn with_sizes(sizes: impl Array + 'static) -> RecordBatch {
    RecordBatch::try_from_iter([
        ("symbol", trades()["symbol"].slice(0, 1)),
        ("size", Arc::new(sizes)),
    ])
    .unwrap()
}

#[test]
fn partitions_that_share_their_schemas_promote_alike() {
    let parts = [
        with_sizes(Int32Array::from(vec![1])),
        with_sizes(Float32Array::from(vec![0.5])),
        trades().project(&[1]).unwrap(),
    ];
    let request = sums("symbol").schemas(&parts.each_ref().map(RecordBatch::schema));
    let states = (0..)
        .zip(parts)
        .flat_map(|(number, part)| request.partial(&[part], number).unwrap().batches);
    let result = request.merge(&states.collect::<Vec<_>>()).unwrap().concat().unwrap();
    assert_eq!(&*result["size_sum"], &Float64Array::from(vec![Some(1.5), None]));
}

#[test]
fn a_sum_may_overflow_in_one_partition_and_fit_in_all() {
    let sizes =
        [i64::MAX, i64::MAX, -i64::MAX].map(|size| with_sizes(Int64Array::from(vec![size])));
    let [high, low] = [(&sizes[..2], 0), (&sizes[2..], 1)]
        .map(|(part, number)| sums("symbol").partial(part, number).unwrap().batches);
    assert!(sums("symbol").merge(&high).is_err());
    let result = sums("symbol").merge(&[high, low].concat()).unwrap().concat().unwrap();
    assert_eq!(&*result["size_sum"], &Int64Array::from(vec![i64::MAX]));
}

#[test]
fn wrong_states_are_refused_by_name() {
    let request = sums("symbol");
    let states = request.partial(&[trades()], 0).unwrap().concat().unwrap();
    let relabelled = |key: &str, value: &str| {
        let mut metadata: HashMap<_, _> =
            states.schema().metadata().iter().map(|(k, v)| (k.clone(), v.clone())).collect();
        metadata.insert(key.to_owned(), value.to_owned());
        let schema = Schema::new(states.schema().fields().clone()).with_metadata(metadata);
        RecordBatch::try_new(Arc::new(schema), states.columns().to_vec()).unwrap()
    };
    let mut negative = states.columns().to_vec();
    negative[2] = Arc::new(Int64Array::from(vec![-1, 1]));
    let wider =
        request.partial(&[with_sizes(Int64Array::from(vec![1]))], 1).unwrap().concat().unwrap();
    let minutes = Resample::every("1min".parse().unwrap()).agg("size:sum".parse().unwrap());
    let errors = [
        request.merge(&[]),
        request.merge(&[trades()]),
        request.merge(&[states.clone(), relabelled("bucketwise.format", "2")]),
        request.merge(&[relabelled("bucketwise.input", "?")]),
        request.merge(&[states.project(&[0, 1, 2]).unwrap()]),
        request.merge(&[RecordBatch::try_new(states.schema(), negative).unwrap()]),
        request.merge(&[states.clone(), wider]),
        sums("venue").merge(std::slice::from_ref(&states)),
        request.clone().min_count(0).combine(std::slice::from_ref(&states)),
        minutes
            .clone()
            .offset("1s".parse().unwrap())
            .merge(&minutes.partial(&[trades()], 0).unwrap().batches),
        minutes.clone().origin(Origin::Start).partial(&[trades()], 0),
        minutes.partial(&[trades()], 1 << 22),
    ];
    insta::assert_snapshot!(errors.map(|error| error.unwrap_err().to_string()).join("\n"));
}
