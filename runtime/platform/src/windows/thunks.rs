//! Short pieces of code that lead to our functions. An export table reaches only the 4 GiB above its module.

use super::image::region_at;
use windows_sys::Win32::System::Diagnostics::Debug::FlushInstructionCache;
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_FREE, MEM_PRIVATE, MEM_RESERVE, PAGE_EXECUTE_READ, PAGE_READWRITE, VirtualAlloc, VirtualProtect,
};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

/// A thunk is code, then this mark, then the address of the function that it has replaced.
const MARK: [u8; 8] = *b"colltune";
const CODE_BYTES: usize = 32;
const THUNK_BYTES: usize = CODE_BYTES + 16;
const ALLOCATION_GRANULARITY: usize = 64 << 10;

/// What takes a function's place.
#[derive(Clone, Copy)]
pub enum Replacement {
    /// A function with the same arguments.
    Direct(usize),
    /// A function that gets the arguments, all integers or pointers, as an array, and also `context`.
    Gathering { function: unsafe extern "C" fn(arguments: *const usize, context: usize), context: usize },
}

// The caller has left room for the four arguments in registers just below the others, so storing them makes an array.
std::arch::global_asm!(
    ".globl colltune_gather_arguments",
    ".seh_proc colltune_gather_arguments",
    "colltune_gather_arguments:",
    "mov [rsp + 8], rcx",
    "mov [rsp + 16], rdx",
    "mov [rsp + 24], r8",
    "mov [rsp + 32], r9",
    "sub rsp, 40",
    ".seh_stackalloc 40",
    ".seh_endprologue",
    "lea rcx, [rsp + 48]",
    "mov rdx, r10",
    "call r11",
    "nop",
    "add rsp, 40",
    "ret",
    ".seh_endproc",
);

unsafe extern "C" {
    /// Calls the function in r11 with the arguments and r10.
    fn colltune_gather_arguments();
}

impl Replacement {
    fn code(self) -> Vec<u8> {
        let (target, function, context) = match self {
            Self::Direct(function) => (function, 0, 0),
            Self::Gathering { function, context } => {
                (colltune_gather_arguments as *const () as usize, function as usize, context)
            }
        };
        let [context, function, target] = [context, function, target].map(usize::to_le_bytes);
        // mov r10, context; mov r11, function; mov rax, target; jmp rax
        [&[0x49, 0xba][..], &context, &[0x49, 0xbb], &function, &[0x48, 0xb8], &target, &[0xff, 0xe0]].concat()
    }
}

/// Takes pairs of an original and its replacement, and gives each thunk's address, or None if there is no room in reach of the module. They are never freed.
pub fn place_above(module: usize, replacements: &[(usize, Replacement)]) -> Option<Vec<usize>> {
    let mut code = Vec::new();
    for (original, replacement) in replacements {
        code.extend([&replacement.code()[..], &MARK, &original.to_le_bytes()].concat());
    }
    let start = allocate_between(module, module + u32::MAX as usize, code.len())?;
    // SAFETY: the memory is new, and of this length.
    unsafe {
        (start as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len());
        if VirtualProtect(start as _, code.len(), PAGE_EXECUTE_READ, &mut 0) == 0 {
            return None;
        }
        FlushInstructionCache(GetCurrentProcess(), start as _, code.len());
    }
    Some((start..start + code.len()).step_by(THUNK_BYTES).collect())
}

/// The function that the thunk at this address has replaced, or else the address itself. This also sees through the
/// thunks of another copy of this crate in the process.
pub fn original(address: usize) -> usize {
    let may_be_thunk = region_at(address).is_some_and(|region| {
        let end = region.BaseAddress as usize + region.RegionSize;
        region.Type == MEM_PRIVATE && region.Protect == PAGE_EXECUTE_READ && address + THUNK_BYTES <= end
    });
    if !may_be_thunk {
        return address;
    }
    // SAFETY: the bytes are readable.
    let [mark, original] = unsafe { ((address + CODE_BYTES) as *const [[u8; 8]; 2]).read() };
    if mark == MARK { usize::from_le_bytes(original) } else { address }
}

fn allocate_between(mut address: usize, end: usize, len: usize) -> Option<usize> {
    while address + len < end {
        let region = region_at(address)?;
        // SAFETY: the call fails where the range is not free.
        let allocate = || unsafe { VirtualAlloc(address as _, len, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) };
        if region.State == MEM_FREE && !allocate().is_null() {
            return Some(address);
        }
        address = (region.BaseAddress as usize + region.RegionSize).next_multiple_of(ALLOCATION_GRANULARITY);
    }
    None
}
