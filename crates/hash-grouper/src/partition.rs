//! Hashes of keys for the caller, and rows split by them.

use fearless_simd::dispatch;

use crate::{
    Error, Grouper, Keys, Scratch, codec::TextHash, keys::Rows, lanes::room, select::Test,
    spec::Spec, table::hash,
};

/// Up to this many parts, a vector pass for each beats one scalar pass for all. Set by
/// `cargo xtask bench groups`.
const MAX_PASSES: usize = 16;

impl Grouper {
    /// Writes a hash of each row's key to `hashes`.
    ///
    /// It depends on the key's value, `seed` and the float mode alone: not on the groups, the
    /// layout, or how strings or dictionaries are laid out. It may change between releases.
    ///
    /// # Errors
    ///
    /// The columns or `hashes` do not match in number, type or length.
    pub fn hash<'a>(
        &self,
        keys: impl Into<Keys<'a>>,
        seed: u64,
        hashes: &mut [u64],
    ) -> Result<(), Error> {
        let keys = keys.into();
        keys.check_buffer("hashes", hashes.len())?;
        self.for_each_piece(&keys, seed, |rows, scratch| {
            // The low bits of a product are its weakest, and callers partition on them.
            rows.scatter(&scratch.hashes[..rows.len()], hashes, |hash| hash ^ hash >> 32);
        })
    }

    /// Splits the rows into as many `parts`, by their [hashes](Self::hash), so that equal keys are
    /// in one part. Each keeps its rows in order. What `parts` held is dropped.
    ///
    /// # Errors
    ///
    /// The columns do not match in number, type or length.
    pub fn partition<'a>(
        &self,
        keys: impl Into<Keys<'a>>,
        seed: u64,
        parts: &mut [Vec<u32>],
    ) -> Result<(), Error> {
        let (level, count) = (self.spec.options.simd, parts.len() as u32);
        parts.iter_mut().for_each(Vec::clear);
        self.for_each_piece(&keys.into(), seed, |rows, Scratch { hashes, homes, selection, .. }| {
            let homes = room(homes, rows.len());
            dispatch!(level, _ => {
                let count = u64::from(count);
                for (home, hash) in homes.iter_mut().zip(&*hashes) {
                    *home = (((hash >> 32) * count) >> 32) as u32;
                }
            });
            if parts.len() > MAX_PASSES {
                return homes
                    .iter()
                    .enumerate()
                    .for_each(|(at, &home)| parts[home as usize].push(rows.row(at) as u32));
            }
            for (number, part) in (0..).zip(&mut *parts) {
                rows.extend(selection.select(level, homes, Test::Is(number)), part);
            }
        })
    }

    /// Visits each piece of `keys`, with its hashes in the scratch.
    fn for_each_piece(
        &self,
        keys: &Keys,
        seed: u64,
        mut visit: impl FnMut(&Rows, &mut Scratch),
    ) -> Result<(), Error> {
        let Spec { codec, options, .. } = &*self.spec;
        codec.check_columns(keys)?;
        Scratch::lend(|scratch| {
            keys.pieces(options.switches().piece_rows).try_for_each(|rows| {
                let Scratch { lanes, workspace, hashes, .. } = scratch;
                codec.encode_with(
                    keys,
                    &rows,
                    options,
                    TextHash::Seeded(seed),
                    lanes,
                    workspace,
                )?;
                let columns = lanes.keys(&codec.shape).iter().map(|lane| lane.get());
                hash::hash_columns(options.simd, seed, columns, room(hashes, rows.len()));
                visit(&rows, scratch);
                Ok(())
            })
        })
    }
}
