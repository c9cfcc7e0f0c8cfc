//! What machine this is.

use std::arch::x86_64::__cpuid;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use windows_sys::Win32::System::SystemInformation::{ComputerNamePhysicalDnsFullyQualified, GetComputerNameExW};

/// The processor's model, as tuning files record it. Linux reads the same text from the processor.
pub fn cpu_name() -> String {
    // SAFETY: every x86-64 processor has the instruction and these leaves.
    #[allow(unused_unsafe, reason = "older compilers ask for it")]
    let parts = [0x8000_0002, 0x8000_0003, 0x8000_0004].map(|leaf| unsafe { __cpuid(leaf) });
    let words = parts.into_iter().flat_map(|part| [part.eax, part.ebx, part.ecx, part.edx]);
    let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).trim().into()
}

/// The machine's host name.
pub fn node_name() -> String {
    let mut name = [0; 256];
    let mut len = name.len() as u32;
    // SAFETY: the length is the buffer's.
    let is_read = unsafe { GetComputerNameExW(ComputerNamePhysicalDnsFullyQualified, name.as_mut_ptr(), &mut len) };
    if is_read == 0 { String::new() } else { String::from_utf16_lossy(&name[..len as usize]) }
}

/// The same for processes that can see each other: those of one computer.
pub fn process_space() -> Option<u64> {
    let name = node_name();
    if name.is_empty() { None } else { Some(BuildHasherDefault::<DefaultHasher>::default().hash_one(name)) }
}

/// Every desktop has a GPU, so here only a loaded GPU runtime tells that a program computes on one.
pub fn kinds_of_gpu_device() -> usize {
    0
}
