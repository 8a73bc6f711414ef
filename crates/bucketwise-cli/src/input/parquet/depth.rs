//! How deeply a Parquet schema is nested. The decoder has no limit, and would overflow the stack.

use std::io::{BufReader, Read};

use anyhow::Result;
use parquet::file::{FOOTER_SIZE, metadata::FooterTail};
use thrift::protocol::{TCompactInputProtocol, TInputProtocol, TType};

use crate::input::source::Cursor;

/// The numbers of the Thrift fields `FileMetaData.schema` and `SchemaElement.num_children`.
const SCHEMA: i16 = 2;
const CHILDREN: i16 = 5;

/// The most groups that enclose a column, not counting the root.
pub(super) fn of(file: &Cursor) -> Result<usize> {
    let (mut tail, end) = ([0; FOOTER_SIZE], file.len.saturating_sub(FOOTER_SIZE as u64));
    file.at(end).read_exact(&mut tail)?;
    let start = end.saturating_sub(FooterTail::try_new(&tail)?.metadata_length() as u64);
    let mut footer = TCompactInputProtocol::new(BufReader::new(file.at(start)));
    footer.read_struct_begin()?;
    if !seek(&mut footer, SCHEMA)? {
        return Ok(0);
    }
    // The elements are the tree in preorder. Each open group has so many children still to come.
    let (mut open, mut deepest) = (Vec::<i32>::new(), 0);
    for _ in 0..footer.read_list_begin()?.size {
        while open.pop_if(|children| *children == 0).is_some() {}
        open.last_mut().into_iter().for_each(|children| *children -= 1);
        deepest = deepest.max(open.len().saturating_sub(1));
        footer.read_struct_begin()?;
        while seek(&mut footer, CHILDREN)? {
            open.push(footer.read_i32()?.max(0));
        }
        footer.read_struct_end()?;
    }
    Ok(deepest)
}

/// Skips to the value of the struct's next field with this `number`, or else to its end.
fn seek(input: &mut impl TInputProtocol, number: i16) -> Result<bool> {
    loop {
        let field = input.read_field_begin()?;
        match field.field_type {
            TType::Stop => return Ok(false),
            _ if field.id == Some(number) => return Ok(true),
            other => input.skip(other)?,
        }
    }
}
