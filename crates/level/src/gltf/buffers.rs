//! `Buffers` supplies the bytes behind glTF buffer views. Each buffer is fetched and each view
//! decompressed once, and only if needed.

use super::document::{Document, MESHOPT, item, range};
use super::meshopt::Compression;
use crate::files::{Files, named_by};
use anyhow::{Context, Result, anyhow, ensure};
use data_url::DataUrl;
use gltf::json::{self, Index};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use std::cell::OnceCell;
use std::path::Path;

pub(super) struct Buffers<'a> {
    pub(super) document: &'a Document,
    pub(super) files: &'a Files,
    path: &'a Path,
    /// The binary chunk of a GLB file.
    binary_chunk: Option<&'a [u8]>,
    fetched: Vec<OnceCell<Vec<u8>>>,
    decompressed: Vec<OnceCell<Vec<u8>>>,
}

fn once(cell: &OnceCell<Vec<u8>>, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<&[u8]> {
    match cell.get() {
        Some(bytes) => Ok(bytes),
        None => make().map(|bytes| cell.get_or_init(|| bytes).as_slice()),
    }
}

impl<'a> Buffers<'a> {
    pub(super) fn new(
        document: &'a Document,
        binary_chunk: Option<&'a [u8]>,
        path: &'a Path,
        files: &'a Files,
    ) -> Self {
        let fetched = vec![OnceCell::new(); document.buffers.len()];
        let decompressed = vec![OnceCell::new(); document.buffer_views.len()];
        Self {
            document,
            files,
            path,
            binary_chunk,
            fetched,
            decompressed,
        }
    }

    /// The bytes of a buffer view, and its stride if it has one.
    pub(super) fn view(&self, index: Index<json::buffer::View>) -> Result<(&[u8], Option<usize>)> {
        let view = item(&self.document.buffer_views, index, "buffer view")?;
        let compression = view
            .extensions
            .as_ref()
            .and_then(|all| MESHOPT.iter().find_map(|&name| all.others.get(name)));
        let bytes = match compression {
            Some(compression) => once(&self.decompressed[index.value()], || {
                let compression = Compression::deserialize(compression)?;
                compression.decode(self.buffer(compression.buffer)?, &self.files.limits)
            }),
            None => range(
                self.buffer(view.buffer)?,
                view.byte_offset.unwrap_or_default().0,
                view.byte_length.0,
            ),
        };
        let stride = view
            .byte_stride
            .map(|stride| stride.0)
            .filter(|&stride| stride != 0);
        Ok((
            bytes.with_context(|| format!("buffer view {index}"))?,
            stride,
        ))
    }

    fn buffer(&self, index: Index<json::Buffer>) -> Result<&[u8]> {
        let buffer = item(&self.document.buffers, index, "buffer")?;
        let (bytes, name) = match buffer.uri.as_deref() {
            Some(uri) => (once(&self.fetched[index.value()], || self.fetch(uri))?, uri),
            None => (
                self.binary_chunk
                    .with_context(|| format!("buffer {index} is missing its data"))?,
                "embedded",
            ),
        };
        let size = bytes.len() as u64;
        let stated = buffer.byte_length.0;
        ensure!(
            size >= stated,
            "buffer {index} ({name:.60}) is truncated: it has {size} of its {stated} bytes"
        );
        Ok(bytes)
    }

    fn fetch(&self, uri: &str) -> Result<Vec<u8>> {
        if let Ok(data) = DataUrl::process(uri) {
            return Ok(data
                .decode_to_vec()
                .map_err(|error| anyhow!("a buffer's data URI is corrupt: {error}"))?
                .0);
        }
        // Some exporters write file names as they are, percent signs and all.
        let [decoded, raw] = [&percent_decode_str(uri).decode_utf8_lossy(), uri]
            .map(|name| named_by(self.path, name));
        let path = if !decoded.exists() && raw.exists() {
            raw
        } else {
            decoded
        };
        self.files
            .read(&path)
            .with_context(|| format!("cannot read the buffer {}", path.display()))
    }
}
