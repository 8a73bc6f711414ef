use crate::{Error, GroupId};

/// The rows of each group, next to one another.
///
/// ```text
/// ids      1 0 1 2 0
/// rows     1 4 | 0 2 | 3
/// offsets  0     2     4   5
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Groupings {
    offsets: Vec<usize>,
    rows: Vec<u64>,
}

impl Groupings {
    /// Sorts the rows by their `ids`, keeping their order within each of the `groups` groups.
    /// Rows whose id is [`GroupId::ABSENT`] are left out.
    ///
    /// # Errors
    ///
    /// An id is not below `groups`, or there are more groups than [`MAX_GROUPS`](crate::MAX_GROUPS).
    pub fn new<I: GroupId>(ids: &[I], groups: usize) -> Result<Self, Error> {
        if groups > crate::MAX_GROUPS {
            return Err(Error::TooManyGroups { limit: crate::MAX_GROUPS });
        }
        let present = || {
            ids.iter()
                .enumerate()
                .filter(|(_, id)| **id != I::ABSENT)
                .map(|(row, id)| (row, id.index()))
        };
        let mut offsets = vec![0; groups + 1];
        for (_, id) in present() {
            *offsets[..groups].get_mut(id).ok_or(Error::OutOfRange {
                what: "group",
                index: id,
                len: groups,
            })? += 1;
        }
        // Each offset becomes its group's end, and moves back to its start as the group is filled.
        let mut end = 0;
        for offset in &mut offsets {
            end += *offset;
            *offset = end;
        }
        let mut rows = vec![0; end];
        for (row, id) in present().rev() {
            offsets[id] -= 1;
            rows[offsets[id]] = row as u64;
        }
        Ok(Self { offsets, rows })
    }

    /// Where each group's rows start in [`rows`](Self::rows), and then where the last ends.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// The rows, group by group.
    pub fn rows(&self) -> &[u64] {
        &self.rows
    }

    /// The rows of `group`, or none if there is no such group.
    #[inline]
    pub fn rows_of(&self, group: usize) -> &[u64] {
        match self.offsets.get(group..) {
            Some(&[start, end, ..]) => &self.rows[start..end],
            _ => &[],
        }
    }
}
