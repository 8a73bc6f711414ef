//! Zeroed memory that can be refused, on huge pages when it is large.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::Error;

/// From one huge page up, random access gains more from them than rounding wastes. Set by
/// `cargo xtask bench keys`.
const HUGE_BYTES: usize = 2 << 20;

#[derive(Debug)]
pub(super) enum Pages<T> {
    Heap(Box<[T]>),
    Mapped(MmapMut),
}

/// The bytes that one step of growth may still take.
#[derive(Debug)]
pub(super) struct Budget(pub(super) usize);

impl<T: Pod> Pages<T> {
    pub(super) fn zeroed(len: usize, budget: &mut Budget) -> Result<Self, Error> {
        let bytes = len.saturating_mul(size_of::<T>());
        let refused = || Error::OutOfMemory { bytes };
        budget.0 = budget.0.checked_sub(bytes).ok_or_else(refused)?;
        if bytes < HUGE_BYTES {
            return bytemuck::allocation::try_zeroed_slice_box(len)
                .map(Self::Heap)
                .map_err(|()| refused());
        }
        let pages = MmapMut::map_anon(bytes).map_err(|_| refused())?;
        // It is only advice: without it the table is slower, not wrong.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self::Mapped(pages))
    }

    /// Makes the length at least `len`, keeping the first `used` items.
    pub(super) fn grow(
        &mut self,
        len: usize,
        used: usize,
        budget: &mut Budget,
    ) -> Result<(), Error> {
        if self.len() < len {
            let mut grown = Self::zeroed(len, budget)?;
            grown[..used].copy_from_slice(&self[..used]);
            *self = grown;
        }
        Ok(())
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&**self)
    }
}

impl<T> Default for Pages<T> {
    fn default() -> Self {
        Self::Heap(Box::default())
    }
}

impl<T: Pod> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match self {
            Self::Heap(items) => items,
            Self::Mapped(pages) => bytemuck::cast_slice(pages),
        }
    }
}

impl<T: Pod> DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::Heap(items) => items,
            Self::Mapped(pages) => bytemuck::cast_slice_mut(pages),
        }
    }
}
