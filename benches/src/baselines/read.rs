//! The floor: load every byte of the input once, with the widest vectors, and do nothing else.

use arrow_array::{Array, RecordBatch, cast::AsArray};
use arrow_buffer::Buffer;
use fearless_simd::{Level, dispatch, prelude::*, u8x64};

/// The values and validity of every column, which must be primitive or plain strings.
pub(crate) fn buffers(batches: &[RecordBatch]) -> Vec<Buffer> {
    let arrays = batches.iter().flat_map(RecordBatch::columns);
    let of = |array: &dyn Array| {
        let validity = array.nulls().map(|nulls| nulls.inner().sliced());
        let text = array.as_string_opt::<i32>().map(|strings| {
            let (start, end) =
                (strings.offsets()[0] as usize, strings.offsets()[strings.len()] as usize);
            strings.values().slice_with_length(start, end - start)
        });
        [array.to_data().buffers()[0].clone()].into_iter().chain(text).chain(validity)
    };
    arrays.flat_map(|array| of(array)).collect()
}

pub(crate) fn checksum(buffers: &[Buffer]) -> u8 {
    dispatch!(Level::new(), simd => {
        let (mut lanes, mut rest) = ([u8x64::splat(simd, 0); 4], 0);
        for buffer in buffers {
            // Aligned loads never straddle a cache line.
            let (head, body) = buffer.split_at(buffer.as_ptr().align_offset(64).min(buffer.len()));
            let (strides, tail) = body.as_chunks::<256>();
            for stride in strides {
                for (lane, bytes) in lanes.iter_mut().zip(stride.as_chunks::<64>().0) {
                    *lane ^= u8x64::load_array_ref(simd, bytes);
                }
            }
            rest ^= plain_checksum(head) ^ plain_checksum(tail);
        }
        rest ^ plain_checksum((lanes[0] ^ lanes[1] ^ lanes[2] ^ lanes[3]).as_slice())
    })
}

#[inline(always)]
pub(crate) fn plain_checksum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum ^ byte)
}
