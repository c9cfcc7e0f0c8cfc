//! What random types do not reach: refusals, the cache, callbacks, threads, and types that are huge or deep.

use crate::check::{check, copies, kind};
use crate::mpi::{Given::*, LoadedMpi};
use crate::random::NAMED;
use colltune_host::{Description, Placement, abi::Abi};
use colltune_shm::{Layout, Span};
use fastrand::Rng;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier};

/// More than it takes for any type to be cached.
const REPEATS: usize = 20;

fn describe(mpi: &LoadedMpi, handle: usize, expected: &str) -> Description {
    let description = mpi.host.describe(handle).expect("a description");
    assert_eq!(kind(&description), expected);
    description
}

fn layout(description: Description) -> Arc<dyn Layout> {
    match description.placement {
        Placement::Described(layout) | Placement::Opaque(layout) => layout,
        Placement::Dense { .. } => panic!("it is dense"),
    }
}

/// Three `int`s, this many apart.
fn vector(mpi: &LoadedMpi, stride: isize) -> usize {
    mpi.commit(mpi.construct("vector", &[Word(3), Word(1), Word(stride), Type(mpi.named("MPI_INT"))]))
}

fn check_vector(description: &Description, stride: isize) {
    let bytes: Vec<_> = copies(&[0, 1, 2, 3], 0, 3, 4 * stride).collect();
    check(description, &bytes, 8 * stride + 4, &mut Rng::with_seed(1));
}

/// Wraps a type in more levels than are decoded, and frees the original.
fn bury(mpi: &LoadedMpi, mut handle: usize) -> usize {
    for _ in 0..40 {
        let inner = handle;
        handle = mpi.construct("dup", &[Type(inner)]);
        mpi.free(inner);
    }
    mpi.commit(handle)
}

pub fn refused_types_have_no_description(mpi: &LoadedMpi) {
    assert!(mpi.host.describe(0).is_none());
    assert!(mpi.host.describe(mpi.host.constants.datatype_null).is_none());
    let int = Type(mpi.named("MPI_INT"));
    for (name, given) in [("contiguous", &[Word(3), int][..]), ("vector", &[Word(3), Word(1), Word(2), int])] {
        let handle = mpi.construct(name, given);
        // A host whose argument checks are off takes an uncommitted type.
        let expected = mpi.takes(handle).then_some(12);
        assert_eq!(mpi.host.describe(handle).map(|found| found.size), expected, "an uncommitted {name} type");
        assert_eq!(mpi.host.describe(mpi.commit(handle)).unwrap().size, 12);
        mpi.free(handle);
    }
}

pub fn predefined_types_are_described(mpi: &LoadedMpi) {
    let named = NAMED.into_iter().chain([("MPI_LONG_DOUBLE_INT", &[0..16, 16..20][..])]);
    let mut types: Vec<_> =
        named.map(|(name, runs)| (mpi.named(name), runs.iter().cloned().flatten().collect())).collect();
    types.push((mpi.construct("create_f90_real", &[Word(15), Word(300)]), Vec::from_iter(0..8)));
    types.push((mpi.construct("create_f90_complex", &[Word(6), Word(30)]), Vec::from_iter(0..8)));
    types.push((mpi.construct("create_f90_integer", &[Word(4)]), Vec::from_iter(0..2)));
    for (handle, bytes) in types {
        let extent = mpi.extent(handle);
        for _ in 0..REPEATS {
            let description = describe(mpi, handle, if extent == bytes.len() as isize { "dense" } else { "described" });
            check(&description, &bytes, extent, &mut Rng::with_seed(1));
        }
    }
}

pub fn a_contiguous_type_and_a_cached_one_allocate_nothing(mpi: &LoadedMpi) {
    let contiguous = |count| mpi.commit(mpi.construct("contiguous", &[Word(count), Type(mpi.named("MPI_BYTE"))]));
    let (first, strided) = (contiguous(1), vector(mpi, 2));
    describe(mpi, first, "dense");
    for _ in 0..REPEATS {
        describe(mpi, strided, "described");
    }
    let (fresh, memory, mut packed) = (contiguous(1 << 30), [0u64; 3], [0u8; 10]);
    let allocations = allocation_counter::measure(|| {
        assert_eq!(describe(mpi, fresh, "dense").size, 1 << 30);
        let layout = layout(describe(mpi, strided, "described"));
        // SAFETY: one element lies within `memory`.
        unsafe { layout.pack(memory.as_ptr() as usize, 1, Span::of_bytes(&mut packed)) };
    });
    assert_eq!(allocations.count_total, 0);
    for handle in [first, strided, fresh] {
        mpi.free(handle);
    }
}

pub fn a_reused_handle_gets_its_own_description(mpi: &LoadedMpi) {
    let mut handles = Vec::new();
    for stride in 1..100 {
        let handle = vector(mpi, stride);
        for _ in 0..REPEATS {
            check_vector(&mpi.host.describe(handle).unwrap(), stride);
        }
        mpi.free(handle);
        handles.push(handle);
    }
    handles.sort();
    assert!(handles.windows(2).any(|pair| pair[0] == pair[1]), "no handle was reused");
}

pub fn no_callback_fires_and_nothing_is_left(mpi: &LoadedMpi) {
    static CALLBACKS: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count() -> i32 {
        CALLBACKS.fetch_add(1, Relaxed);
        0
    }
    let (mut key, count) = (0i32, count as *const () as usize);
    mpi.call("Type_create_keyval", &[count, count, &raw mut key as usize, 0]);
    for expected in ["described", "opaque"] {
        let inner = vector(mpi, 2);
        let pair = mpi.construct("create_struct", &[Word(2), Counts(&[1, 2]), Addresses(&[0, 40]), Types(&[inner; 2])]);
        let outer = if expected == "opaque" { bury(mpi, pair) } else { mpi.commit(pair) };
        for handle in [inner, outer] {
            mpi.call("Type_set_attr", &[handle, key as usize, 0]);
        }
        for _ in 0..REPEATS {
            describe(mpi, outer, expected);
            mpi.host.keep_datatype(outer);
        }
        let cached = Arc::downgrade(&layout(describe(mpi, outer, expected)));
        assert_eq!(cached.strong_count(), usize::from(expected == "described"));
        assert_eq!(CALLBACKS.load(Relaxed), 0);

        mpi.free(inner);
        mpi.free(outer);
        assert_eq!(CALLBACKS.swap(0, Relaxed), 2, "a reference to a type is left");
        if mpi.is_threaded {
            // Here MPICH gets no callback of ours, and a layout goes when its handle has been reused.
            for handle in Vec::from_iter((0..100).map(|_| vector(mpi, 2))) {
                for _ in 0..REPEATS {
                    describe(mpi, handle, "described");
                }
                mpi.free(handle);
            }
        }
        assert_eq!(cached.strong_count(), 0, "a layout is left");
    }
}

pub fn absolute_addresses_are_described(mpi: &LoadedMpi) {
    for expected in ["described", "opaque"] {
        let (mut on_stack, mut on_heap, mut packed) = ([1u64, 2], vec![3u64, 4, 5], [0u64; 4]);
        let addresses = [on_heap[1..].as_mut_ptr() as isize, on_stack.as_mut_ptr() as isize];
        let given = [Word(2), Word(2), Addresses(&addresses), Type(mpi.named("MPI_UINT64_T"))];
        let handle = mpi.construct("create_hindexed_block", &given);
        let handle = if expected == "opaque" { bury(mpi, handle) } else { mpi.commit(handle) };
        let layout = layout(describe(mpi, handle, expected));
        mpi.free(handle);
        // SAFETY: the type's addresses are those of the two arrays.
        unsafe {
            layout.pack(0, 0, Span::of_words(&mut packed));
            layout.unpack(0, 8, Span::of_words(&mut [8, 9]));
        }
        assert_eq!((packed, on_stack, on_heap), ([4, 5, 1, 2], [9, 2], vec![3, 4, 8]));
    }
}

pub fn huge_types_are_described_at_once(mpi: &LoadedMpi) {
    let double = Type(mpi.named("MPI_DOUBLE"));
    let whole = mpi.commit(mpi.construct("contiguous", &[Word(i32::MAX as isize), double]));
    assert_eq!(describe(mpi, whole, "dense").size, 8 * i32::MAX as u64);
    let rows = mpi.commit(mpi.construct("vector", &[Word(1 << 20), Word(1 << 20), Word(1 << 21), double]));
    let description = describe(mpi, rows, "described");
    assert_eq!(description.size, 1 << 43);
    assert_eq!(layout(description).run_at(0, (1 << 42) + 8), Some(((1 << 43) + 8, (1 << 23) - 8)));
    if mpi.has("Type_contiguous_c") {
        let large = mpi.commit(mpi.construct("contiguous_c", &[Word(5 << 30), double]));
        assert_eq!(describe(mpi, large, "dense").size, 40 << 30);
        mpi.free(large);
    }
    mpi.free(whole);
    mpi.free(rows);
}

pub fn deep_types_go_through_the_host(mpi: &LoadedMpi) {
    // With this many types alive, MPICH 4.0 packs only part of a contiguous one.
    let crowd: Vec<_> = (0..600).map(|_| vector(mpi, 2)).collect();
    let strided = bury(mpi, vector(mpi, 5));
    let dense = bury(mpi, mpi.construct("contiguous", &[Word(1001), Type(mpi.named("MPI_CHAR"))]));
    for seed in 0..REPEATS as u64 {
        check_vector(&describe(mpi, strided, "opaque"), 5);
        check(&describe(mpi, dense, "opaque"), &Vec::from_iter(0..1001), 1001, &mut Rng::with_seed(seed));
    }
    for handle in crowd.into_iter().chain([strided, dense]) {
        mpi.free(handle);
    }
}

pub fn threads_share_types(mpi: &LoadedMpi) {
    const THREADS: usize = 4;
    let shared: Vec<_> = (2..100).map(|stride| (vector(mpi, stride), stride)).collect();
    let start = Barrier::new(THREADS);
    std::thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| {
                start.wait();
                for &(handle, stride) in &shared {
                    let own = vector(mpi, stride + 1);
                    for _ in 0..REPEATS {
                        check_vector(&describe(mpi, handle, "described"), stride);
                        check_vector(&describe(mpi, own, "described"), stride + 1);
                    }
                    mpi.free(own);
                }
            });
        }
    });
    for (handle, _) in shared {
        mpi.free(handle);
    }
}

/// Old programs set a struct's extent with `MPI_UB`, which only MPICH's header still has.
pub fn a_bound_marker_holds_no_bytes(mpi: &LoadedMpi) {
    const MPI_UB: usize = 0x4c00_0011;
    if mpi.host.abi == Abi::Mpich {
        let types = [mpi.named("MPI_INT"), MPI_UB];
        let given = [Word(2), Counts(&[1, 1]), Addresses(&[4, 24]), Types(&types)];
        let handle = mpi.commit(mpi.construct("create_struct", &given));
        check(&describe(mpi, handle, "described"), &[4, 5, 6, 7], 20, &mut Rng::with_seed(1));
        mpi.free(handle);
    }
}
