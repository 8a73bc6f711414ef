//! Runs the command as a user would.

use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use tempfile::TempDir;

pub(crate) const SAMPLE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/samples/nyc-weather-2013.parquet");

/// A folder to run in, which holds the sample as `nyc.parquet`.
pub(crate) struct Folder(TempDir);

pub(crate) struct Outcome {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Folder {
    pub(crate) fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("nyc.parquet", fs::read(SAMPLE).unwrap());
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// The command with `arguments`, split at spaces, and all three streams piped. It resamples
    /// unless they start with `group-by`.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bucketwise"));
        command.args((!arguments.starts_with("group-by")).then_some("resample"));
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, arguments: &str, input: impl Into<Vec<u8>>) -> Outcome {
        let mut child = self.command(arguments).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.into());
        std::thread::spawn(move || stdin.write_all(&input));
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// The standard output of a run that must succeed.
    #[track_caller]
    pub(crate) fn output(&self, arguments: &str, input: impl Into<Vec<u8>>) -> String {
        let outcome = self.run(arguments, input);
        assert_eq!(outcome.code, 0, "{arguments}: {}", outcome.stderr);
        outcome.stdout
    }
}

/// Panics unless two CSV texts have the same cells, with numbers equal to nine digits.
#[allow(dead_code, reason = "not every test file compares with DuckDB")]
#[track_caller]
pub(crate) fn assert_alike(found: &str, expected: &str) {
    let is_same = |(a, b): (&str, &str)| {
        a == b
            || matches!((a.parse::<f64>(), b.parse::<f64>()), (Ok(a), Ok(b)) if (a - b).abs() < 1e-9 * b.abs().max(1.0))
    };
    assert_eq!(found.lines().count(), expected.lines().count());
    for (found, expected) in found.lines().zip(expected.lines()) {
        let (cells, others) = (found.split(','), expected.split(','));
        assert!(
            cells.clone().count() == others.clone().count() && cells.zip(others).all(is_same),
            "{found} is not {expected}"
        );
    }
}
