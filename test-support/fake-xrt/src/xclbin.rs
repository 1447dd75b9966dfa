//! Writes minimal xclbins, with the layout of XRT's `xclbin.h`, that both the real and the fake XRT
//! load.
//!
//! The bitstream section contains the path of the kernel to simulate.

use std::fmt::Write;
use std::fs;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use fletchgen_runtime::kernel::{Bitstream, Manifest};

const HEADER_BYTES: usize = 456;
pub(crate) const UUID_OFFSET: usize = 416;
const SECTION_HEADER_BYTES: usize = 40;

/// The content of the bitstream section: the kernel directory and the xclbin description.
pub(crate) type Payload = (PathBuf, Bitstream);

/// Writes the files that a build for `target` would produce in `kernel_directory`, and returns the
/// target directory.
pub fn build_target(
    kernel_directory: &Path,
    target: &str,
    compute_unit_count: u32,
    host_memory: bool,
) -> PathBuf {
    let manifest = Manifest::read(kernel_directory).unwrap();
    let bitstream =
        Bitstream::new(&manifest, NonZeroU32::new(compute_unit_count).unwrap(), host_memory);
    let target_directory = kernel_directory.join("build").join(target);
    fs::create_dir_all(&target_directory).unwrap();
    bitstream.write(&target_directory).unwrap();
    write_xclbin(kernel_directory, &target_directory);
    target_directory
}

/// Writes the xclbin that the `bitstream.json` in `target_directory` describes.
pub fn write_xclbin(kernel_directory: &Path, target_directory: &Path) {
    let manifest = Manifest::read(kernel_directory).unwrap();
    let bitstream = Bitstream::read(target_directory).unwrap();
    let payload: Payload = (kernel_directory.to_owned(), bitstream.clone());
    let sections = [
        (0, serde_json::to_vec(&payload).unwrap()),
        (2, render_metadata(&manifest, &bitstream).into_bytes()),
        (6, encode_memory_topology(&bitstream)),
        (7, encode_connectivity(&manifest, &bitstream)),
        (8, encode_ip_layout(&bitstream)),
    ];
    fs::write(target_directory.join(&bitstream.file), assemble_xclbin(&sections)).unwrap();
}

pub(crate) fn read_payload(xclbin: &[u8]) -> Payload {
    let read_u64 = |offset| {
        u64::from_le_bytes(*xclbin[HEADER_BYTES + offset..].first_chunk().unwrap()) as usize
    };
    serde_json::from_slice(&xclbin[read_u64(24)..][..read_u64(32)]).unwrap()
}

/// Returns the memory bank index of compute unit `unit_index`. Host memory is always bank 0.
pub(crate) fn get_bank_index(bitstream: &Bitstream, unit_index: u32) -> u32 {
    if bitstream.host_memory { 0 } else { unit_index }
}

fn assemble_xclbin(sections: &[(u32, Vec<u8>)]) -> Vec<u8> {
    let mut file = pad_bytes(
        b"xclbin2\0\xff\xff\xff\xff",
        HEADER_BYTES + SECTION_HEADER_BYTES * sections.len(),
    );
    let write_bytes = |file: &mut Vec<u8>, offset: usize, bytes: &[u8]| {
        file[offset..][..bytes.len()].copy_from_slice(bytes)
    };
    for (offset, (kind, bytes)) in (HEADER_BYTES..).step_by(SECTION_HEADER_BYTES).zip(sections) {
        let extent = [file.len(), bytes.len()].map(|value| (value as u64).to_le_bytes());
        write_bytes(&mut file, offset, &kind.to_le_bytes());
        write_bytes(&mut file, offset + 24, extent.as_flattened());
        file.extend(pad_bytes(bytes, bytes.len().next_multiple_of(8)));
    }
    let (length, uuid) = (file.len() as u64, Manifest::compute_digest(&sections[0].1));
    write_bytes(&mut file, 304, &length.to_le_bytes());
    write_bytes(&mut file, 330, &[2, 13]);
    write_bytes(&mut file, UUID_OFFSET, &uuid.as_bytes()[..16]);
    write_bytes(&mut file, 448, &(sections.len() as u32).to_le_bytes());
    file
}

fn encode_memory_topology(bitstream: &Bitstream) -> Vec<u8> {
    let (kind, name) = if bitstream.host_memory { (2, "HOST") } else { (6, "HBM") };
    let last_bank_index = get_bank_index(bitstream, bitstream.compute_units.get() - 1);
    let banks = (0..=u64::from(last_bank_index)).map(|bank_index| {
        // XRT's no-op mode allocates every buffer at 0xDEADBEEF, so the first bank must contain
        // that address.
        let (size_kib, base) = (1u64 << 18, (0xD + bank_index) << 28);
        let tag = pad_bytes(format!("{name}[{bank_index}]").as_bytes(), 16);
        [&pad_bytes(&[kind, 1], 8)[..], &size_kib.to_le_bytes(), &base.to_le_bytes(), &tag].concat()
    });
    encode_array(8, banks.collect())
}

fn encode_connectivity(manifest: &Manifest, bitstream: &Bitstream) -> Vec<u8> {
    let connections = (0..bitstream.compute_units.get()).flat_map(|unit_index| {
        let buffers =
            (0..).zip(&manifest.registers).filter(|(_, register)| register.role.is_buffer());
        buffers.map(move |(argument_index, _)| {
            [argument_index, unit_index, get_bank_index(bitstream, unit_index)]
                .map(u32::to_le_bytes)
                .concat()
        })
    });
    encode_array(4, connections.collect())
}

fn encode_ip_layout(bitstream: &Bitstream) -> Vec<u8> {
    const KERNEL: u8 = 1;
    let units = (0..).zip(bitstream.unit_names()).map(|(unit_index, name)| {
        let name = pad_bytes(format!("{}:{name}", bitstream.kernel).as_bytes(), 64);
        [&pad_bytes(&[KERNEL], 8)[..], &get_base_address(unit_index).to_le_bytes(), &name].concat()
    });
    encode_array(8, units.collect())
}

fn render_metadata(manifest: &Manifest, bitstream: &Bitstream) -> String {
    let mut kernel = String::from(
        r#"<port name="s_axi_control" mode="slave" range="0x1000" dataWidth="32" base="0x0"/>"#,
    );
    let width = manifest.bus_width;
    write!(kernel, r#"<port name="m_axi" mode="master" dataWidth="{width}" base="0x0"/>"#).unwrap();
    for (id, register) in manifest.registers.iter().enumerate() {
        let (name, offset, size) = (&register.name, register.offset, register.bits / 8);
        let kind = match register.role.is_buffer() {
            true => r#"addressQualifier="1" port="m_axi" type="void*""#,
            false => r#"addressQualifier="0" port="s_axi_control" type="uint""#,
        };
        let layout = format!(r#"offset="{offset}" size="{size}" hostOffset="0" hostSize="{size}""#);
        write!(kernel, r#"<arg name="{name}" id="{id}" {kind} {layout}/>"#).unwrap();
    }
    for (unit_index, name) in (0..).zip(bitstream.unit_names()) {
        let remap =
            format!(r#"<addrRemap base="{}" port="s_axi_control"/>"#, get_base_address(unit_index));
        write!(kernel, r#"<instance name="{name}">{remap}</instance>"#).unwrap();
    }
    format!(
        r#"<project name="kernel"><platform><device name="fpga0"><core target="bitstream">
        <kernel name="{}" language="ip" workGroupSize="1" hwControlProtocol="ap_ctrl_hs">{kernel}</kernel>
        </core></device></platform></project>"#,
        bitstream.kernel
    )
}

fn get_base_address(unit_index: u64) -> u64 {
    0x80_0000 + (unit_index << 16)
}

/// Encodes a C struct of a 32-bit count followed by `entries`, which start at offset `alignment`.
fn encode_array(alignment: usize, entries: Vec<Vec<u8>>) -> Vec<u8> {
    [pad_bytes(&(entries.len() as u32).to_le_bytes(), alignment), entries.concat()].concat()
}

fn pad_bytes(bytes: &[u8], length: usize) -> Vec<u8> {
    [bytes, &vec![0; length - bytes.len()]].concat()
}
