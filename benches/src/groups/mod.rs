//! Whole group-bys and resamples by key, from Rust and in SQL, and the race of all engines from Python.

mod check;
mod race;
#[cfg(feature = "sql")]
mod sql;
mod survey;
mod workloads;

use std::{hint::black_box, thread, time::Instant};

use arrow_array::RecordBatch;

#[cfg(feature = "sql")]
pub use self::sql::sql;
use self::{
    check::Expected,
    workloads::{WORKLOADS, chunks},
};
pub use self::{race::race, survey::survey};
use crate::{Harness, baselines::read, memory};

/// As many as `benches/peers/race.py` gives each engine at least.
const RUNS: usize = 5;
const THREADS: [(usize, &str); 2] = [(1, "1-thread"), (2, "2-threads")];

fn rows(harness: &Harness) -> usize {
    if harness.is_quick() { 200_000 } else { 10_000_000 }
}

/// Every workload on one thread and on two.
pub fn groups(harness: &mut Harness) {
    let rows = rows(harness);
    for workload in WORKLOADS {
        let mut prepared = None;
        for (threads, suffix) in THREADS {
            let Some(cell) = harness.cell(format!("groups/{}/{suffix}", workload.name)) else {
                continue;
            };
            let (batches, expected) = &*prepared.get_or_insert_with(|| {
                let table = workload.table(rows);
                (chunks(&table), Expected::new(workload, &table))
            });
            let run = workload.runner(threads);
            let result = run(batches).concat().expect("the strings fit");
            expected.assert(&result);
            cell.figure("read", best_millis(|| read_on(threads, batches)));
            cell.figure("bucketwise", best_millis(|| run(batches)));
        }
    }
}

/// The same rows once and ten times over, so that the groups stay the same.
pub fn scale(harness: &mut Harness) {
    let rows = rows(harness);
    for workload in WORKLOADS.iter().filter(|workload| workload.name.contains("group-by/sum-by")) {
        for (threads, suffix) in THREADS {
            let name = format!("scale/{}/{suffix}", workload.name.trim_start_matches("group-by/"));
            let Some(cell) = harness.cell(name.clone()) else { continue };
            let (once, run) = (chunks(&workload.table(rows)), workload.runner(threads));
            let tenfold = vec![once.clone(); 10].concat();
            let groups =
                |batches| run(batches).batches.iter().map(RecordBatch::num_rows).sum::<usize>();
            cell.check("bucketwise", groups(&once) == groups(&tenfold));
            for (size, batches) in [("once", &once), ("tenfold", &tenfold)] {
                match memory::is_weighing() {
                    true => memory::weigh(|| drop(run(batches)))
                        .into_iter()
                        .for_each(|peak| cell.figure(&format!("{size}-MB"), peak)),
                    false => cell.figure(size, best_millis(|| run(batches))),
                }
            }
            if !memory::is_weighing() {
                memory::weigh_apart(&name);
            }
        }
    }
}

/// These take too long for criterion, so they get the best of a few runs, as in the race.
fn best_millis<R>(run: impl Fn() -> R) -> f64 {
    let millis = |_| {
        let start = Instant::now();
        drop(black_box(run()));
        start.elapsed().as_secs_f64() * 1e3
    };
    (0..RUNS).map(millis).fold(f64::INFINITY, f64::min)
}

fn read_on(threads: usize, batches: &[RecordBatch]) -> u8 {
    thread::scope(|scope| {
        let mut shares = batches.chunks(batches.len().div_ceil(threads));
        let (own, sum) =
            (shares.next().unwrap_or_default(), |share| read::checksum(&read::buffers(share)));
        let readers: Vec<_> = shares.map(|share| scope.spawn(move || sum(share))).collect();
        readers
            .into_iter()
            .fold(sum(own), |sum, reader| sum ^ reader.join().expect("reading cannot fail"))
    })
}
