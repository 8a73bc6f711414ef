//! Where an input's bytes come from: a file, a pipe, or a pipe copied to disk.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use anyhow::{Context, Result, bail};

use crate::{failure::WrongCall, progress::Progress};

#[derive(Clone)]
pub(super) struct Source {
    name: String,
    place: Place,
}

#[derive(Clone)]
enum Place {
    /// Opened only while it is read, so that any number of files can be listed.
    Path(PathBuf, u64),
    Spool(Arc<File>, u64),
    Pipe(Arc<Mutex<Pipe>>),
}

struct Pipe {
    /// The bytes that have been looked at, and are still to be read.
    head: Vec<u8>,
    rest: Box<dyn Read + Send>,
}

impl Source {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let pipe = |rest| Place::Pipe(Arc::new(Mutex::new(Pipe { head: Vec::new(), rest })));
        if path == "-" {
            return Ok(Self { name: "standard input".into(), place: pipe(Box::new(io::stdin())) });
        }
        let name = path.display().to_string();
        let file =
            File::open(path).map_err(|error| WrongCall(format!("cannot open {name}: {error}")))?;
        let place = match file.metadata()? {
            metadata if metadata.is_file() => Place::Path(path.to_owned(), metadata.len()),
            _ => pipe(Box::new(file)),
        };
        Ok(Self { name, place })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// The number of bytes, unless this is a pipe, which can be read only once.
    pub(super) fn len(&self) -> Option<u64> {
        match self.place {
            Place::Path(_, len) | Place::Spool(_, len) => Some(len),
            Place::Pipe(_) => None,
        }
    }

    /// Copies a pipe to a temporary file, which has no name and so cannot be left behind.
    pub(super) fn spool(&mut self) -> Result<()> {
        if self.len().is_none() {
            let mut file = tempfile::tempfile()
                .context("cannot create a temporary file; set TMPDIR to a folder with room")?;
            let len = io::copy(&mut self.reader(None)?, &mut file)
                .context("cannot copy to a temporary file")?;
            self.place = Place::Spool(Arc::new(file), len);
        }
        Ok(())
    }

    /// The first `most` bytes. A pipe may be a live feed, so it gives fewer once they are `enough`.
    pub(super) fn head(&self, most: usize, enough: impl Fn(&[u8]) -> bool) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        self.peek(|reader| {
            let mut buffer = vec![0; most];
            while head.len() < most && (self.len().is_some() || !enough(&head)) {
                match reader.read(&mut buffer[head.len()..])? {
                    0 => break,
                    read => head.extend_from_slice(&buffer[head.len()..][..read]),
                }
            }
            Ok(())
        })?;
        Ok(head)
    }

    /// Lets `look` read from the start, without using anything up.
    pub(super) fn peek<T>(&self, look: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
        match &self.place {
            Place::Pipe(pipe) => {
                look(&mut Peek { pipe: &mut pipe.lock().expect("no reader panics"), at: 0 })
            }
            _ => look(&mut self.cursor(None)?),
        }
    }

    /// Reads from the start.
    pub(super) fn reader(&self, progress: Option<Progress>) -> Result<Box<dyn Read + Send>> {
        let Place::Pipe(pipe) = &self.place else { return Ok(Box::new(self.cursor(progress)?)) };
        let spent = Pipe { head: Vec::new(), rest: Box::new(io::empty()) };
        let Pipe { head, rest } =
            std::mem::replace(&mut *pipe.lock().expect("no reader panics"), spent);
        let reader = io::Cursor::new(head).chain(rest);
        Ok(match progress {
            Some(progress) => Box::new(progress.counting(reader)),
            None => Box::new(reader),
        })
    }

    /// Reads anywhere in a file.
    pub(super) fn cursor(&self, progress: Option<Progress>) -> Result<Cursor> {
        let (file, len) = match &self.place {
            Place::Path(path, len) => (Arc::new(File::open(path)?), *len),
            Place::Spool(file, len) => (file.clone(), *len),
            Place::Pipe(_) => bail!("this format cannot be read from a pipe"),
        };
        Ok(Cursor { file, len, at: 0, progress })
    }
}

struct Peek<'a> {
    pipe: &'a mut Pipe,
    at: usize,
}

impl Read for Peek<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.at == self.pipe.head.len() {
            let read = self.pipe.rest.read(buffer)?;
            self.pipe.head.extend_from_slice(&buffer[..read]);
        }
        let read = (&self.pipe.head[self.at..]).read(buffer)?;
        self.at += read;
        Ok(read)
    }
}

/// A position in a file. Unlike a cloned [`File`], each clone has its own, so threads can share one.
#[derive(Clone)]
pub(super) struct Cursor {
    file: Arc<File>,
    pub(super) len: u64,
    at: u64,
    progress: Option<Progress>,
}

impl Cursor {
    pub(super) fn at(&self, at: u64) -> Self {
        Self { at, ..self.clone() }
    }
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at(&*self.file, buffer, self.at)?;
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(&*self.file, buffer, self.at)?;
        self.at += read as u64;
        self.progress.iter().for_each(|progress| progress.add(read));
        Ok(read)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::End(by) => self.len.checked_add_signed(by),
            SeekFrom::Current(by) => self.at.checked_add_signed(by),
        };
        self.at = at.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(self.at)
    }
}
