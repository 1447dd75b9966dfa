//! A Fletcher platform library that simulates the kernel in `$FAKE_XRT_KERNEL` with Verilator.
//!
//! The platform copies buffers to device memory, unless [`SharedMemory`] is enabled.
//!
//! # Safety
//!
//! Each function has the pointer requirements that Fletcher's headers specify.

use std::collections::HashSet;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::sync::Mutex;
use std::{ptr, slice};

use fletchgen_runtime::Result;
use fletchgen_runtime::device::{Access, BufferId, Platform};
use fletchgen_runtime::kernel::{Control, Manifest};
use fletchgen_sim::{Engine, Options, Simulator};

use crate::opae::{AFU_ID, SharedMemory};

const ERROR: u64 = 1;
const NO_PLATFORM: u64 = 2;
/// Each MMIO read is repeated to advance the simulation, as a physical device continues to run
/// between reads.
const READS_PER_CALL: usize = 50;

struct Device {
    simulator: Simulator,
    shared_memory: Option<SharedMemory>,
    live_addresses: HashSet<u64>,
}

static DEVICE: Mutex<Option<Device>> = Mutex::new(None);

fn with_device(action: impl FnOnce(&mut Device) -> Result<()>) -> u64 {
    let mut device = DEVICE.lock().unwrap();
    action(device.as_mut().expect("the platform is not initialized"))
        .inspect_err(|error| eprintln!("{error}"))
        .is_err()
        .into()
}

/// With shared memory, `options` is OPAE's `platform_init`, whose only field is the GUID.
#[unsafe(no_mangle)]
unsafe extern "C" fn platformInit(options: Option<&*const c_char>) -> u64 {
    let Some(kernel_directory) = std::env::var_os("FAKE_XRT_KERNEL") else { return NO_PLATFORM };
    let shared_memory = SharedMemory::from_environment();
    // SAFETY: the caller guarantees that the GUID is NUL-terminated.
    let guid = options.map(|&guid| unsafe { CStr::from_ptr(guid) }.to_str().unwrap());
    if guid != shared_memory.as_ref().map(|_| AFU_ID) {
        return ERROR;
    }
    let (kernel_directory, options) =
        (Path::new(&kernel_directory), Options { latency: 10, ..Options::default() });
    let manifest = Manifest::read(kernel_directory).unwrap();
    let simulator =
        Simulator::open(Engine::Verilator, kernel_directory, &manifest, &options).unwrap();
    let device = Device { simulator, shared_memory, live_addresses: HashSet::new() };
    assert!(
        DEVICE.lock().unwrap().replace(device).is_none(),
        "the platform is already initialized"
    );
    0
}

#[unsafe(no_mangle)]
extern "C" fn platformTerminate(_: *mut c_void) -> u64 {
    let Some(device) = DEVICE.lock().unwrap().take() else { return ERROR };
    assert_eq!(device.live_addresses, HashSet::new(), "these buffers were not freed");
    0
}

#[unsafe(no_mangle)]
extern "C" fn platformWriteMMIO(register_index: u64, value: u32) -> u64 {
    let offset = 4 * register_index as u32;
    with_device(|Device { simulator, shared_memory, .. }| {
        if let Some(memory) = shared_memory
            && (offset, value) == Control::START
        {
            memory.upload_pages(simulator)?;
        }
        simulator.access_register(offset, Some(value)).map(drop)
    })
}

#[unsafe(no_mangle)]
extern "C" fn platformReadMMIO(register_index: u64, value: &mut u32) -> u64 {
    with_device(|Device { simulator, shared_memory, .. }| {
        for _ in 0..READS_PER_CALL {
            *value = simulator.access_register(4 * register_index as u32, None)?;
        }
        match shared_memory {
            Some(memory) if Control::Fletcher.is_done(*value).unwrap_or(false) => {
                memory.download_pages(simulator)
            }
            _ => Ok(()),
        }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn platformPrepareHostBuffer(
    source: *mut u8,
    address: &mut u64,
    size: i64,
    is_copy: &mut c_int,
) -> u64 {
    let bytes = ptr::slice_from_raw_parts_mut(source, size as usize);
    with_device(|Device { simulator, shared_memory, live_addresses }| {
        let buffer = simulator.allocate(bytes.len(), 64, Access::ReadWrite)?;
        *address = buffer.0;
        live_addresses.insert(buffer.0);
        // SAFETY: the caller guarantees that `bytes` is valid during the call and, unless it is
        // copied, until it is freed.
        unsafe {
            let memory = shared_memory.as_mut();
            *is_copy = (!memory.is_some_and(|memory| memory.try_pin(buffer.0, bytes))).into();
            simulator.upload(buffer, &*bytes)
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn platformDeviceFree(address: u64) -> u64 {
    with_device(|Device { simulator, shared_memory, live_addresses }| {
        assert!(live_addresses.remove(&address), "no buffer exists at {address:#x}");
        if let Some(memory) = shared_memory {
            memory.unpin(address);
        }
        simulator.free(BufferId(address));
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn platformCopyHostToDevice(source: *const u8, address: u64, size: i64) -> u64 {
    // SAFETY: the caller guarantees that `source` is readable for `size` bytes.
    let bytes = unsafe { slice::from_raw_parts(source, size as usize) };
    with_device(|device| match device.shared_memory {
        Some(_) => Ok(()),
        None => device.simulator.upload(BufferId(address), bytes),
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn platformCopyDeviceToHost(
    address: u64,
    destination: *mut u8,
    size: i64,
) -> u64 {
    // SAFETY: the caller guarantees that `destination` is writable for `size` bytes.
    let bytes = unsafe { slice::from_raw_parts_mut(destination, size as usize) };
    with_device(|device| match device.shared_memory {
        Some(_) => Ok(()),
        None => device.simulator.download(BufferId(address), bytes),
    })
}
