//! The allocator of all contenders, and their peak memory.

use std::{env, fs, process::Command};

/// The command's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Has a process of its own [`weigh`] the contenders of `cell`, with an allocator that returns
/// freed pages at once. Otherwise reusing an earlier contender's pages would not count.
pub(crate) fn weigh_apart(cell: &str) {
    let mut command = Command::new(env::current_exe().expect("the benchmark has a path"));
    command
        .env("BENCH_FILTERS", cell.replace('/', " "))
        .env("BENCH_WEIGH", "1")
        .env("MIMALLOC_PURGE_DELAY", "0");
    assert!(command.status().is_ok_and(|status| status.success()), "weighing {cell} failed");
}

pub(crate) fn is_weighing() -> bool {
    env::var_os("BENCH_WEIGH").is_some()
}

/// How many more megabytes were resident at the height of `work` than before it. Linux only.
///
/// Resident memory also covers pages that are mapped directly, as the grouper's large tables are.
pub(crate) fn weigh(work: impl FnOnce()) -> Option<f64> {
    fs::write("/proc/self/clear_refs", "5").ok()?;
    let before = kilobytes("VmRSS:")?;
    work();
    Some((kilobytes("VmHWM:")? - before).max(0.0) * 1024.0 / 1e6)
}

fn kilobytes(field: &str) -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.trim().strip_suffix(" kB")?.parse().ok())
}
