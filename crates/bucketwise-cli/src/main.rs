//! The `bucketwise` command: files in, files out. The work itself is the facade's.

mod args;
mod failure;
mod folding;
mod group_by;
mod input;
mod output;
mod progress;
mod resample;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use crate::args::Command;

/// glibc returns each decoded batch to the system and faults it in again, which takes nearly half
/// the time on Parquet. Set by `benches/peers/command.py`.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    failure::exit_when_out_of_memory();
    let outcome = match Command::parse() {
        Command::Resample(args) => resample::run(&args),
        Command::GroupBy(args) => group_by::run(&args),
    };
    outcome.map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS)
}
