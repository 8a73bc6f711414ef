//! Grows a mapping by moving its pages, not their contents.
//!
//! A copy would have the system clear as many new pages again, which for millions of groups takes
//! longer than hashing them. See `cargo xtask bench sql q10`.
#![allow(unsafe_code)]

use std::io;

use memmap2::{MmapMut, RemapOptions};

/// `pages` must be anonymous, as all in this crate are. On failure they are as they were.
pub(crate) fn grow(pages: &mut MmapMut, bytes: usize) -> io::Result<()> {
    debug_assert!(bytes >= pages.len());
    // SAFETY: Remapping is unsafe only past the end of a file, and there is no file. The unique
    // borrow shows that nothing points into the old place.
    unsafe { pages.remap(bytes, RemapOptions::new().may_move(true)) }
}
