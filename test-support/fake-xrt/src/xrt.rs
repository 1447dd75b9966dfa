//! The subset of XRT's API that the runtime calls. A handle is a `Box`, and null is `None`.
//!
//! Every function here must be one that the current XRT exports: see `scripts/xrt-abi.sh`.
//!
//! # Safety
//!
//! Each function has the pointer requirements that XRT's headers specify.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::buffer::Buffer;
use crate::card::Card;
use crate::config::{FakeConfig, Operation, Rejected};
use crate::kernel::{Kernel, Run, Value};

const HOST_ONLY: u64 = 1 << 29;
const RUNNING: c_uint = 3;
const COMPLETED: c_uint = 4;
const ERROR: c_uint = 5;
const TIMEOUT: c_uint = 8;

/// Set when a run is closed before it finishes. Its buffers may then be freed, but the card
/// requires a reset.
static ABORTED: AtomicBool = AtomicBool::new(false);

struct Device {
    card_index: u32,
    card: OnceLock<Arc<Card>>,
}

impl Device {
    fn card(&self) -> &Arc<Card> {
        self.card.get().expect("no xclbin is loaded")
    }
}

struct Command {
    kernel: Kernel,
    /// As in XRT, a command is unusable after a failed start.
    run: Result<Option<Arc<Run>>, Rejected>,
}

impl Command {
    fn wait_for_state(&self, timeout: Duration) -> Option<c_uint> {
        let Ok(Some(run)) = &self.run else { panic!("the run has not been started") };
        run.wait(timeout).map(|succeeded| if succeeded { COMPLETED } else { ERROR })
    }
}

fn to_return_code<T>(result: Result<T, Rejected>) -> c_int {
    result.map_or(-1, |_| 0)
}

/// `xrt::system::enumerate_devices()`.
#[unsafe(export_name = "_ZN3xrt6system17enumerate_devicesEv")]
extern "C" fn enumerate_devices() -> c_uint {
    FakeConfig::from_environment().card_count
}

#[unsafe(no_mangle)]
extern "C" fn xrtDeviceOpen(card_index: c_uint) -> Option<Box<Device>> {
    (card_index < enumerate_devices())
        .then(|| Box::new(Device { card_index, card: OnceLock::new() }))
}

#[unsafe(no_mangle)]
extern "C" fn xrtDeviceClose(_: Box<Device>) -> c_int {
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn xrtDeviceLoadXclbinFile(device: &Device, path: *const c_char) -> c_int {
    // SAFETY: the caller guarantees that `path` is NUL-terminated.
    let xclbin = std::fs::read(unsafe { CStr::from_ptr(path) }.to_str().unwrap()).unwrap();
    to_return_code(Card::load(device.card_index, &xclbin).map(|card| device.card.set(card)))
}

#[unsafe(no_mangle)]
extern "C" fn xrtDeviceGetXclbinUUID(device: &Device, uuid: &mut [u8; 16]) -> c_int {
    *uuid = FakeConfig::read_loaded_uuid(device.card_index);
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn xrtPLKernelOpen(
    device: &Device,
    _uuid: &[u8; 16],
    name: *const c_char,
) -> Option<Box<Kernel>> {
    // SAFETY: the caller guarantees that `name` is NUL-terminated.
    Kernel::open(device.card(), unsafe { CStr::from_ptr(name) }).ok().map(Box::new)
}

#[unsafe(no_mangle)]
extern "C" fn xrtKernelClose(_: Box<Kernel>) -> c_int {
    0
}

#[unsafe(no_mangle)]
extern "C" fn xrtKernelArgGroupId(kernel: &Kernel, argument_index: c_int) -> c_int {
    kernel.get_argument_bank(argument_index as usize) as c_int
}

#[unsafe(no_mangle)]
extern "C" fn xrtKernelArgOffset(kernel: &Kernel, argument_index: c_int) -> u32 {
    kernel
        .card
        .manifest
        .registers
        .get(argument_index as usize)
        .map_or(u32::MAX, |register| register.offset)
}

#[unsafe(no_mangle)]
extern "C" fn xrtRunOpen(kernel: &Kernel) -> Box<Command> {
    Box::new(Command { kernel: kernel.clone(), run: Ok(None) })
}

#[unsafe(no_mangle)]
extern "C" fn xrtRunClose(command: Box<Command>) -> c_int {
    if matches!(command.run, Ok(Some(_))) && command.wait_for_state(Duration::ZERO).is_none() {
        ABORTED.store(true, SeqCst);
    }
    0
}

/// XRT declares this function as variadic, which Rust cannot define. On Linux, both calling
/// conventions pass an integer in the same register.
#[unsafe(no_mangle)]
unsafe extern "C" fn xrtRunSetArg(
    command: &mut Command,
    index: c_int,
    value: *const Buffer,
) -> c_int {
    let value = match command.kernel.is_buffer_argument(index as usize) {
        // SAFETY: for a buffer argument, the caller passes a live buffer handle.
        true => Value::Buffer(unsafe { &*value }.clone()),
        false => Value::Word(value.addr() as u32),
    };
    command.kernel.set_argument(index as usize, value);
    0
}

#[unsafe(no_mangle)]
extern "C" fn xrtRunStart(command: &mut Command) -> c_int {
    assert!(!ABORTED.load(SeqCst), "a run was closed before it had finished");
    if command.run.is_ok() {
        command.run = command.kernel.start().map(Some);
    }
    command.run.as_ref().map_or(-1, |_| 0)
}

#[unsafe(no_mangle)]
extern "C" fn xrtRunWaitFor(command: &Command, timeout_ms: c_uint) -> c_uint {
    assert!(timeout_ms > 0, "a timeout of 0 blocks indefinitely in XRT");
    command.wait_for_state(Duration::from_millis(timeout_ms.into())).unwrap_or(TIMEOUT)
}

#[unsafe(no_mangle)]
extern "C" fn xrtRunState(command: &Command) -> c_uint {
    command.wait_for_state(Duration::ZERO).unwrap_or(RUNNING)
}

#[unsafe(no_mangle)]
extern "C" fn xrtBOAlloc(
    device: &Device,
    byte_count: usize,
    flags: u64,
    bank_index: u32,
) -> Option<Box<Buffer>> {
    // SAFETY: the page pointer is null.
    unsafe { xrtBOAllocUserPtr(device, std::ptr::null_mut(), byte_count, flags, bank_index) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn xrtBOAllocUserPtr(
    device: &Device,
    pages: *mut u8,
    byte_count: usize,
    flags: u64,
    bank_index: u32,
) -> Option<Box<Buffer>> {
    // SAFETY: the caller guarantees that `pages` is null, or remains readable for `byte_count`
    // bytes until the buffer is freed.
    unsafe { Buffer::new(device.card(), (bank_index, flags == HOST_ONLY), byte_count, pages) }
        .ok()
        .map(Box::new)
}

#[unsafe(no_mangle)]
extern "C" fn xrtBOSubAlloc(parent: &Buffer, byte_count: usize, offset: usize) -> Box<Buffer> {
    Box::new(parent.create_sub_buffer(offset, byte_count))
}

#[unsafe(no_mangle)]
extern "C" fn xrtBOFree(buffer: Box<Buffer>) -> c_int {
    if ABORTED.load(SeqCst) { 0 } else { to_return_code(buffer.free()) }
}

#[unsafe(no_mangle)]
extern "C" fn xrtBOSync(
    buffer: &Buffer,
    direction: c_uint,
    byte_count: usize,
    offset: usize,
) -> c_int {
    let direction = [Operation::Upload, Operation::Download][direction as usize];
    to_return_code(buffer.create_sub_buffer(offset, byte_count).sync(direction))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn xrtBOWrite(
    buffer: &Buffer,
    source: *const u8,
    byte_count: usize,
    offset: usize,
) -> c_int {
    // SAFETY: the caller guarantees that `source` is readable for `byte_count` bytes.
    buffer.create_sub_buffer(offset, byte_count).with_host_data(|destination| unsafe {
        source.copy_to(destination.as_mut_ptr(), destination.len())
    });
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn xrtBORead(
    buffer: &Buffer,
    destination: *mut u8,
    byte_count: usize,
    offset: usize,
) -> c_int {
    // SAFETY: the caller guarantees that `destination` is writable for `byte_count` bytes.
    buffer
        .create_sub_buffer(offset, byte_count)
        .with_host_data(|source| unsafe { destination.copy_from(source.as_ptr(), source.len()) });
    0
}
