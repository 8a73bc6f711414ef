//! The engines that `--peers` adds, which `benches/peers/engines.py` runs.

use std::{env, fs::File, io::BufWriter, process::Command};

use arrow_array::{RecordBatch, cast::AsArray, types::Float64Type};
use arrow_ipc::writer::FileWriter;
use arrow_schema::DataType;
use tempfile::NamedTempFile;

use super::workloads::Workload;

/// An interpreter that has the engines, and the input as a file for it.
pub(super) struct Engines {
    python: std::ffi::OsString,
    input: NamedTempFile,
}

impl Engines {
    pub(super) fn new(batches: &[RecordBatch]) -> Option<Self> {
        let (python, input) =
            (env::var_os("BENCH_PYTHON")?, NamedTempFile::new().expect("a temporary file"));
        let file = BufWriter::new(File::create(&input).expect("a temporary file"));
        let mut writer = FileWriter::try_new(file, batches[0].schema_ref()).expect("there is room");
        batches
            .iter()
            .try_for_each(|batch| writer.write(batch))
            .and_then(|()| writer.finish())
            .expect("there is room");
        Some(Self { python, input })
    }

    /// Has each engine print its time as a figure, once its totals agree with those of `result`.
    pub(super) fn race(&self, workload: &Workload, threads: usize, result: &RecordBatch) {
        let mut command = Command::new(&self.python);
        command
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/peers/engines.py"))
            .arg(self.input.path());
        command.env("POLARS_MAX_THREADS", threads.to_string());
        command.args([format!("--threads={threads}"), format!("--groups={}", result.num_rows())]);
        command.args(workload.every.map(|seconds| format!("--every={seconds}")));
        command.args(workload.by.iter().map(|key| format!("--by={key}")));
        for agg in workload.aggs() {
            let floats =
                arrow_cast::cast(&result[agg.name()], &DataType::Float64).expect("a number");
            let total: f64 = floats.as_primitive::<Float64Type>().iter().flatten().sum();
            command.args(["--agg", agg.column(), agg.function().name(), &total.to_string()]);
        }
        assert!(
            command.status().is_ok_and(|status| status.success()),
            "a peer failed on {}",
            workload.name
        );
    }
}
