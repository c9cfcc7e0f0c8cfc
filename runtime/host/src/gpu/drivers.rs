//! Asks a GPU's driver what an address is. Only a driver that the program has loaded is asked, and none is ever started.
//!
//! No answer is kept, since addresses are reused.

use crate::environment::may_have_gpus_of_several_makers;
use crate::functions::call;
use crate::host::Host;
use colltune_platform::loader::{self, SharedLibrary};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

static IS_ASKING: AtomicBool = AtomicBool::new(false);
static HAS_SEVERAL_MAKERS: AtomicBool = AtomicBool::new(true);
static CUDA: OnceLock<CudaDriver> = OnceLock::new();
static HSA: OnceLock<HsaRuntime> = OnceLock::new();
/// Whether one is loaded that cannot be asked. Intel's Level Zero answers only those who have a context.
static HAS_SILENT_DRIVER: AtomicBool = AtomicBool::new(false);

struct CudaDriver {
    pointer_attributes: usize,
}

impl CudaDriver {
    fn find(library: SharedLibrary) -> Option<Self> {
        Some(Self { pointer_attributes: library.symbol("cuPointerGetAttributes")? })
    }

    /// Managed memory would migrate if the CPU read it, and host memory with no context may be a pool's, which faults.
    fn owns(&self, address: usize) -> bool {
        const MEMORY_TYPE_CONTEXT_AND_IS_MANAGED: [i32; 3] = [2, 1, 8];
        const HOST_MEMORY: u64 = 1;
        /// Not initialised, shut down, a stub library, and no device.
        const NOT_RUNNING: [i32; 4] = [3, 4, 34, 100];
        let (attributes, [mut kind, mut context, mut is_managed]) = (MEMORY_TYPE_CONTEXT_AND_IS_MANAGED, [0u64; 3]);
        let answers = [&raw mut kind, &raw mut context, &raw mut is_managed];
        // SAFETY: it takes any address, and each place has room for its answer.
        match unsafe {
            call!(self.pointer_attributes, attributes.len(), attributes.as_ptr(), answers.as_ptr(), address)
        } {
            0 => is_managed != 0 || kind != 0 && !(kind == HOST_MEMORY && context != 0),
            code => !NOT_RUNNING.contains(&code),
        }
    }
}

struct HsaRuntime {
    pointer_info: usize,
    agent_info: usize,
}

/// The front of `hsa_amd_pointer_info_t`. The runtime fills no more than `size` says.
#[repr(C)]
#[derive(Default)]
struct HsaPointerInfo {
    size: u32,
    kind: u32,
    unused: [usize; 4],
    owner: u64,
}

impl HsaRuntime {
    fn find(library: SharedLibrary) -> Option<Self> {
        Some(Self {
            pointer_info: library.symbol("hsa_amd_pointer_info")?,
            agent_info: library.symbol("hsa_agent_get_info")?,
        })
    }

    /// Pinned memory is either locked, or allocated by the runtime for a CPU.
    fn owns(&self, address: usize) -> bool {
        const NOT_INITIALISED: i32 = 0x100b;
        const UNKNOWN: u32 = 0;
        const ALLOCATED: u32 = 1;
        const LOCKED: u32 = 2;
        const KIND_OF_DEVICE: i32 = 17;
        const CPU: i32 = 0;
        let (mut info, mut device) =
            (HsaPointerInfo { size: size_of::<HsaPointerInfo>() as u32, ..Default::default() }, -1i32);
        // SAFETY: the first takes any address and three optional arguments, and the second an agent that the first gave.
        unsafe {
            match (call!(self.pointer_info, address, &raw mut info, 0, 0, 0), info.kind) {
                (NOT_INITIALISED, _) | (0, UNKNOWN | LOCKED) => false,
                (0, ALLOCATED) => {
                    call!(self.agent_info, info.owner, KIND_OF_DEVICE, &raw mut device) != 0 || device != CPU
                }
                _ => true,
            }
        }
    }
}

/// A program may load its driver at any time.
fn look_for_drivers() {
    static LOADS_SEEN: AtomicU64 = AtomicU64::new(0);
    let (loads, _) = loader::count_of_changes();
    if LOADS_SEEN.load(Acquire) == loads {
        return;
    }
    for path in loader::loaded_paths() {
        let is_named = |names: &[&str]| {
            path.file_name()
                .is_some_and(|file| names.iter().any(|name| file.as_encoded_bytes().starts_with(name.as_bytes())))
        };
        let can_be_asked = if is_named(&["libcuda.so"]) {
            SharedLibrary::at(&path).and_then(CudaDriver::find).map(|driver| CUDA.set(driver)).is_some()
        } else if is_named(&["libhsa-runtime64"]) {
            SharedLibrary::at(&path).and_then(HsaRuntime::find).map(|runtime| HSA.set(runtime)).is_some()
        } else {
            !is_named(&["libze_loader", "ze_loader.dll", "nvcuda.dll"])
        };
        HAS_SILENT_DRIVER.fetch_or(!can_be_asked, Relaxed);
    }
    LOADS_SEEN.store(loads, Release);
}

/// What a driver cannot rule out counts as a GPU's, which is always safe.
pub(super) fn is_on_a_gpu(address: usize) -> bool {
    HAS_SILENT_DRIVER.load(Relaxed)
        || CUDA.get().is_some_and(|cuda| cuda.owns(address))
        || HSA.get().is_some_and(|hsa| hsa.owns(address))
}

/// Comes before a call's questions.
pub(super) fn has_a_driver() -> bool {
    // The look takes the loader's lock. A node with one maker's GPUs has no use for a second driver.
    if (CUDA.get().is_some() || HSA.get().is_some()) && !HAS_SEVERAL_MAKERS.load(Relaxed) {
        return true;
    }
    look_for_drivers();
    HAS_SILENT_DRIVER.load(Relaxed) || CUDA.get().is_some() || HSA.get().is_some()
}

impl Host {
    /// Whether every GPU runtime that this process has loaded can say what an address is.
    pub fn can_ask_about_buffers(&self) -> bool {
        look_for_drivers();
        !HAS_SILENT_DRIVER.load(Relaxed)
    }

    pub fn start_asking_about_buffers(&self) {
        HAS_SEVERAL_MAKERS.store(may_have_gpus_of_several_makers(), Relaxed);
        IS_ASKING.store(true, Relaxed);
    }

    /// Whether the job may pass GPU memory, so that each call's buffers are asked about.
    #[inline(always)]
    pub fn asks_about_buffers(&self) -> bool {
        IS_ASKING.load(Relaxed)
    }
}
