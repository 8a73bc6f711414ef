//! Files at and past the limits of the decoders.

mod common;

use std::{sync::Arc, thread};

use arrow_array::{ArrayRef, Int64Array, ListArray, RecordBatch};
use arrow_buffer::OffsetBuffer;
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::Field;
use common::Folder;
use parquet::arrow::{ArrowWriter, arrow_writer::ArrowWriterOptions};

/// One row, whose key `k` is in so many lists, as Parquet, an IPC file and an IPC stream.
fn nested(levels: usize) -> [Vec<u8>; 3] {
    let write = move || {
        let one: ArrayRef = Arc::new(Int64Array::from(vec![1]));
        let key = (0..levels).fold(one.clone(), |items, _| {
            let field = Field::new_list_field(items.data_type().clone(), true);
            Arc::new(ListArray::new(field.into(), OffsetBuffer::from_lengths([1]), items, None))
        });
        let rows = RecordBatch::try_from_iter([("k", key), ("v", one)]).unwrap();
        let options = ArrowWriterOptions::new().with_skip_arrow_metadata(true);
        let mut parquet =
            ArrowWriter::try_new_with_options(Vec::new(), rows.schema(), options).unwrap();
        let mut file = FileWriter::try_new(Vec::new(), &rows.schema()).unwrap();
        let mut stream = StreamWriter::try_new(Vec::new(), &rows.schema()).unwrap();
        parquet.write(&rows).unwrap();
        file.write(&rows).and(stream.write(&rows)).unwrap();
        [parquet.into_inner().unwrap(), file.into_inner().unwrap(), stream.into_inner().unwrap()]
    };
    thread::Builder::new().stack_size(256 << 20).spawn(write).unwrap().join().unwrap()
}

#[test]
fn the_deepest_key_is_read_from_files() {
    let folder = Folder::new();
    for bytes in nested(64).into_iter().take(2) {
        let expected = format!("k,v_sum\n{}1{},1\n", "[".repeat(64), "]".repeat(64));
        assert_eq!(folder.output("group-by - --by k --agg v:sum --threads 2", bytes), expected);
    }
}

#[test]
fn a_schema_too_deep_to_read_is_refused_as_such() {
    let folder = Folder::new();
    for bytes in nested(600) {
        let outcome = folder.run("group-by - --by v --agg v:sum", bytes);
        assert!(outcome.code == 1 && outcome.stderr.contains("is nested"), "{}", outcome.stderr);
    }
}

/// The files are from Polars: `pl.DataFrame({"k": [1]}, {"k": pl.Int128})`.
#[test]
fn integers_of_128_bits_are_not_called_damage() {
    let files = [&include_bytes!("data/int128.parquet")[..], include_bytes!("data/int128.arrow")];
    for bytes in files {
        let message = Folder::new().run("group-by - --by k --agg k:size", bytes).stderr;
        assert!(message.contains("128-bit") && !message.contains("damaged"), "{message}");
    }
}
