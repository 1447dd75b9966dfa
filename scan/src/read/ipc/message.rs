//! The messages of both IPC formats.
//!
//! arrow-rs reads a stream on one thread and reads all its columns. Here the reader only locates a
//! message, and any thread can later read and decode the columns that are needed.

use std::io::{BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::Buffer;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_schema::SchemaRef;

use crate::FileResult;
use crate::panics::catch_decoder_panic;
use crate::read::ranges::RangeReader;

/// Precedes the length of each message, except in files from before Arrow 0.15.
const CONTINUATION_MARKER: [u8; 4] = [0xFF; 4];
/// The maximum allocation for a length that a pipe states but has not yet delivered.
const MAX_PREALLOCATED_BYTES: usize = 16 << 20;

pub(super) struct Message {
    metadata: Buffer,
    body: Body,
}

enum Body {
    Loaded(Buffer),
    InFile { file: RangeReader, offset: u64, length: usize },
}

pub(super) enum MessageReader {
    File { file: RangeReader, offset: u64 },
    Pipe(BufReader<Box<dyn Read + Send>>),
}

impl MessageReader {
    /// Returns the next message, or `None` at the end of the stream.
    pub fn read_message(&mut self) -> FileResult<Option<Message>> {
        if self.is_at_end()? {
            return Ok(None);
        }
        let mut prefix = self.read_exact(CONTINUATION_MARKER.len())?;
        if prefix[..] == CONTINUATION_MARKER {
            prefix = self.read_exact(size_of::<u32>())?;
        }
        let metadata = match u32::from_le_bytes(prefix[..].try_into()?) {
            0 => return Ok(None),
            length => self.read_exact(length as usize)?,
        };
        let length = usize::try_from(parse_header(&metadata)?.bodyLength())?;
        let body = match self {
            Self::File { file, offset } => {
                file.check_range(*offset, length)?;
                let start = std::mem::replace(offset, *offset + length as u64);
                Body::InFile { file: file.clone(), offset: start, length }
            }
            Self::Pipe(_) => Body::Loaded(self.read_exact(length)?),
        };
        Ok(Some(Message { metadata, body }))
    }

    fn is_at_end(&mut self) -> FileResult<bool> {
        Ok(match self {
            Self::File { file, offset } => *offset == file.file_size(),
            Self::Pipe(pipe) => std::io::BufRead::fill_buf(pipe)?.is_empty(),
        })
    }

    fn read_exact(&mut self, length: usize) -> FileResult<Buffer> {
        match self {
            Self::File { file, offset } => Ok(file
                .read_unpooled(
                    std::mem::replace(offset, offset.saturating_add(length as u64)),
                    length,
                )?
                .into()),
            Self::Pipe(pipe) => {
                let mut bytes = Vec::with_capacity(length.min(MAX_PREALLOCATED_BYTES));
                match pipe.take(length as u64).read_to_end(&mut bytes)? {
                    byte_count if byte_count == length => Ok(bytes.into()),
                    _ => Err("stream is truncated or corrupt: it ends inside a message".into()),
                }
            }
        }
    }
}

impl Message {
    pub fn parse_header(&self) -> FileResult<arrow_ipc::Message<'_>> {
        parse_header(&self.metadata)
    }

    pub fn body_size(&self) -> usize {
        match &self.body {
            Body::Loaded(buffer) => buffer.len(),
            Body::InFile { length, .. } => *length,
        }
    }

    /// Returns the body, in which the bytes outside `ranges` are unspecified.
    pub fn read_body(&self, ranges: &[Range<usize>]) -> FileResult<Buffer> {
        Ok(match &self.body {
            Body::Loaded(buffer) => buffer.clone(),
            Body::InFile { file, offset, length } => {
                file.map_or_read(*offset, *length, ranges)?.into()
            }
        })
    }
}

fn parse_header(metadata: &[u8]) -> FileResult<arrow_ipc::Message<'_>> {
    arrow_ipc::root_as_message(metadata)
        .map_err(|cause| format!("a message is corrupt: {}", cause.to_string().trim_end()).into())
}

pub(super) fn decode_schema(encoded: Option<arrow_ipc::Schema<'_>>) -> FileResult<SchemaRef> {
    let encoded = encoded.ok_or("file has no schema")?;
    if !encoded.endianness().equals_to_target_endianness() {
        let endianness = format!("{:?}", encoded.endianness()).to_lowercase();
        return Err(format!(
            "file has {endianness}-endian byte order, which is not supported on this machine"
        )
        .into());
    }
    Ok(Arc::new(catch_decoder_panic(|| try_fb_to_schema(encoded))??))
}
