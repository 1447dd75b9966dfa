//! The ICD's programs, kernels, buffers and commands. As in XRT, a failed transfer returns success,
//! and only its event reports the failure.

use std::ffi::{CStr, c_char};
use std::sync::Arc;
use std::time::Duration;

use super::{
    NullableObject, OUT_OF_RESOURCES, Object, SUCCESS, create_object, to_nullable_object,
    write_info,
};
use crate::buffer::Buffer;
use crate::card::Card;
use crate::config::{Operation, Rejected};
use crate::kernel::{Kernel, Run, Value};

pub type Program = Arc<Card>;
pub type Event = Arc<Run>;
type Queue = Object<()>;

/// Xilinx's `cl_mem_ext_ptr_t`.
#[repr(C)]
pub struct MemoryExtension<'a> {
    argument_and_flags: u32,
    pages: *mut u8,
    kernel: &'a Object<Kernel>,
}

pub unsafe extern "C" fn create_program(
    context: &Object<u32>,
    _count: u32,
    _devices: usize,
    length: &usize,
    binary: &*const u8,
    _statuses: usize,
    error_code: &mut i32,
) -> NullableObject<Program> {
    // SAFETY: the caller guarantees that `binary` is readable for `length` bytes.
    to_nullable_object(
        Card::load(context.value, unsafe { std::slice::from_raw_parts(*binary, *length) }),
        error_code,
    )
}

pub unsafe extern "C" fn create_kernel(
    program: &Object<Program>,
    name: *const c_char,
    error_code: &mut i32,
) -> NullableObject<Kernel> {
    // SAFETY: the caller guarantees that `name` is NUL-terminated.
    to_nullable_object(Kernel::open(&program.value, unsafe { CStr::from_ptr(name) }), error_code)
}

pub unsafe extern "C" fn get_kernel_info(
    kernel: &Object<Kernel>,
    parameter: u32,
    capacity: usize,
    destination: *mut u8,
    size: Option<&mut usize>,
) -> i32 {
    const KERNEL_NUM_ARGS: u32 = 0x1191;
    assert_eq!(parameter, KERNEL_NUM_ARGS);
    let argument_count = kernel.value.card.manifest.registers.len() as u32;
    // SAFETY: the caller guarantees that `destination` is null or writable for `capacity` bytes.
    unsafe { write_info(&argument_count.to_ne_bytes(), capacity, destination, size) }
}

pub unsafe extern "C" fn set_argument(
    kernel: &mut Object<Kernel>,
    index: u32,
    size: usize,
    value: *const (),
) -> i32 {
    // SAFETY: the caller guarantees that `value` is readable for `size` bytes, and that it points
    // to a live buffer handle for a buffer argument.
    let value = unsafe {
        match (kernel.value.is_buffer_argument(index as usize), size) {
            (true, 8) => Value::Buffer((*value.cast::<&Object<Buffer>>()).value.clone()),
            (false, 4) => Value::Word(*value.cast()),
            _ => panic!("argument {index} does not have {size} bytes"),
        }
    };
    kernel.value.set_argument(index as usize, value);
    SUCCESS
}

pub unsafe extern "C" fn create_buffer(
    _context: usize,
    flags: u64,
    byte_count: usize,
    &MemoryExtension { argument_and_flags, pages, kernel }: &MemoryExtension<'_>,
    error_code: &mut i32,
) -> NullableObject<Buffer> {
    let (has_extension, uses_host_pointer) = (flags >> 31 & 1 == 1, flags >> 3 & 1 == 1);
    assert!(
        has_extension && uses_host_pointer != pages.is_null(),
        "the memory flags do not match the host pointer"
    );
    let bank_index = kernel.value.get_argument_bank(argument_and_flags as usize & 0xFF_FFFF);
    let host_only = argument_and_flags >> 29 & 1 == 1;
    // SAFETY: the caller guarantees that `pages` is null, or remains readable for `byte_count`
    // bytes until the buffer is freed.
    to_nullable_object(
        unsafe { Buffer::new(&kernel.value.card, (bank_index, host_only), byte_count, pages) },
        error_code,
    )
}

pub extern "C" fn create_sub_buffer(
    parent: &Object<Buffer>,
    _flags: u64,
    _kind: u32,
    &[offset, byte_count]: &[usize; 2],
    error_code: &mut i32,
) -> NullableObject<Buffer> {
    to_nullable_object(Ok(parent.value.create_sub_buffer(offset, byte_count)), error_code)
}

pub extern "C" fn release_buffer(buffer: Box<Object<Buffer>>) -> i32 {
    buffer.value.free().map_or(OUT_OF_RESOURCES, |()| SUCCESS)
}

/// # Safety
///
/// `destination` must be writable.
unsafe fn write_event(event: Event, destination: *mut Box<Object<Event>>) -> i32 {
    // SAFETY: the caller guarantees that `destination` is writable.
    unsafe { destination.write(create_object(event)) };
    SUCCESS
}

fn create_transfer_event(result: Result<(), Rejected>) -> Event {
    Run::new_finished(result.is_ok())
}

pub unsafe extern "C" fn migrate_buffer(
    _: &Queue,
    _count: u32,
    buffer: &&Object<Buffer>,
    flags: u64,
    _wait_count: u32,
    _wait_list: usize,
    event: *mut Box<Object<Event>>,
) -> i32 {
    const CONTENT_UNDEFINED: u64 = 2;
    let upload_result =
        if flags == CONTENT_UNDEFINED { Ok(()) } else { buffer.value.sync(Operation::Upload) };
    // SAFETY: the runtime always passes a writable `event` pointer.
    unsafe { write_event(create_transfer_event(upload_result), event) }
}

pub unsafe extern "C" fn write_buffer(
    _: &Queue,
    buffer: &Object<Buffer>,
    _blocking: u32,
    offset: usize,
    byte_count: usize,
    source: *const u8,
    _wait_count: u32,
    _wait_list: usize,
    event: *mut Box<Object<Event>>,
) -> i32 {
    let sub_buffer = buffer.value.create_sub_buffer(offset, byte_count);
    // SAFETY: `source` is readable for `byte_count` bytes, and the runtime always passes a writable
    // `event` pointer.
    unsafe {
        sub_buffer
            .with_host_data(|destination| source.copy_to(destination.as_mut_ptr(), byte_count));
        write_event(create_transfer_event(sub_buffer.sync(Operation::Upload)), event)
    }
}

pub unsafe extern "C" fn read_buffer(
    _: &Queue,
    buffer: &Object<Buffer>,
    _blocking: u32,
    offset: usize,
    byte_count: usize,
    destination: *mut u8,
    _wait_count: u32,
    _wait_list: usize,
    event: *mut Box<Object<Event>>,
) -> i32 {
    let sub_buffer = buffer.value.create_sub_buffer(offset, byte_count);
    let download_result = sub_buffer.sync(Operation::Download);
    // SAFETY: `destination` is writable for `byte_count` bytes, and the runtime always passes a
    // writable `event` pointer.
    unsafe {
        sub_buffer.with_host_data(|source| destination.copy_from(source.as_ptr(), byte_count));
        write_event(create_transfer_event(download_result), event)
    }
}

pub unsafe extern "C" fn enqueue_task(
    _: &Queue,
    kernel: &Object<Kernel>,
    _wait_count: u32,
    _wait_list: usize,
    event: *mut Box<Object<Event>>,
) -> i32 {
    // SAFETY: the runtime always passes a writable `event` pointer.
    kernel.value.start().map_or(OUT_OF_RESOURCES, |run| unsafe { write_event(run, event) })
}

pub unsafe extern "C" fn get_event_info(
    event: &Object<Event>,
    parameter: u32,
    capacity: usize,
    destination: *mut u8,
    size: Option<&mut usize>,
) -> i32 {
    const EXECUTION_STATUS: u32 = 0x11D3;
    const RUNNING: i32 = 1;
    assert_eq!(parameter, EXECUTION_STATUS);
    let run_result = event.value.wait(Duration::ZERO);
    let status =
        run_result.map_or(RUNNING, |succeeded| if succeeded { SUCCESS } else { OUT_OF_RESOURCES });
    // SAFETY: the caller guarantees that `destination` is null or writable for `capacity` bytes.
    unsafe { write_info(&status.to_ne_bytes(), capacity, destination, size) }
}
