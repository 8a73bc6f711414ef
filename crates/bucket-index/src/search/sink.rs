/// Where the searches record buckets.
///
/// Slots past `len` are free. A scan may write to them speculatively, and then
/// [`keep`](Self::keep) only those that turned out to be buckets, which saves it a branch.
#[derive(Debug)]
pub(crate) struct Sink<'a> {
    labels: &'a mut [i64],
    starts: &'a mut [usize],
    len: usize,
}

impl<'a> Sink<'a> {
    #[inline(always)]
    pub(crate) fn new(labels: &'a mut [i64], starts: &'a mut [usize], len: usize) -> Self {
        Self { starts: &mut starts[..labels.len()], labels, len }
    }

    /// Runs `search` on a local copy, whose fields can then live in registers.
    #[inline(always)]
    pub(super) fn locally<R>(&mut self, search: impl FnOnce(&mut Sink) -> R) -> R {
        let mut local = Sink::new(self.labels, self.starts, self.len);
        let result = search(&mut local);
        self.len = local.len;
        result
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(super) fn has_room(&self, slots: usize) -> bool {
        self.len + slots <= self.labels.len()
    }

    /// The first rows of the buckets so far.
    #[inline(always)]
    pub(super) fn starts(&self) -> &[usize] {
        &self.starts[..self.len]
    }

    /// The labels and first rows of the buckets from number `first` on.
    #[inline(always)]
    pub(super) fn since(&mut self, first: usize) -> (&mut [i64], &mut [usize]) {
        (&mut self.labels[first..self.len], &mut self.starts[first..self.len])
    }

    /// The free labels and first rows.
    #[inline(always)]
    pub(super) fn free(&mut self) -> (&mut [i64], &mut [usize]) {
        (&mut self.labels[self.len..], &mut self.starts[self.len..])
    }

    /// Writes to the first free slot, which stays free.
    #[inline(always)]
    pub(super) fn offer(&mut self, label: i64, start: usize) {
        self.labels[self.len] = label;
        self.starts[self.len] = start;
    }

    #[inline(always)]
    pub(super) fn keep(&mut self, count: usize) {
        self.len += count;
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, label: i64, start: usize) {
        self.offer(label, start);
        self.keep(1);
    }
}
