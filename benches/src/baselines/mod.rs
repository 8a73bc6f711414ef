//! What bucketwise is measured against.

pub(crate) mod arctic;
pub(crate) mod per_row;
pub(crate) mod read;

/// Each bucket's label and its first row, as a chunk and an offset. It ends where the next starts.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Mapping {
    pub(crate) labels: Vec<i64>,
    pub(crate) starts: Vec<(u32, u32)>,
}

impl Mapping {
    fn reset(&mut self, buckets: usize) {
        self.labels.clear();
        self.starts.clear();
        self.labels.reserve(buckets);
        self.starts.reserve(buckets);
    }

    #[inline(always)]
    fn push(&mut self, label: i64, chunk: usize, offset: usize) {
        self.labels.push(label);
        self.starts.push((chunk as u32, offset as u32));
    }
}
