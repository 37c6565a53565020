//! `Files` reads the files of one level within the size limits. This file also resolves the names
//! by which one file refers to another.

use crate::limits::Limits;
use anyhow::{Result, ensure};
use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub(crate) struct Files {
    pub(crate) limits: Limits,
    /// The canonical path of every file that was read.
    pub(crate) paths: RefCell<BTreeSet<PathBuf>>,
}

impl Files {
    pub(crate) fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let metadata = std::fs::metadata(path)?;
        // A device or a pipe might never end.
        ensure!(metadata.is_file(), "it is not a regular file");
        ensure!(metadata.len() > 0, "it is empty");
        self.limits.bytes.claim(metadata.len())?;
        self.paths.borrow_mut().insert(path.canonicalize()?);
        Ok(std::fs::read(path)?)
    }
}

/// Decodes UTF-8, or UTF-16 if a byte order mark says so.
pub(crate) fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The path's extension, in lower case.
pub(crate) fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

/// The file that `referrer` calls `name`. Files made on Windows use backslashes, and any letter
/// case works there.
pub(crate) fn named_by(referrer: &Path, name: &str) -> PathBuf {
    let folder = referrer.parent().unwrap_or(referrer).to_owned();
    Path::new(&name.replace('\\', "/"))
        .iter()
        .fold(folder, |folder, part| {
            let exact = folder.join(part);
            if exact.exists() {
                exact
            } else {
                in_any_case(&folder, part).unwrap_or(exact)
            }
        })
}

fn in_any_case(folder: &Path, name: &OsStr) -> Option<PathBuf> {
    let names = std::fs::read_dir(Path::new(".").join(folder))
        .ok()?
        .flatten()
        .map(|entry| entry.file_name());
    names
        .filter(|other| other.eq_ignore_ascii_case(name))
        .min()
        .map(|name| folder.join(name))
}
