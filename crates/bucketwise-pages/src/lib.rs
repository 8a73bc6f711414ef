#![doc = include_str!("../README.md")]

#[cfg(target_os = "linux")]
mod remap;

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

/// From one huge page up, random access gains more from them than rounding wastes. Set by
/// `cargo xtask bench keys`.
const HUGE_BYTES: usize = 2 << 20;

/// A slice of `T` that starts out as zeros.
#[derive(Debug)]
pub struct Pages<T>(Memory<T>);

#[derive(Debug)]
enum Memory<T> {
    Heap(Box<[T]>),
    /// Whole huge pages, and the bytes of them that are items.
    Mapped(MmapMut, usize),
}

/// The memory could not be had.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("could not allocate {bytes} bytes")]
pub struct Refused {
    /// How much was asked for.
    pub bytes: usize,
}

impl<T: Pod> Pages<T> {
    /// `len` zeros.
    ///
    /// # Errors
    ///
    /// The system refuses the memory.
    pub fn zeroed(len: usize) -> Result<Self, Refused> {
        let bytes = len.saturating_mul(size_of::<T>());
        if bytes < HUGE_BYTES {
            let items = bytemuck::allocation::try_zeroed_slice_box(len);
            return Ok(Self(Memory::Heap(items.map_err(|()| Refused { bytes })?)));
        }
        let pages = MmapMut::map_anon(whole_pages(bytes)?).map_err(|_| Refused { bytes })?;
        // It is only advice: without it the table is slower, not wrong.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self(Memory::Mapped(pages, bytes)))
    }

    /// Makes the length at least `len`, keeping the first `used` items. The others may have any
    /// values that they held.
    ///
    /// # Errors
    ///
    /// The system refuses the memory. Nothing is then changed.
    pub fn grow(&mut self, len: usize, used: usize) -> Result<(), Refused> {
        if len <= self.len() {
            return Ok(());
        }
        #[cfg(target_os = "linux")]
        if let Memory::Mapped(pages, held) = &mut self.0 {
            let bytes = len.saturating_mul(size_of::<T>());
            remap::grow(pages, whole_pages(bytes)?).map_err(|_| Refused { bytes })?;
            *held = bytes;
            return Ok(());
        }
        let (mut grown, used) = (Self::zeroed(len)?, used.min(self.len()));
        grown[..used].copy_from_slice(&self[..used]);
        *self = grown;
        Ok(())
    }

    /// The bytes that the items take.
    pub fn bytes(&self) -> usize {
        size_of_val(&**self)
    }
}

/// Linux aligns such a mapping, which lets it move huge pages without splitting them.
fn whole_pages(bytes: usize) -> Result<usize, Refused> {
    bytes.checked_next_multiple_of(HUGE_BYTES).ok_or(Refused { bytes })
}

impl<T> Default for Pages<T> {
    fn default() -> Self {
        Self(Memory::Heap(Box::default()))
    }
}

impl<T: Pod> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match &self.0 {
            Memory::Heap(items) => items,
            Memory::Mapped(pages, bytes) => bytemuck::cast_slice(&pages[..*bytes]),
        }
    }
}

impl<T: Pod> DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Memory::Heap(items) => items,
            Memory::Mapped(pages, bytes) => bytemuck::cast_slice_mut(&mut pages[..*bytes]),
        }
    }
}
