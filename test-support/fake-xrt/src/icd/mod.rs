//! An OpenCL ICD with the calls that the runtime makes. This module defines the platform, devices
//! and object layout.
//!
//! # Safety
//!
//! Each function has the pointer requirements of the OpenCL specification.

mod commands;

use std::ffi::{CStr, c_char};
use std::sync::LazyLock;

use crate::config::{FakeConfig, Rejected};

const SUCCESS: i32 = 0;
const DEVICE_NOT_FOUND: i32 = -1;
const OUT_OF_RESOURCES: i32 = -5;
const INVALID_VALUE: i32 = -30;

/// The `cl_icd_dispatch` table of function addresses.
static DISPATCH: LazyLock<[usize; 160]> = LazyLock::new(|| {
    let functions: [(usize, *const ()); _] = [
        (1, get_platform_info as _),
        (2, get_device_ids as _),
        (3, get_device_info as _),
        (4, create_context as _),
        (7, release_object::<u32> as _),
        (9, create_queue as _),
        (11, release_object::<()> as _),
        (14, commands::create_buffer as _),
        (18, commands::release_buffer as _),
        (27, commands::create_program as _),
        (29, release_object::<commands::Program> as _),
        (30, return_success as _),
        (34, commands::create_kernel as _),
        (37, release_object::<crate::kernel::Kernel> as _),
        (38, commands::set_argument as _),
        (39, commands::get_kernel_info as _),
        (41, return_success as _),
        (42, commands::get_event_info as _),
        (44, release_object::<commands::Event> as _),
        (46, return_success as _),
        (48, commands::read_buffer as _),
        (49, commands::write_buffer as _),
        (60, commands::enqueue_task as _),
        (82, commands::create_sub_buffer as _),
        (104, commands::migrate_buffer as _),
    ];
    let mut table = [0; 160];
    functions.iter().for_each(|&(index, function)| table[index] = function.expose_provenance());
    table
});

/// An OpenCL object. The ICD loader reads the dispatch table from its first word.
#[repr(C)]
struct Object<T> {
    dispatch: &'static [usize; 160],
    value: T,
}

type NullableObject<T> = Option<Box<Object<T>>>;

fn create_object<T>(value: T) -> Box<Object<T>> {
    Box::new(Object { dispatch: &DISPATCH, value })
}

fn to_nullable_object<T>(value: Result<T, Rejected>, error_code: &mut i32) -> NullableObject<T> {
    *error_code = if value.is_ok() { SUCCESS } else { OUT_OF_RESOURCES };
    value.ok().map(create_object)
}

extern "C" fn release_object<T>(_: Box<Object<T>>) -> i32 {
    SUCCESS
}

/// Implements builds, flushes and waits as no-ops: transfers are synchronous, and runs start
/// immediately.
extern "C" fn return_success() -> i32 {
    SUCCESS
}

/// Implements a `clGet*Info` query whose result is `bytes`.
///
/// # Safety
///
/// `destination` must be null, or writable for `capacity` bytes.
unsafe fn write_info(
    bytes: &[u8],
    capacity: usize,
    destination: *mut u8,
    size: Option<&mut usize>,
) -> i32 {
    if let Some(size) = size {
        *size = bytes.len();
    }
    if !destination.is_null() {
        // SAFETY: the caller guarantees that `destination` is writable for `capacity` bytes.
        unsafe { destination.copy_from(bytes.as_ptr(), bytes.len().min(capacity)) };
    }
    SUCCESS
}

/// Implements a `clGet*IDs` query that returns `object_count` objects, which are never freed.
///
/// # Safety
///
/// `destination` must be writable for `capacity` elements.
unsafe fn write_object_list(
    object_count: u32,
    capacity: u32,
    destination: *mut NullableObject<u32>,
    total_count: Option<&mut u32>,
) -> i32 {
    if let Some(total_count) = total_count {
        *total_count = object_count;
    }
    for index in 0..object_count.min(capacity) {
        // SAFETY: the caller guarantees that `destination` is writable for `capacity` elements.
        unsafe { destination.add(index as usize).write(Some(create_object(index))) };
    }
    if object_count == 0 { DEVICE_NOT_FOUND } else { SUCCESS }
}

#[unsafe(export_name = "clGetExtensionFunctionAddress")]
unsafe extern "C" fn get_function_address(name: *const c_char) -> *const () {
    // SAFETY: the caller guarantees that `name` is NUL-terminated.
    match unsafe { CStr::from_ptr(name) }.to_bytes() {
        b"clIcdGetPlatformIDsKHR" => get_platform_ids as _,
        b"clGetPlatformInfo" => get_platform_info as _,
        _ => std::ptr::null(),
    }
}

unsafe extern "C" fn get_platform_ids(
    capacity: u32,
    destination: *mut NullableObject<u32>,
    total_count: Option<&mut u32>,
) -> i32 {
    // SAFETY: the caller guarantees that `destination` is writable for `capacity` elements.
    unsafe { write_object_list(1, capacity, destination, total_count) }
}

unsafe extern "C" fn get_platform_info(
    _: &Object<u32>,
    parameter: u32,
    capacity: usize,
    destination: *mut u8,
    size: Option<&mut usize>,
) -> i32 {
    let text = match parameter {
        0x0901 => c"OpenCL 1.2",
        0x0902 | 0x0903 => c"Xilinx",
        0x0904 => c"cl_khr_icd",
        0x0920 => c"FAKEXRT",
        _ => return INVALID_VALUE,
    };
    // SAFETY: the caller guarantees that `destination` is null or writable for `capacity` bytes.
    unsafe { write_info(text.to_bytes_with_nul(), capacity, destination, size) }
}

unsafe extern "C" fn get_device_ids(
    _: &Object<u32>,
    device_types: u64,
    capacity: u32,
    destination: *mut NullableObject<u32>,
    total_count: Option<&mut u32>,
) -> i32 {
    const ACCELERATOR: u64 = 1 << 3;
    let device_count =
        if device_types & ACCELERATOR == 0 { 0 } else { FakeConfig::from_environment().card_count };
    // SAFETY: the caller guarantees that `destination` is writable for `capacity` elements.
    unsafe { write_object_list(device_count, capacity, destination, total_count) }
}

unsafe extern "C" fn get_device_info(
    device: &Object<u32>,
    parameter: u32,
    capacity: usize,
    destination: *mut u8,
    size: Option<&mut usize>,
) -> i32 {
    const DEVICE_NAME: u32 = 0x102B;
    assert_eq!(parameter, DEVICE_NAME);
    // SAFETY: the caller guarantees that `destination` is null or writable for `capacity` bytes.
    unsafe {
        write_info(format!("fake-xrt {}\0", device.value).as_bytes(), capacity, destination, size)
    }
}

/// Creates a context, represented by the index of its only card.
extern "C" fn create_context(
    _properties: usize,
    device_count: u32,
    device: &&Object<u32>,
    _notify: usize,
    _data: usize,
    error_code: &mut i32,
) -> NullableObject<u32> {
    assert_eq!(device_count, 1);
    to_nullable_object(Ok(device.value), error_code)
}

extern "C" fn create_queue(
    context: &Object<u32>,
    device: &Object<u32>,
    properties: u64,
    error_code: &mut i32,
) -> NullableObject<()> {
    assert_eq!((context.value, properties), (device.value, 0));
    to_nullable_object(Ok(()), error_code)
}
