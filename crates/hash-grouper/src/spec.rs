use std::sync::Arc;

use arrow_schema::DataType;

use crate::{Error, Keys, Options, Scratch, codec::Codec, keys::Rows, table::Context};

/// What never changes about a grouper.
#[derive(Debug)]
pub(crate) struct Spec {
    pub(crate) codec: Codec,
    pub(crate) options: Options,
    /// What it takes, in its `Arc`.
    pub(crate) bytes: usize,
}

impl Spec {
    pub(crate) fn new(key_types: &[DataType], options: Options) -> Result<Arc<Self>, Error> {
        let codec = Codec::new(key_types)?;
        let bytes = size_of::<Self>() + 2 * size_of::<usize>() + codec.allocated_bytes();
        Ok(Arc::new(Self { codec, options, bytes }))
    }

    pub(crate) fn context(&self) -> Context<'_> {
        Context { shape: &self.codec.shape, options: &self.options }
    }

    pub(crate) fn check(&self, keys: &Keys) -> Result<(), Error> {
        self.codec.check(keys, &self.options)
    }

    pub(crate) fn encode(
        &self,
        keys: &Keys,
        rows: &Rows,
        scratch: &mut Scratch,
    ) -> Result<(), Error> {
        self.codec.encode(keys, rows, &self.options, &mut scratch.lanes, &mut scratch.workspace)
    }

    /// Fails unless `other` gives the same keys the same lanes.
    pub(crate) fn check_same(&self, other: &Self) -> Result<(), Error> {
        let rules = |spec: &Self| (spec.options.floats, spec.options.hashes);
        let is_same = std::ptr::eq(self, other)
            || (rules(self) == rules(other) && self.codec.key_types().eq(other.codec.key_types()));
        if is_same { Ok(()) } else { Err(Error::Incompatible) }
    }
}
