//! Memory that counts against [`Options::max_bytes`](crate::Options::max_bytes).

use bucketwise_pages::{Pages, Refused};
use bytemuck::Pod;

/// The bytes that one step of growth may still take.
#[derive(Debug)]
pub(super) struct Budget(pub(super) usize);

impl Budget {
    pub(super) fn zeroed<T: Pod>(&mut self, len: usize) -> Result<Pages<T>, Refused> {
        self.spend::<T>(len)?;
        Pages::zeroed(len)
    }

    /// As [`Pages::grow`].
    pub(super) fn grow<T: Pod>(
        &mut self,
        pages: &mut Pages<T>,
        len: usize,
        used: usize,
    ) -> Result<(), Refused> {
        if pages.len() < len {
            self.spend::<T>(len)?;
        }
        pages.grow(len, used)
    }

    fn spend<T>(&mut self, len: usize) -> Result<(), Refused> {
        let bytes = len.saturating_mul(size_of::<T>());
        self.0 = self.0.checked_sub(bytes).ok_or(Refused { bytes })?;
        Ok(())
    }
}
