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
use signal_hook::consts::{SIGINT, SIGTERM};
use tempfile::{SpooledData, SpooledTempFile};

use crate::failure::WrongCall;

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
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        if target.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            bail!(WrongCall(format!("cannot write {}: it is not a regular file", path.display())));
        }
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
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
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
