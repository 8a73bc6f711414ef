/// The most groups that one table holds: 2^32 - 2.
pub const MAX_GROUPS: usize = UNSURE as usize;

/// In place of an id: the key is not in the table.
pub(crate) const ABSENT: u32 = u32::MAX;
/// In place of an id: the first guess was wrong or there was none, so a full search must decide.
pub(crate) const UNSURE: u32 = u32::MAX - 1;

/// The types that ids are written as: `u32` and `usize`.
pub trait GroupId: Copy + Eq + sealed::Sealed {
    /// What a lookup writes for a key that has no group.
    const ABSENT: Self;
}

pub(crate) mod sealed {
    pub trait Sealed {
        fn from_u32(id: u32) -> Self;

        fn index(self) -> usize;
    }
}

impl GroupId for u32 {
    const ABSENT: Self = ABSENT;
}

impl sealed::Sealed for u32 {
    #[inline(always)]
    fn from_u32(id: u32) -> Self {
        id
    }

    #[inline(always)]
    fn index(self) -> usize {
        self as usize
    }
}

impl GroupId for usize {
    const ABSENT: Self = usize::MAX;
}

impl sealed::Sealed for usize {
    #[inline(always)]
    fn from_u32(id: u32) -> Self {
        (id.wrapping_add(1) as usize).wrapping_sub(1)
    }

    #[inline(always)]
    fn index(self) -> usize {
        self
    }
}
