//! gzip and Zstandard compression of entire files.

use std::io::{self, Read, Write};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;

/// The window of `zstd --long=31`, the largest that the format's reference encoder writes.
const MAX_ZSTD_WINDOW_LOG: u32 = if usize::BITS < 64 { 30 } else { 31 };
/// The offset of the magic number in a tar header.
const TAR_MAGIC_OFFSET: usize = 257;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    pub fn from_extension(extension: &str) -> Option<Self> {
        match &*extension.to_ascii_lowercase() {
            "gz" | "gzip" => Some(Self::Gzip),
            "zst" | "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }

    pub fn from_path(path: &Path) -> Option<Self> {
        Self::from_extension(path.extension()?.to_str()?)
    }

    /// Returns the compression of a file that begins with `prefix`.
    pub fn from_magic(prefix: &[u8]) -> Option<Self> {
        match prefix {
            [0x1F, 0x8B, ..] => Some(Self::Gzip),
            // pzstd begins with a skippable frame.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Returns a reader that decompresses every member or frame of `input`.
    pub fn create_decoder(
        self,
        input: impl Read + Send + 'static,
    ) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(input)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::new(input)?;
                decoder.window_log_max(MAX_ZSTD_WINDOW_LOG)?;
                Box::new(decoder)
            }
        })
    }
}

/// Returns the name of an unsupported archive or compression format that begins with `prefix`,
/// and a command that extracts it to standard output.
pub(crate) fn find_unsupported_container(prefix: &[u8]) -> Option<(&'static str, &'static str)> {
    match prefix {
        [0xFD, b'7', b'z', b'X', b'Z', ..] => Some(("xz", "xzcat")),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', ..] => Some(("bzip2", "bzcat")),
        [0x04, 0x22, 0x4D, 0x18, ..] => Some(("LZ4", "lz4cat")),
        [0x1F, 0x9D, ..] => Some(("LZW", "zcat")),
        [b'P', b'K', 3, 4, ..] => Some(("ZIP", "unzip -p")),
        [b'7', b'z', 0xBC, 0xAF, ..] => Some(("7z", "7z x -so")),
        _ => match prefix.get(TAR_MAGIC_OFFSET..)? {
            [b'u', b's', b't', b'a', b'r', 0, ..]
            | [b'u', b's', b't', b'a', b'r', b' ', b' ', 0, ..] => Some(("tar", "tar -xOf")),
            _ => None,
        },
    }
}

/// A writer that compresses, or passes bytes through.
pub(crate) enum Compressor<W: Write> {
    None(W),
    Gzip(GzEncoder<W>),
    Zstd(zstd::Encoder<'static, W>),
}

impl<W: Write> Compressor<W> {
    pub fn new(compression: Option<Compression>, output: W) -> io::Result<Self> {
        Ok(match compression {
            None => Self::None(output),
            Some(Compression::Gzip) => Self::Gzip(GzEncoder::new(output, Default::default())),
            Some(Compression::Zstd) => {
                let mut encoder = zstd::Encoder::new(output, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Self::Zstd(encoder)
            }
        })
    }

    pub fn finish(self) -> io::Result<W> {
        match self {
            Self::None(output) => Ok(output),
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        }
    }
}

impl<W: Write> Write for Compressor<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::None(output) => output.write(bytes),
            Self::Gzip(encoder) => encoder.write(bytes),
            Self::Zstd(encoder) => encoder.write(bytes),
        }
    }

    /// Compressed output is not flushed, because each flush would end a block and lower the ratio.
    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::None(output) => output.flush(),
            Self::Gzip(_) | Self::Zstd(_) => Ok(()),
        }
    }
}
