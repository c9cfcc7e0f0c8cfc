//! A thread's affinity, and the machine's topology. Each word of a mask is one of Windows' processor groups.

use windows_sys::Win32::System::SystemInformation::{
    GROUP_AFFINITY, GetLogicalProcessorInformationEx, LOGICAL_PROCESSOR_RELATIONSHIP, RelationCache, RelationNumaNode,
    RelationProcessorPackage,
};
use windows_sys::Win32::System::Threading::{
    GetActiveProcessorCount, GetCurrentThread, GetThreadGroupAffinity, SetThreadGroupAffinity,
};

fn present_affinity() -> GROUP_AFFINITY {
    let mut affinity = GROUP_AFFINITY::default();
    // SAFETY: `affinity` is a valid place for the result.
    unsafe { GetThreadGroupAffinity(GetCurrentThread(), &mut affinity) };
    affinity
}

pub fn read_affinity(mask: &mut [u64]) {
    let affinity = present_affinity();
    if let Some(word) = mask.get_mut(usize::from(affinity.Group)) {
        *word = affinity.Mask as u64;
    }
}

/// A thread is bound within one group: its present one, if the mask allows.
pub fn set_affinity(mask: &[u64]) -> bool {
    for group in [present_affinity().Group].into_iter().chain(0..mask.len() as u16) {
        // SAFETY: it takes no pointers, and gives 0 for a group that does not exist.
        let cpus = unsafe { GetActiveProcessorCount(group) };
        let wanted = mask.get(usize::from(group)).map_or(0, |word| word & ((1_u128 << cpus) - 1) as u64);
        if wanted != 0 {
            let affinity = GROUP_AFFINITY { Mask: wanted as usize, Group: group, ..Default::default() };
            // SAFETY: the old affinity need not be asked for.
            return unsafe { SetThreadGroupAffinity(GetCurrentThread(), &affinity, std::ptr::null_mut()) } != 0;
        }
    }
    false
}

/// The CPU's socket, NUMA domain and last-level cache.
pub fn domains_of(cpu: usize) -> [Option<u32>; 3] {
    // Where the records have their masks, and a cache its level: see SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX.
    const MASKS: usize = 32;
    const CACHE_MASKS: usize = 40;
    const CACHE_LEVEL: usize = 8;
    let holds_cpu = |masks: &[u8]| {
        let mut masks = masks.chunks_exact(size_of::<GROUP_AFFINITY>());
        masks.any(|mask| usize::from(mask[8]) == cpu / 64 && mask[cpu % 64 / 8] >> (cpu % 8) & 1 == 1)
    };
    let socket = records(RelationProcessorPackage).iter().position(|record| holds_cpu(&record[MASKS..]));
    let numa = records(RelationNumaNode).iter().position(|record| holds_cpu(&record[MASKS..]));
    let cache =
        records(RelationCache).iter().position(|record| record[CACHE_LEVEL] == 3 && holds_cpu(&record[CACHE_MASKS..]));
    [socket, numa, cache].map(|index| index.map(|index| index as u32))
}

fn records(relation: LOGICAL_PROCESSOR_RELATIONSHIP) -> Vec<Vec<u8>> {
    let mut len = 0;
    // SAFETY: the first call only asks for the length, and the second is given that much aligned room.
    let words = unsafe {
        GetLogicalProcessorInformationEx(relation, std::ptr::null_mut(), &mut len);
        let mut words = vec![0_u64; (len as usize).div_ceil(8)];
        if GetLogicalProcessorInformationEx(relation, words.as_mut_ptr().cast(), &mut len) == 0 {
            return Vec::new();
        }
        words
    };
    let bytes: Vec<u8> = words.into_iter().flat_map(u64::to_le_bytes).collect();
    let (mut rest, mut records) = (&bytes[..len as usize], Vec::new());
    while let [_, _, _, _, a, b, c, d, ..] = *rest
        && let Some((record, others)) = rest.split_at_checked(u32::from_le_bytes([a, b, c, d]) as usize)
        && record.len() >= 48
    {
        records.push(record.to_vec());
        rest = others;
    }
    records
}
