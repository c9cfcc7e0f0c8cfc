//! Holds a description against the displacement of each of an element's bytes.

use colltune_host::{Description, Placement};
use colltune_shm::Span;

pub fn copies(bytes: &[isize], start: isize, count: isize, stride: isize) -> impl Iterator<Item = isize> {
    (0..count).flat_map(move |copy| bytes.iter().map(move |byte| start + copy * stride + byte))
}

pub fn kind(description: &Description) -> &'static str {
    match description.placement {
        Placement::Dense { .. } => "dense",
        Placement::Described(_) => "described",
        Placement::Opaque(_) => "opaque",
    }
}

/// Packs and unpacks three elements, in pieces of random length.
pub fn check(description: &Description, element: &[isize], extent: isize, random: &mut fastrand::Rng) {
    assert_eq!((description.size, description.extent), (element.len() as u64, extent as i64), "size and extent");
    let bytes: Vec<_> = copies(element, 0, 3, extent).collect();
    let layout = match &description.placement {
        Placement::Dense { offset } => {
            return assert!(bytes.iter().copied().eq((*offset as isize..).take(bytes.len())), "it is not dense");
        }
        Placement::Described(layout) | Placement::Opaque(layout) => layout,
    };
    let (low, high) = (bytes.iter().min().unwrap() - 16, bytes.iter().max().unwrap() + 16);
    let [mut source, mut target] = [(); 2].map(|()| {
        let mut memory = vec![0; (high - low) as usize];
        random.fill(&mut memory);
        memory
    });
    let origin = |memory: &mut [u8]| (memory.as_mut_ptr() as usize).wrapping_add_signed(-low);
    let (mut expected, mut offset) = (target.clone(), 0);
    while offset < bytes.len() {
        let mut piece = vec![0; random.usize(1..=bytes.len() - offset)];
        // SAFETY: both buffers cover every displacement.
        unsafe {
            layout.pack(origin(&mut source), offset, Span::of_bytes(&mut piece));
            layout.unpack(origin(&mut target), offset, Span::of_bytes(&mut piece));
        }
        for (packed, byte) in piece.iter().zip(&bytes[offset..]) {
            assert_eq!(*packed, source[(byte - low) as usize], "packing from {offset} ({})", kind(description));
            expected[(byte - low) as usize] = *packed;
        }
        offset += piece.len();
    }
    assert!(target == expected, "unpacking ({})", kind(description));
}
