//! The suites, each a family of cells.

mod calendars;
mod mapping;
mod ticks;
mod whole;
mod windows;

use std::num::NonZeroUsize;

use arrow_array::RecordBatch;
use bucketwise::{Order, Resample, SimdLevel, Tuning};

use crate::{
    baselines::read,
    harness::{Cell, Contender, contender},
};

pub use calendars::calendars;
pub use mapping::{mapping, sweep};
pub use ticks::ticks;
pub use whole::whole;
pub use windows::{fills, windows};

fn on_one_thread(request: Resample, aggs: &[&str]) -> Resample {
    let aggs = aggs.iter().map(|agg| agg.parse().expect("a valid aggregate"));
    aggs.fold(request.threads(NonZeroUsize::MIN), Resample::agg)
}

/// AVX2, on a machine that has it.
fn avx2() -> Option<SimdLevel> {
    testkit::simd_levels().into_iter().find(|&level| testkit::simd_name(level) == "AVX2")
}

/// Reading `batches`, and `request` on one thread, on two threads and on AVX2, all checked.
fn resamplers<'a>(
    cell: &Cell,
    request: &Resample,
    batches: &'a [RecordBatch],
    is_right: impl Fn(&RecordBatch) -> bool,
) -> Vec<Contender<'a>> {
    let buffers = read::buffers(batches);
    let expected = buffers.iter().fold(0, |sum, buffer| sum ^ read::plain_checksum(buffer));
    cell.check("read", read::checksum(&buffers) == expected);
    let mut contenders = vec![contender("read", move || read::checksum(&buffers))];

    let on = |threads| request.clone().threads(NonZeroUsize::new(threads).expect("not zero"));
    let mut requests = vec![("bucketwise", on(1)), ("two-threads", on(2))];
    if let Some(simd) = avx2() {
        let forced = on(1).tuning(Tuning { simd, ..Tuning::default() });
        requests.extend([("avx2", forced.clone()), ("avx2-trusted", forced.order(Order::Trusted))]);
    }
    for (name, request) in requests {
        let result = request.run(batches).and_then(|result| result.concat());
        cell.check(name, result.is_ok_and(|batch| is_right(&batch)));
        contenders.push(contender(name, move || request.run(batches)));
    }
    contenders
}
