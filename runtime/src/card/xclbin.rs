//! Finds the xclbins of a kernel, and validates the header fields that XRT does not check.

use std::mem::offset_of;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::bindings::{axlf, axlf_section_header};
use super::emulation;
use crate::kernel::{Bitstream, Manifest, invalid_file_diagnostic};
use crate::{Diagnostic, Error, Result};

const BUILD_HELP: &str =
    "run `fletchgen build` with --target alveo-u50, alveo-u55c, alveo-u250 or aws-f2";

const UUID_OFFSET: usize = offset_of!(axlf, m_header.__bindgen_anon_2);

pub(super) type Uuid = [u8; 16];

pub(super) struct Xclbin {
    pub bitstream: Bitstream,
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub uuid: Uuid,
}

impl Xclbin {
    /// Returns the xclbin of each target in `kernel_directory` that was built from `manifest`.
    /// Fails if there is none. Emulation builds are returned if and only if XRT is in hardware
    /// emulation mode.
    pub fn find_all(kernel_directory: &Path, manifest: &Manifest) -> Result<Vec<Self>> {
        let target_directories = emulation::select_target_directories(kernel_directory)?;
        let (valid_results, invalid_results): (Vec<_>, Vec<_>) = target_directories
            .iter()
            .map(|target_directory| Self::read(target_directory, manifest))
            .partition(Result::is_ok);
        match invalid_results.into_iter().find_map(Result::err) {
            _ if !valid_results.is_empty() => valid_results.into_iter().collect(),
            Some(error) => Err(error),
            None => {
                let message = format!("{} has no xclbin", kernel_directory.display());
                Err(Error::InvalidArgument(Diagnostic::new(message).with_help(BUILD_HELP)))
            }
        }
    }

    fn read(target_directory: &Path, manifest: &Manifest) -> Result<Self> {
        let bitstream = Bitstream::read(target_directory)?;
        let path = target_directory.join(&bitstream.file);
        let (actual_hash, expected_hash) = (&bitstream.design_hash, &manifest.design_hash);
        if actual_hash != expected_hash {
            let reason = format!(
                "the xclbin was built for other patterns or settings \
                 (design {actual_hash}, expected {expected_hash})"
            );
            let diagnostic = invalid_file_diagnostic(&path, reason).with_help(BUILD_HELP);
            return Err(Error::IncompatibleKernel(diagnostic));
        }
        if let Some(help) = bitstream.describe_aws_image_step(target_directory) {
            let message = format!("the AWS image {} has not been created", path.display());
            return Err(Error::InvalidArgument(Diagnostic::new(message).with_help(help)));
        }
        let bytes = fs::read(&path).map_err(|source| Error::from_read(&path, source))?;
        let uuid = parse_xclbin_uuid(&bytes).ok_or_else(|| {
            Error::CorruptData(invalid_file_diagnostic(
                &path,
                "the file is truncated or is not an xclbin",
            ))
        })?;
        Ok(Self { bitstream, path, bytes, uuid })
    }
}

/// Reads the UUID from the header of the xclbin at `path`.
pub(super) fn read_uuid(path: &Path) -> io::Result<Uuid> {
    let mut uuid = Uuid::default();
    fs::File::open(path)?.read_exact_at(&mut uuid, UUID_OFFSET as u64).map(|()| uuid)
}

/// Checks that the xclbin in `target_directory` is complete and was built from `manifest`.
pub(crate) fn check_xclbin(target_directory: &Path, manifest: &Manifest) -> Result<()> {
    Xclbin::read(target_directory, manifest).map(drop)
}

/// Returns the UUID, or `None` if the magic number is wrong or a section exceeds `file`. XRT uses
/// the lengths and offsets in the header without checking them against the file size.
pub fn parse_xclbin_uuid(file: &[u8]) -> Option<Uuid> {
    fn read_field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
        bytes.get(offset..)?.first_chunk().copied()
    }
    let read_size =
        |bytes, offset| usize::try_from(u64::from_le_bytes(read_field(bytes, offset)?)).ok();

    file.strip_prefix(b"xclbin2\0")?;
    let file = file.get(..read_size(file, offset_of!(axlf, m_header.m_length))?)?;
    for section_index in
        0..u32::from_le_bytes(read_field(file, offset_of!(axlf, m_header.m_numSections))?)
    {
        let offset = offset_of!(axlf, m_sections)
            + section_index as usize * size_of::<axlf_section_header>();
        let start = read_size(file, offset + offset_of!(axlf_section_header, m_sectionOffset))?;
        let length = read_size(file, offset + offset_of!(axlf_section_header, m_sectionSize))?;
        file.get(start..)?.get(..length)?;
    }
    read_field(file, UUID_OFFSET)
}
