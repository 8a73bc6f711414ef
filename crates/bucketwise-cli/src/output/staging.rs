//! Keeps output back until it is known to be whole and right.
//!
//! It waits in memory, or if it is large in a file without a name, so that not even a killed run
//! leaves anything behind.

use std::{
    fs,
    io::{self, Seek, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard},
};

use anyhow::{Context, Result, bail};
use signal_hook::consts::*;
use tempfile::{SpooledData, SpooledTempFile};

use crate::failure::WrongCall;

/// Not tuned: any size will do that spares small results a file.
const IN_MEMORY_BYTES: usize = 8 << 20;

/// Clones write to the same bytes.
#[derive(Clone)]
pub(super) struct Staging {
    bytes: Arc<Mutex<SpooledTempFile>>,
    /// `None` for standard output.
    target: Option<PathBuf>,
}

impl Staging {
    pub(super) fn for_stdout() -> Self {
        Self { bytes: Arc::new(Mutex::new(SpooledTempFile::new(IN_MEMORY_BYTES))), target: None }
    }

    /// Fails now, before the work, if the file could not be written.
    pub(super) fn for_file(path: &Path) -> Result<Self> {
        // Through a link, it is the file at its end that is replaced.
        let unborn = || std::path::absolute(folder(path).join(fs::read_link(path)?));
        let target =
            fs::canonicalize(path).or_else(|_| unborn()).or_else(|_| std::path::absolute(path))?;
        let obstacle = match target.metadata() {
            Ok(metadata) if !metadata.is_file() => Some("not a regular file"),
            Ok(metadata) if metadata.permissions().readonly() => Some("read-only"),
            _ => None,
        };
        if let Some(obstacle) = obstacle {
            bail!(WrongCall(format!("cannot write {}: it is {obstacle}", path.display())));
        }
        // A file that outgrows `ulimit -f` is then an error like any other.
        #[cfg(unix)]
        ignore(SIGXFSZ)?;
        let folder = folder(&target);
        tempfile::tempfile_in(folder)
            .map_err(|error| WrongCall(format!("cannot write {}: {}", path.display(), error)))?;
        let bytes = SpooledTempFile::new_in(IN_MEMORY_BYTES, folder);
        Ok(Self { bytes: Arc::new(Mutex::new(bytes)), target: Some(target) })
    }

    pub(super) fn release(self) -> Result<()> {
        let bytes = std::mem::replace(&mut *self.lock(), SpooledTempFile::new(0));
        match &self.target {
            None => Ok(copy(bytes, &mut io::stdout().lock())?),
            Some(target) => {
                replace(target, bytes).with_context(|| format!("cannot write {}", target.display()))
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, SpooledTempFile> {
        self.bytes.lock().expect("no writer panics")
    }
}

impl Write for Staging {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.lock().write(bytes).map_err(|error| {
            let folder =
                self.target.as_deref().map_or(std::env::temp_dir(), |target| folder(target).into());
            io::Error::new(error.kind(), format!("cannot write in {}: {error}", folder.display()))
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn ignore(signal: std::ffi::c_int) -> io::Result<()> {
    signal_hook::flag::register(signal, Arc::default()).map(drop)
}

fn folder(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

fn copy(bytes: SpooledTempFile, to: &mut impl Write) -> io::Result<()> {
    match bytes.into_inner() {
        SpooledData::InMemory(bytes) => to.write_all(bytes.get_ref())?,
        SpooledData::OnDisk(mut file) => {
            file.rewind()?;
            io::copy(&mut file, to)?;
        }
    }
    to.flush()
}

/// Puts `bytes` at `target` in one step, keeping the permissions of a file that is there.
fn replace(target: &Path, bytes: SpooledTempFile) -> Result<()> {
    // Only now does a file have a name, which Ctrl-C would leave behind. So this last step ends.
    TERM_SIGNALS.iter().copied().try_for_each(ignore)?;
    #[cfg(unix)]
    ignore(SIGHUP)?;
    let create = |path: &Path| fs::File::create_new(path);
    let mut file = tempfile::Builder::new().make_in(folder(target), create)?;
    if let Ok(old) = target.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    copy(bytes, file.as_file_mut())?;
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}
