//! The race: each workload is written to a file, and `benches/peers` times the Python package and
//! the other engines on it.

use std::{env, ffi::OsStr, fs::File, io::BufWriter, process::Command, sync::Arc};

use arrow_array::{
    ArrayRef, Int64Array, RecordBatch, TimestampNanosecondArray, types::Float64Type,
};
use arrow_ipc::writer::FileWriter;
use tempfile::NamedTempFile;

use super::{
    THREADS, best_millis, read_on, rows,
    workloads::{WORKLOADS, Workload, chunks},
};
use crate::{
    Harness,
    workload::{REGIMES, ROWS, Regime, Spacing, Timeline, integers, with_nulls},
};

const SECOND: i64 = 1_000_000_000;

/// A workload, as the scripts take it.
struct Entry {
    batches: Vec<RecordBatch>,
    arguments: Vec<String>,
    /// For a lookup: its kind, and the table that is looked in.
    right: Option<(&'static str, RecordBatch)>,
}

/// Every workload on one thread and on two, and then a few on a Dask cluster.
pub fn race(harness: &mut Harness) {
    let Some(python) = env::var_os("BENCH_PYTHON") else { return };
    let rows = rows(harness);
    let mut enter = |name: &str, entry: &dyn Fn() -> Entry| {
        let (is_cluster, mut prepared) = (name.starts_with("dask"), None);
        for (threads, suffix) in if is_cluster { &[(2, "2-workers")] } else { &THREADS[..] } {
            let Some(cell) = harness.cell(format!("race/{name}/{suffix}")) else { continue };
            let (entry, file) = &*prepared.get_or_insert_with(|| {
                let entry = entry();
                let file = write(&entry.batches);
                (entry, file)
            });
            cell.figure("read", best_millis(|| read_on(*threads, &entry.batches)));
            let script = if is_cluster { "cluster.py" } else { "race.py" };
            cell.check("a peer", entry.run(&python, script, file, *threads));
        }
    };
    for regime in REGIMES {
        enter(&format!("resample/{}", regime.name.to_lowercase()), &|| sums(regime, 1));
    }
    enter("resample/dense-100-wide", &|| sums(REGIMES[1], 100));
    let mean =
        |rows, rows_per_bucket| ticks(rows, rows_per_bucket, &[prices(1, rows)], &["v0:mean"]);
    let ohlc = ["v0:first", "v0:max", "v0:min", "v0:last", "v1:sum"];
    let bars = || ticks(rows, 100.0, &[prices(1, rows), prices(2, rows)], &ohlc);
    enter("resample/ticks-mean-10", &|| mean(rows, 10.0));
    enter("resample/ticks-mean-1k-nulls", &|| {
        ticks(rows, 1000.0, &[with_nulls(1, &floats(1, rows))], &["v0:mean"])
    });
    enter("resample/ticks-ohlc-100", &bars);
    enter("resample/zoned-daily", &|| zoned_days(rows));
    for workload in WORKLOADS {
        enter(workload.name, &|| grouped(workload, rows));
    }
    for kind in ["is_in", "inner", "semi"] {
        enter(&format!("lookup/{kind}"), &|| lookup(kind, rows));
    }
    enter("small/resample-5000", &|| mean(5000, 100.0));
    enter("small/group-by-5000", &|| grouped(&WORKLOADS[0], 5000));
    enter("dask/ticks-ohlc-100", &bars);
    for workload in [&WORKLOADS[0], &WORKLOADS[2], &WORKLOADS[4]] {
        enter(&workload.name.replace("group-by", "dask"), &|| grouped(workload, rows));
    }
}

impl Entry {
    fn new(
        batches: Vec<RecordBatch>,
        every: Option<i64>,
        by: &[&str],
        aggs: &[impl AsRef<str>],
    ) -> Self {
        let mut arguments: Vec<_> =
            every.map(|nanos| format!("--every={nanos}")).into_iter().collect();
        arguments.extend(by.iter().map(|key| format!("--by={key}")));
        arguments.extend(aggs.iter().map(|agg| format!("--agg={}", agg.as_ref())));
        Self { batches, arguments, right: None }
    }

    /// Has `script` print each engine's time as a figure, and says whether their answers agreed.
    fn run(&self, python: &OsStr, script: &str, file: &NamedTempFile, threads: usize) -> bool {
        let mut command = Command::new(python);
        command.arg(format!("{}/peers/{script}", env!("CARGO_MANIFEST_DIR"))).arg(file.path());
        command.arg(format!("--threads={threads}")).args(&self.arguments);
        let right = self.right.as_ref().map(|(kind, table)| (kind, write(&chunks(table))));
        if let Some((kind, file)) = &right {
            command.args(["--lookup", kind]).arg(file.path());
        }
        command.status().is_ok_and(|status| status.success())
    }
}

pub(super) fn write(batches: &[RecordBatch]) -> NamedTempFile {
    let path = NamedTempFile::new().expect("a temporary file");
    let file = BufWriter::new(File::create(&path).expect("a temporary file"));
    let mut writer = FileWriter::try_new(file, batches[0].schema_ref()).expect("there is room");
    batches
        .iter()
        .try_for_each(|batch| writer.write(batch))
        .and_then(|()| writer.finish())
        .expect("there is room");
    path
}

fn floats(seed: u64, rows: usize) -> arrow_array::Float64Array {
    integers(seed, rows).unary::<_, Float64Type>(|number| 100.0 + number as f64 / 1e4)
}

fn prices(seed: u64, rows: usize) -> ArrayRef {
    Arc::new(floats(seed, rows))
}

/// The matrix's evenly spaced rows, with so many `columns` to sum.
fn sums(regime: Regime, columns: u64) -> Entry {
    let timeline = Timeline::new(regime, Spacing::Even, ROWS);
    let values: Vec<_> =
        (0..columns).map(|seed| Arc::new(integers(seed, ROWS)) as ArrayRef).collect();
    let aggs: Vec<_> = (0..columns).map(|place| format!("v{place}:sum")).collect();
    Entry::new(timeline.batches(&values), Some(timeline.width), &[], &aggs)
}

fn ticks(rows: usize, rows_per_bucket: f64, columns: &[ArrayRef], aggs: &[&str]) -> Entry {
    let regime = Regime { name: "ticks", rows_per_bucket, chunk_rows: 100_000 };
    let timeline = Timeline::new(regime, Spacing::Poisson, rows);
    Entry::new(timeline.batches(columns), Some(timeline.width), &[], aggs)
}

/// Poisson rows half a minute apart, in whole microseconds, by New York's days.
fn zoned_days(rows: usize) -> Entry {
    let times = Spacing::Poisson.times(rows);
    let spread = times.iter().map(|time| times[0] + (time - times[0]) * 30_000);
    let times =
        TimestampNanosecondArray::from_iter_values(spread).with_timezone("America/New_York");
    let table =
        RecordBatch::try_from_iter([("time", Arc::new(times) as ArrayRef), ("v", prices(1, rows))]);
    Entry::new(
        chunks(&table.expect("the columns are equally long")),
        Some(86_400 * SECOND),
        &[],
        &["v:mean"],
    )
}

fn grouped(workload: &Workload, rows: usize) -> Entry {
    let every = workload.every.map(|seconds| seconds as i64 * SECOND);
    Entry::new(chunks(&workload.table(rows)), every, workload.by, workload.aggs)
}

/// Scattered keys, half of which are among the 100,000 on the right.
fn lookup(kind: &'static str, rows: usize) -> Entry {
    const KEYS: i64 = 100_000;
    let table = |numbers: Int64Array, name| {
        let keys: Int64Array = numbers.unary(|number| number.wrapping_mul(0x2545_f491_4f6c_dd1d));
        let values = (kind != "is_in").then(|| (name, prices(3, keys.len())));
        let columns = [("k", Arc::new(keys) as ArrayRef)].into_iter().chain(values);
        RecordBatch::try_from_iter(columns).expect("the columns are equally long")
    };
    let left = table(integers(1, rows).unary(|number| number.rem_euclid(2 * KEYS)), "v");
    Entry {
        batches: chunks(&left),
        arguments: Vec::new(),
        right: Some((kind, table((0..KEYS).collect(), "w"))),
    }
}
