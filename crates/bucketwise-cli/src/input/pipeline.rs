//! Decodes pieces of the input on several threads, and hands their batches over in order.

use std::{
    iter,
    sync::{Arc, Mutex, mpsc},
    thread,
};

use anyhow::{Result, anyhow};
use arrow_array::RecordBatch;

use super::backlog;

/// One piece of the input, such as a row group. It does its work as it is iterated.
pub(crate) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;
pub(super) type Tasks = Box<dyn Iterator<Item = Batches> + Send>;

/// The most decoded data that waits to be aggregated, beyond one batch per decoder. Set by
/// `benches/peers/command.py`.
const WAITING_BYTES: usize = 96 << 20;
/// More decoders than this outrun the one thread that takes their batches.
pub(super) const MAX_DECODERS: usize = 8;

/// The rows per batch at which a task's backlog fills, at eight bytes a value.
pub(super) fn batch_rows(threads: usize, columns: usize) -> usize {
    (task_bytes(threads) / backlog::MAX_BATCHES / (8 * columns)).clamp(1024, 32 * 1024)
}

/// One task's share of [`WAITING_BYTES`]. Each decoder has a task, and one more is being taken.
fn task_bytes(threads: usize) -> usize {
    WAITING_BYTES / (threads.min(MAX_DECODERS) + 1)
}

/// A task of one batch.
pub(super) fn once(decode: impl FnOnce() -> Result<RecordBatch> + Send + 'static) -> Batches {
    Box::new(iter::once_with(decode))
}

/// Each of some `batches`, or their failure.
pub(super) fn each(batches: Result<Vec<RecordBatch>>) -> Vec<Result<RecordBatch>> {
    batches.map_or_else(|error| vec![Err(error)], |batches| batches.into_iter().map(Ok).collect())
}

/// Dropping the result stops the decoders without waiting for them, as one may be stuck on a pipe.
pub(super) fn run(tasks: Tasks, threads: usize) -> Batches {
    if threads == 1 {
        return Box::new(tasks.flatten());
    }
    let decoders = threads.min(MAX_DECODERS);
    let (turns, in_order) = mpsc::sync_channel(decoders);
    let queue = Arc::new(Mutex::new((tasks.fuse(), turns)));
    let spawn = |queue: Arc<Mutex<(iter::Fuse<Tasks>, mpsc::SyncSender<_>)>>| {
        // Taking a task and its turn under one lock keeps the order.
        let next = move || {
            let (tasks, turns) = &mut *queue.lock().ok()?;
            let (task, (sender, receiver)) = (tasks.next()?, backlog::channel(task_bytes(threads)));
            turns.send(receiver).ok()?;
            Some((task, sender))
        };
        thread::spawn(move || {
            iter::from_fn(next).try_for_each(|(mut task, mut sender)| {
                task.try_for_each(|batch| sender.send(batch))
            })
        })
    };
    let handles: Vec<_> = iter::repeat_n(queue, decoders).map(spawn).collect();
    // A decoder that died would otherwise look like the end of its task.
    let deaths = handles.into_iter().filter_map(|handle| handle.join().err());
    Box::new(in_order.into_iter().flatten().chain(deaths.map(|_| Err(anyhow!("a decoder failed")))))
}
