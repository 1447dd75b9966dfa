// Written by scripts/xrt-bindings.sh from XRT's headers (Apache-2.0). Do not edit.

pub const XRT_BO_FLAGS_HOST_ONLY: u32 = 536870912;
pub const CL_MEM_EXT_PTR_XILINX: u32 = 2147483648;
pub const XCL_MEM_EXT_HOST_ONLY: u32 = 536870912;
pub type __uint8_t = ::std::os::raw::c_uchar;
pub type __uint16_t = ::std::os::raw::c_ushort;
pub type __int32_t = ::std::os::raw::c_int;
pub type __uint32_t = ::std::os::raw::c_uint;
pub type __uint64_t = ::std::os::raw::c_ulong;
pub type uuid_t = [::std::os::raw::c_uchar; 16usize];
pub type xuid_t = uuid_t;
#[repr(C)]
#[derive(Copy, Clone)]
pub struct axlf_section_header {
    pub m_sectionKind: u32,
    pub m_sectionName: [::std::os::raw::c_char; 16usize],
    pub m_sectionOffset: u64,
    pub m_sectionSize: u64,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct axlf_header {
    pub m_length: u64,
    pub m_timeStamp: u64,
    pub m_featureRomTimeStamp: u64,
    pub m_versionPatch: u16,
    pub m_versionMajor: u8,
    pub m_versionMinor: u8,
    pub m_mode: u16,
    pub m_actionMask: u16,
    pub __bindgen_anon_1: axlf_header__bindgen_ty_1,
    pub m_platformVBNV: [::std::os::raw::c_uchar; 64usize],
    pub __bindgen_anon_2: axlf_header__bindgen_ty_2,
    pub m_debug_bin: [::std::os::raw::c_char; 16usize],
    pub m_numSections: u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub union axlf_header__bindgen_ty_1 {
    pub rom: axlf_header__bindgen_ty_1__bindgen_ty_1,
    pub rom_uuid: [::std::os::raw::c_uchar; 16usize],
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct axlf_header__bindgen_ty_1__bindgen_ty_1 {
    pub m_platformId: u64,
    pub m_featureId: u64,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub union axlf_header__bindgen_ty_2 {
    pub m_next_axlf: [::std::os::raw::c_char; 16usize],
    pub uuid: xuid_t,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct axlf {
    pub m_magic: [::std::os::raw::c_char; 8usize],
    pub m_signature_length: i32,
    pub reserved: [::std::os::raw::c_uchar; 28usize],
    pub m_keyBlock: [::std::os::raw::c_uchar; 256usize],
    pub m_uniqueId: u64,
    pub m_header: axlf_header,
    pub m_sections: [axlf_section_header; 1usize],
}
pub const XCL_BO_SYNC_BO_TO_DEVICE: xclBOSyncDirection = 0;
pub const XCL_BO_SYNC_BO_FROM_DEVICE: xclBOSyncDirection = 1;
pub const XCL_BO_SYNC_BO_GMIO_TO_AIE: xclBOSyncDirection = 2;
pub const XCL_BO_SYNC_BO_AIE_TO_GMIO: xclBOSyncDirection = 3;
pub type xclBOSyncDirection = ::std::os::raw::c_uint;
pub type xrtDeviceHandle = *mut ::std::os::raw::c_void;
pub type xrtBufferHandle = *mut ::std::os::raw::c_void;
pub type xrtBufferFlags = u64;
pub type xrtMemoryGroup = u32;
pub const ERT_CMD_STATE_NEW: ert_cmd_state = 1;
pub const ERT_CMD_STATE_QUEUED: ert_cmd_state = 2;
pub const ERT_CMD_STATE_RUNNING: ert_cmd_state = 3;
pub const ERT_CMD_STATE_COMPLETED: ert_cmd_state = 4;
pub const ERT_CMD_STATE_ERROR: ert_cmd_state = 5;
pub const ERT_CMD_STATE_ABORT: ert_cmd_state = 6;
pub const ERT_CMD_STATE_SUBMITTED: ert_cmd_state = 7;
pub const ERT_CMD_STATE_TIMEOUT: ert_cmd_state = 8;
pub const ERT_CMD_STATE_NORESPONSE: ert_cmd_state = 9;
pub const ERT_CMD_STATE_SKERROR: ert_cmd_state = 10;
pub const ERT_CMD_STATE_SKCRASHED: ert_cmd_state = 11;
pub const ERT_CMD_STATE_MAX: ert_cmd_state = 12;
pub type ert_cmd_state = ::std::os::raw::c_uint;
pub type xrtKernelHandle = *mut ::std::os::raw::c_void;
pub type xrtRunHandle = *mut ::std::os::raw::c_void;
extern crate libloading;
pub struct Xrt {
    __library: ::libloading::Library,
    pub xrtBOAllocUserPtr: unsafe extern "C" fn(
        dhdl: xrtDeviceHandle,
        userptr: *mut ::std::os::raw::c_void,
        size: usize,
        flags: xrtBufferFlags,
        grp: xrtMemoryGroup,
    ) -> xrtBufferHandle,
    pub xrtBOAlloc: unsafe extern "C" fn(
        dhdl: xrtDeviceHandle,
        size: usize,
        flags: xrtBufferFlags,
        grp: xrtMemoryGroup,
    ) -> xrtBufferHandle,
    pub xrtBOSubAlloc: unsafe extern "C" fn(
        parent: xrtBufferHandle,
        size: usize,
        offset: usize,
    ) -> xrtBufferHandle,
    pub xrtBOFree: unsafe extern "C" fn(bhdl: xrtBufferHandle) -> ::std::os::raw::c_int,
    pub xrtBOSync: unsafe extern "C" fn(
        bhdl: xrtBufferHandle,
        dir: xclBOSyncDirection,
        size: usize,
        offset: usize,
    ) -> ::std::os::raw::c_int,
    pub xrtBOWrite: unsafe extern "C" fn(
        bhdl: xrtBufferHandle,
        src: *const ::std::os::raw::c_void,
        size: usize,
        seek: usize,
    ) -> ::std::os::raw::c_int,
    pub xrtBORead: unsafe extern "C" fn(
        bhdl: xrtBufferHandle,
        dst: *mut ::std::os::raw::c_void,
        size: usize,
        skip: usize,
    ) -> ::std::os::raw::c_int,
    pub xrtDeviceOpen: unsafe extern "C" fn(index: ::std::os::raw::c_uint) -> xrtDeviceHandle,
    pub xrtDeviceClose: unsafe extern "C" fn(dhdl: xrtDeviceHandle) -> ::std::os::raw::c_int,
    pub xrtDeviceLoadXclbinFile: unsafe extern "C" fn(
        dhdl: xrtDeviceHandle,
        xclbin_fnm: *const ::std::os::raw::c_char,
    ) -> ::std::os::raw::c_int,
    pub xrtDeviceGetXclbinUUID: unsafe extern "C" fn(
        dhdl: xrtDeviceHandle,
        out: *mut ::std::os::raw::c_uchar,
    ) -> ::std::os::raw::c_int,
    pub xrtPLKernelOpen: unsafe extern "C" fn(
        deviceHandle: xrtDeviceHandle,
        xclbinId: *mut ::std::os::raw::c_uchar,
        name: *const ::std::os::raw::c_char,
    ) -> xrtKernelHandle,
    pub xrtKernelClose:
        unsafe extern "C" fn(kernelHandle: xrtKernelHandle) -> ::std::os::raw::c_int,
    pub xrtKernelArgGroupId: unsafe extern "C" fn(
        kernelHandle: xrtKernelHandle,
        argno: ::std::os::raw::c_int,
    ) -> ::std::os::raw::c_int,
    pub xrtKernelArgOffset:
        unsafe extern "C" fn(khdl: xrtKernelHandle, argno: ::std::os::raw::c_int) -> u32,
    pub xrtRunOpen: unsafe extern "C" fn(kernelHandle: xrtKernelHandle) -> xrtRunHandle,
    pub xrtRunSetArg: unsafe extern "C" fn(
        rhdl: xrtRunHandle,
        index: ::std::os::raw::c_int,
        ...
    ) -> ::std::os::raw::c_int,
    pub xrtRunStart: unsafe extern "C" fn(rhdl: xrtRunHandle) -> ::std::os::raw::c_int,
    pub xrtRunWaitFor: unsafe extern "C" fn(
        rhdl: xrtRunHandle,
        timeout_ms: ::std::os::raw::c_uint,
    ) -> ert_cmd_state,
    pub xrtRunState: unsafe extern "C" fn(rhdl: xrtRunHandle) -> ert_cmd_state,
    pub xrtRunClose: unsafe extern "C" fn(rhdl: xrtRunHandle) -> ::std::os::raw::c_int,
}
impl Xrt {
    pub unsafe fn new<P>(path: P) -> Result<Self, ::libloading::Error>
    where
        P: AsRef<::std::ffi::OsStr>,
    {
        let library = ::libloading::Library::new(path.as_ref())?;
        Self::from_library(library)
    }
    pub unsafe fn from_library<L>(library: L) -> Result<Self, ::libloading::Error>
    where
        L: Into<::libloading::Library>,
    {
        let __library = library.into();
        let xrtBOAllocUserPtr = __library.get(b"xrtBOAllocUserPtr\0").map(|sym| *sym)?;
        let xrtBOAlloc = __library.get(b"xrtBOAlloc\0").map(|sym| *sym)?;
        let xrtBOSubAlloc = __library.get(b"xrtBOSubAlloc\0").map(|sym| *sym)?;
        let xrtBOFree = __library.get(b"xrtBOFree\0").map(|sym| *sym)?;
        let xrtBOSync = __library.get(b"xrtBOSync\0").map(|sym| *sym)?;
        let xrtBOWrite = __library.get(b"xrtBOWrite\0").map(|sym| *sym)?;
        let xrtBORead = __library.get(b"xrtBORead\0").map(|sym| *sym)?;
        let xrtDeviceOpen = __library.get(b"xrtDeviceOpen\0").map(|sym| *sym)?;
        let xrtDeviceClose = __library.get(b"xrtDeviceClose\0").map(|sym| *sym)?;
        let xrtDeviceLoadXclbinFile =
            __library.get(b"xrtDeviceLoadXclbinFile\0").map(|sym| *sym)?;
        let xrtDeviceGetXclbinUUID = __library.get(b"xrtDeviceGetXclbinUUID\0").map(|sym| *sym)?;
        let xrtPLKernelOpen = __library.get(b"xrtPLKernelOpen\0").map(|sym| *sym)?;
        let xrtKernelClose = __library.get(b"xrtKernelClose\0").map(|sym| *sym)?;
        let xrtKernelArgGroupId = __library.get(b"xrtKernelArgGroupId\0").map(|sym| *sym)?;
        let xrtKernelArgOffset = __library.get(b"xrtKernelArgOffset\0").map(|sym| *sym)?;
        let xrtRunOpen = __library.get(b"xrtRunOpen\0").map(|sym| *sym)?;
        let xrtRunSetArg = __library.get(b"xrtRunSetArg\0").map(|sym| *sym)?;
        let xrtRunStart = __library.get(b"xrtRunStart\0").map(|sym| *sym)?;
        let xrtRunWaitFor = __library.get(b"xrtRunWaitFor\0").map(|sym| *sym)?;
        let xrtRunState = __library.get(b"xrtRunState\0").map(|sym| *sym)?;
        let xrtRunClose = __library.get(b"xrtRunClose\0").map(|sym| *sym)?;
        Ok(Xrt {
            __library,
            xrtBOAllocUserPtr,
            xrtBOAlloc,
            xrtBOSubAlloc,
            xrtBOFree,
            xrtBOSync,
            xrtBOWrite,
            xrtBORead,
            xrtDeviceOpen,
            xrtDeviceClose,
            xrtDeviceLoadXclbinFile,
            xrtDeviceGetXclbinUUID,
            xrtPLKernelOpen,
            xrtKernelClose,
            xrtKernelArgGroupId,
            xrtKernelArgOffset,
            xrtRunOpen,
            xrtRunSetArg,
            xrtRunStart,
            xrtRunWaitFor,
            xrtRunState,
            xrtRunClose,
        })
    }
    pub unsafe fn xrtBOAllocUserPtr(
        &self,
        dhdl: xrtDeviceHandle,
        userptr: *mut ::std::os::raw::c_void,
        size: usize,
        flags: xrtBufferFlags,
        grp: xrtMemoryGroup,
    ) -> xrtBufferHandle {
        (self.xrtBOAllocUserPtr)(dhdl, userptr, size, flags, grp)
    }
    pub unsafe fn xrtBOAlloc(
        &self,
        dhdl: xrtDeviceHandle,
        size: usize,
        flags: xrtBufferFlags,
        grp: xrtMemoryGroup,
    ) -> xrtBufferHandle {
        (self.xrtBOAlloc)(dhdl, size, flags, grp)
    }
    pub unsafe fn xrtBOSubAlloc(
        &self,
        parent: xrtBufferHandle,
        size: usize,
        offset: usize,
    ) -> xrtBufferHandle {
        (self.xrtBOSubAlloc)(parent, size, offset)
    }
    pub unsafe fn xrtBOFree(&self, bhdl: xrtBufferHandle) -> ::std::os::raw::c_int {
        (self.xrtBOFree)(bhdl)
    }
    pub unsafe fn xrtBOSync(
        &self,
        bhdl: xrtBufferHandle,
        dir: xclBOSyncDirection,
        size: usize,
        offset: usize,
    ) -> ::std::os::raw::c_int {
        (self.xrtBOSync)(bhdl, dir, size, offset)
    }
    pub unsafe fn xrtBOWrite(
        &self,
        bhdl: xrtBufferHandle,
        src: *const ::std::os::raw::c_void,
        size: usize,
        seek: usize,
    ) -> ::std::os::raw::c_int {
        (self.xrtBOWrite)(bhdl, src, size, seek)
    }
    pub unsafe fn xrtBORead(
        &self,
        bhdl: xrtBufferHandle,
        dst: *mut ::std::os::raw::c_void,
        size: usize,
        skip: usize,
    ) -> ::std::os::raw::c_int {
        (self.xrtBORead)(bhdl, dst, size, skip)
    }
    pub unsafe fn xrtDeviceOpen(&self, index: ::std::os::raw::c_uint) -> xrtDeviceHandle {
        (self.xrtDeviceOpen)(index)
    }
    pub unsafe fn xrtDeviceClose(&self, dhdl: xrtDeviceHandle) -> ::std::os::raw::c_int {
        (self.xrtDeviceClose)(dhdl)
    }
    pub unsafe fn xrtDeviceLoadXclbinFile(
        &self,
        dhdl: xrtDeviceHandle,
        xclbin_fnm: *const ::std::os::raw::c_char,
    ) -> ::std::os::raw::c_int {
        (self.xrtDeviceLoadXclbinFile)(dhdl, xclbin_fnm)
    }
    pub unsafe fn xrtDeviceGetXclbinUUID(
        &self,
        dhdl: xrtDeviceHandle,
        out: *mut ::std::os::raw::c_uchar,
    ) -> ::std::os::raw::c_int {
        (self.xrtDeviceGetXclbinUUID)(dhdl, out)
    }
    pub unsafe fn xrtPLKernelOpen(
        &self,
        deviceHandle: xrtDeviceHandle,
        xclbinId: *mut ::std::os::raw::c_uchar,
        name: *const ::std::os::raw::c_char,
    ) -> xrtKernelHandle {
        (self.xrtPLKernelOpen)(deviceHandle, xclbinId, name)
    }
    pub unsafe fn xrtKernelClose(&self, kernelHandle: xrtKernelHandle) -> ::std::os::raw::c_int {
        (self.xrtKernelClose)(kernelHandle)
    }
    pub unsafe fn xrtKernelArgGroupId(
        &self,
        kernelHandle: xrtKernelHandle,
        argno: ::std::os::raw::c_int,
    ) -> ::std::os::raw::c_int {
        (self.xrtKernelArgGroupId)(kernelHandle, argno)
    }
    pub unsafe fn xrtKernelArgOffset(
        &self,
        khdl: xrtKernelHandle,
        argno: ::std::os::raw::c_int,
    ) -> u32 {
        (self.xrtKernelArgOffset)(khdl, argno)
    }
    pub unsafe fn xrtRunOpen(&self, kernelHandle: xrtKernelHandle) -> xrtRunHandle {
        (self.xrtRunOpen)(kernelHandle)
    }
    pub unsafe fn xrtRunStart(&self, rhdl: xrtRunHandle) -> ::std::os::raw::c_int {
        (self.xrtRunStart)(rhdl)
    }
    pub unsafe fn xrtRunWaitFor(
        &self,
        rhdl: xrtRunHandle,
        timeout_ms: ::std::os::raw::c_uint,
    ) -> ert_cmd_state {
        (self.xrtRunWaitFor)(rhdl, timeout_ms)
    }
    pub unsafe fn xrtRunState(&self, rhdl: xrtRunHandle) -> ert_cmd_state {
        (self.xrtRunState)(rhdl)
    }
    pub unsafe fn xrtRunClose(&self, rhdl: xrtRunHandle) -> ::std::os::raw::c_int {
        (self.xrtRunClose)(rhdl)
    }
}
