//! The resampling matrix. Run it with `cargo xtask bench`.

use bucketwise_benches::{Harness, suites};

fn main() {
    let mut harness = Harness::from_env();
    suites::mapping(&mut harness);
    suites::whole(&mut harness);
    suites::ticks(&mut harness);
    suites::sweep(&mut harness);
}
