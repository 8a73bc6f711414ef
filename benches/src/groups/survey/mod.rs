//! The survey: every aggregate, type, rule and fill, and shapes unlike those of the race. Each is
//! timed from Rust here, and by `benches/peers/survey.py` from Python, as a command and on the peers.

mod cases;
mod shapes;

use std::{
    env,
    ffi::OsStr,
    io::{BufRead, BufReader, Lines, Write},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
};

use super::{best_millis, race::write};
use crate::Harness;

const SIZES: [(usize, &str); 3] = [(1000, "1k"), (10_000_000, "10M"), (100_000_000, "100M")];

/// Runs only when it is named.
pub fn survey(harness: &mut Harness) {
    if !harness.is_asked_for("survey") {
        return;
    }
    let mut peers = env::var_os("BENCH_PYTHON").map(|python| Peers::start(&python));
    for (rows, size) in SIZES {
        for (name, case) in cases::all() {
            if size == "100M" && !case.is_huge {
                continue;
            }
            let Some(cell) = harness.cell(format!("survey/{name}/{size}")) else { continue };
            let (batches, run) = (case.shape.batches(rows, name.contains("wmean")), case.runner());
            let result_rows = run(&batches).concat().expect("the strings fit").num_rows();
            cell.figure("rust", best_millis(|| run(&batches)));
            if let Some(peers) = &mut peers {
                let file = write(&batches);
                drop(batches);
                cell.check(
                    "some call",
                    peers.time(file.path(), &case.arguments()) == Some(result_rows),
                );
            }
        }
    }
}

/// One Python process for all cases, since the engines take seconds to import.
struct Peers {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Peers {
    fn start(python: &OsStr) -> Self {
        let mut command = Command::new(python);
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/peers/survey.py"));
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("Python starts");
        let lines = BufReader::new(process.stdout.take().expect("it is piped")).lines();
        Self { process, lines }
    }

    /// Passes on the script's figures. Gives the rows of the result, if all answers agreed.
    fn time(&mut self, input: &Path, arguments: &[String]) -> Option<usize> {
        let requests = self.process.stdin.as_mut()?;
        writeln!(requests, "{}\t{}", input.display(), arguments.join("\t")).ok()?;
        self.lines.by_ref().map_while(Result::ok).find_map(|line| {
            let rows = line.strip_prefix("agreed: ");
            if rows.is_none() {
                println!("{line}");
            }
            rows?.parse().ok()
        })
    }
}

impl Drop for Peers {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        _ = self.process.wait();
    }
}
