//! The extension module of the Python package. It translates arguments, tables and errors.

mod call;
mod keyed;
mod request;
mod table;

/// The system's allocator returns large results to the kernel, and faults them in again each call.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        keyed::{KeyTable, distinct, is_in, join},
        request::Request,
        table::{Column, Table},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
