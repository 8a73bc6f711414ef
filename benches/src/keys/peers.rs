//! The peers that `--peers` adds: DataFusion's `GroupValues`, and Arrow C++'s `Grouper`.

use std::{
    env,
    io::{BufRead, BufReader, BufWriter, Write},
    process::{Child, ChildStdout, Command, Stdio},
    sync::Arc,
};

use arrow_array::RecordBatch;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use datafusion_physical_plan::aggregates::{
    group_values::new_group_values, order::GroupClustering,
};

use super::{Checksum, ignore, shapes::Input};
use crate::harness::{Cell, Contender, contender};

/// The peers that take the key types of `input`, each checked against the `expected` ids.
pub(super) fn checked<'a>(
    cell: &Cell,
    input: &'a Input,
    expected: &Checksum,
) -> Vec<Contender<'a>> {
    // With several columns its ids are not in first-seen order, so they are renumbered.
    let (mut found, mut ids) = (Checksum::default(), hashbrown::HashMap::new());
    datafusion(input, &mut |batch| {
        for &id in batch {
            let next = ids.len() as u64;
            found.add(*ids.entry(id).or_insert(next));
        }
    });
    cell.check("datafusion", found == *expected);
    let mut contenders = vec![contender("datafusion", || datafusion(input, &mut ignore))];

    // On views it is over ten times slower than on plain strings, which is no win to count.
    if input.types().contains(&DataType::Utf8View) {
        return contenders;
    }
    let mut arrow = ArrowCpp::start(input);
    if let Some(found) = arrow.checksum() {
        cell.check("arrow-cpp", Checksum(found) == *expected);
        contenders.push(contender("arrow-cpp", move || arrow.run()));
    }
    contenders
}

/// A column is nullable only if it has nulls, which lets the peers take their faster paths.
fn schema(input: &Input) -> SchemaRef {
    let fields = input.batches[0]
        .iter()
        .map(|column| Field::new("key", column.data_type().clone(), column.is_nullable()));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

fn datafusion(input: &Input, report: &mut dyn FnMut(&[usize])) {
    let mut table =
        new_group_values(schema(input), &GroupClustering::None).expect("a supported type");
    let mut ids = Vec::new();
    for batch in &input.batches {
        table.intern(batch, &mut ids).expect("a valid batch");
        report(&ids);
    }
}

/// `benches/peers/arrow_grouper.cc`, holding the input and waiting to be asked.
struct ArrowCpp {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl ArrowCpp {
    fn start(input: &Input) -> Self {
        let driver = env::var_os("BENCH_ARROW_DRIVER")
            .expect("`cargo xtask bench --peers` builds the driver");
        let mut child = Command::new(driver)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("the driver starts");
        let (schema, pipe) = (schema(input), BufWriter::new(child.stdin.as_mut().expect("piped")));
        let mut writer = StreamWriter::try_new(pipe, &schema).expect("the driver reads");
        for batch in &input.batches {
            let batch = RecordBatch::try_new(schema.clone(), batch.clone()).expect("a valid batch");
            writer.write(&batch).expect("the driver reads");
        }
        writer.into_inner().expect("the driver reads").flush().expect("the driver reads");
        Self { answers: BufReader::new(child.stdout.take().expect("piped")), child }
    }

    /// The [checksum](super::Checksum) of its ids, renumbered in first-seen order. `None` if it
    /// does not take the key types.
    fn checksum(&mut self) -> Option<u64> {
        self.ask(b"c")
    }

    /// Maps the input once. The trip through the pipes adds microseconds to many milliseconds.
    fn run(&mut self) -> Option<u64> {
        self.ask(b"t")
    }

    fn ask(&mut self, question: &[u8]) -> Option<u64> {
        self.child.stdin.as_mut().expect("piped").write_all(question).expect("the driver reads");
        let mut answer = String::new();
        assert!(self.answers.read_line(&mut answer).is_ok_and(|read| read > 0), "the driver died");
        answer.trim().parse().ok()
    }
}

impl Drop for ArrowCpp {
    fn drop(&mut self) {
        // This closes its input, at which it ends.
        let _ = self.child.wait();
    }
}
