//! A channel for one task's batches, which limits the bytes that wait in it.

use std::sync::mpsc::{self, Receiver, SyncSender};

use anyhow::Result;
use arrow_array::{ArrayRef, RecordBatch};

/// The most batches that wait, however small they are.
pub(super) const MAX_BATCHES: usize = 32;

/// The sending end.
pub(super) struct Backlog {
    batches: SyncSender<(Result<RecordBatch>, usize)>,
    /// The size of each batch that has been received.
    taken: Receiver<usize>,
    waiting_bytes: usize,
    max_bytes: usize,
}

pub(super) fn channel(max_bytes: usize) -> (Backlog, impl Iterator<Item = Result<RecordBatch>>) {
    let (batches, waiting) = mpsc::sync_channel(MAX_BATCHES);
    let (receipts, taken) = mpsc::channel();
    let received = waiting.into_iter().map(move |(batch, bytes)| {
        // A task that has ended needs no receipt.
        receipts.send(bytes).ok();
        batch
    });
    (Backlog { batches, taken, waiting_bytes: 0, max_bytes }, received)
}

impl Backlog {
    /// Sends `batch`, and waits until there is room for more. `None` means the receiver is gone.
    pub(super) fn send(&mut self, batch: Result<RecordBatch>) -> Option<()> {
        let bytes = batch.as_ref().map_or(0, |batch| batch.columns().iter().map(size).sum());
        self.batches.send((batch, bytes)).ok()?;
        self.waiting_bytes += bytes;
        self.waiting_bytes -= self.taken.try_iter().sum::<usize>();
        while self.waiting_bytes > self.max_bytes {
            self.waiting_bytes -= self.taken.recv().ok()?;
        }
        Some(())
    }
}

/// Counts only a slice's own rows, since the slices of an IPC batch share its buffers.
fn size(array: &ArrayRef) -> usize {
    array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_buffer_memory_size())
}

#[cfg(test)]
mod tests {
    use std::{sync::Arc, thread};

    use arrow_array::StringArray;

    use super::*;

    #[test]
    fn long_values_fill_the_backlog_by_their_bytes() {
        let text: ArrayRef = Arc::new(StringArray::from(vec!["x".repeat(1000)]));
        let batch = RecordBatch::try_from_iter([("text", text)]).unwrap();
        let (mut backlog, received) = channel(2500);
        let sender = thread::spawn(move || {
            for _ in 0..100 {
                backlog.send(Ok(batch.clone())).unwrap();
                assert!(backlog.waiting_bytes <= 2500);
            }
        });
        assert_eq!(received.count(), 100);
        sender.join().unwrap();
    }

    #[test]
    fn a_batch_over_the_limit_holds_up_its_sender() {
        let text: ArrayRef = Arc::new(StringArray::from(vec!["x".repeat(1000)]));
        let (mut backlog, _received) = channel(500);
        // With no receipt to come, waiting for one shows as a receiver that is gone.
        backlog.taken = mpsc::channel().1;
        assert_eq!(backlog.send(Ok(RecordBatch::try_from_iter([("text", text)]).unwrap())), None);
    }
}
