//! Type maps against a plain list of each byte's displacement.
#![allow(unsafe_code)]

use colltune_shm::{Data, Layout, MapSequence, Span, TypeLayout, TypeMap};
use proptest::collection::vec;
use proptest::prelude::*;

#[derive(Clone, Debug)]
enum MapRecipe {
    Run(usize),
    Shifted(Box<Self>, isize),
    Repeated(Box<Self>, usize, Spacing),
    /// Each block is its gap from the end of the one before, and its count.
    Indexed(Box<Self>, Spacing, Vec<(isize, usize)>),
    Joined(Vec<(Self, isize)>),
}

/// Strides are mostly tied to what they repeat, or nothing would ever merge.
#[derive(Clone, Copy, Debug)]
enum Spacing {
    Bytes(isize),
    Reach { times: isize, plus: isize },
}

impl Spacing {
    fn of(self, bytes: &[isize]) -> isize {
        let (low, high) = bounds(bytes);
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Reach { times, plus } => (high - low) * times + plus,
        }
    }
}

fn bounds(bytes: &[isize]) -> (isize, isize) {
    (bytes.iter().copied().min().unwrap_or(0), bytes.iter().max().map_or(0, |last| last + 1))
}

fn copies(bytes: &[isize], start: isize, count: usize, stride: isize) -> impl Iterator<Item = isize> {
    (0..count as isize).flat_map(move |copy| bytes.iter().map(move |byte| start + copy * stride + byte))
}

impl MapRecipe {
    fn build(&self) -> (TypeMap, Vec<isize>) {
        const MOST_BYTES: usize = 4000;
        match self {
            Self::Run(len) => (TypeMap::run(*len), (0..*len as isize).collect()),
            Self::Shifted(inner, by) => {
                let (mut map, bytes) = inner.build();
                map.shift(*by);
                (map, copies(&bytes, *by, 1, 0).collect())
            }
            Self::Repeated(inner, count, spacing) => {
                let (mut map, bytes) = inner.build();
                let (count, stride) = ((*count).min(1 + MOST_BYTES / bytes.len().max(1)), spacing.of(&bytes));
                map.repeat(count, stride).unwrap();
                (map, copies(&bytes, 0, count, stride).collect())
            }
            Self::Indexed(inner, spacing, gaps) => {
                let (map, bytes) = inner.build();
                let (extent, mut end, mut blocks, mut all) = (spacing.of(&bytes), 0, Vec::new(), Vec::new());
                for &(gap, count) in gaps {
                    if all.len() < MOST_BYTES {
                        blocks.push((end + gap, count));
                        all.extend(copies(&bytes, end + gap, count, extent));
                        end += gap + count as isize * extent;
                    }
                }
                (map.indexed(extent, blocks.iter().copied()).unwrap(), all)
            }
            Self::Joined(parts) => {
                let (mut sequence, mut all) = (MapSequence::default(), Vec::new());
                for (part, gap) in parts {
                    let ((mut map, bytes), start) = (part.build(), bounds(&all).1 + gap);
                    map.shift(start);
                    sequence.push(&map).unwrap();
                    all.extend(copies(&bytes, start, 1, 0));
                }
                (sequence.finish().unwrap(), all)
            }
        }
    }
}

fn spacing() -> impl Strategy<Value = Spacing> {
    prop_oneof![
        3 => Just(Spacing::Reach { times: 1, plus: 0 }),
        3 => (1..3isize, 0..80isize).prop_map(|(times, plus)| Spacing::Reach { times, plus }),
        1 => (-9..1isize).prop_map(|plus| Spacing::Reach { times: -1, plus }),
        2 => (-20..20isize).prop_map(Spacing::Bytes),
    ]
}

fn recipe() -> impl Strategy<Value = MapRecipe> {
    let len = prop_oneof![4 => (1..9usize).prop_map(|words| 4 * words), 3 => 0..18usize, 1 => 0..200usize];
    len.prop_map(MapRecipe::Run).prop_recursive(8, 48, 3, |inner| {
        let gap = || prop_oneof![2 => Just(0isize), 3 => 1..40isize, 1 => -300..0isize];
        let blocks = prop_oneof![
            vec((gap(), 0..5usize), 0..24),
            (vec(gap(), 0..24), 1..4usize).prop_map(|(gaps, count)| gaps.iter().map(|&gap| (gap, count)).collect()),
            (gap(), 1..4usize, 0..6usize).prop_map(|(gap, count, blocks)| vec![(gap, count); blocks]),
        ];
        let count = prop_oneof![6 => 2..4usize, 3 => 0..10usize, 1 => 60..140usize];
        prop_oneof![
            1 => (inner.clone(), -50..50isize).prop_map(|(inner, by)| MapRecipe::Shifted(inner.into(), by)),
            5 => (inner.clone(), count, spacing()).prop_map(|(inner, n, by)| MapRecipe::Repeated(inner.into(), n, by)),
            2 => (inner.clone(), spacing(), blocks).prop_map(|(inner, by, list)| MapRecipe::Indexed(inner.into(), by, list)),
            2 => vec((inner, gap()), 0..4).prop_map(MapRecipe::Joined),
        ]
    })
}

fn noise(len: usize, seed: u64) -> Vec<u8> {
    (0..len as u64).map(|index| ((index + seed).pow(2).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as u8).collect()
}

/// `bytes` has the displacement of every packed byte, and `pieces` the lengths to cut them into, over and over.
fn check_copies(layout: &TypeLayout, bytes: &[isize], pieces: &[usize]) {
    const MARGIN: isize = 64;
    let (low, high) = bounds(bytes);
    let position = |byte: isize| (byte - low + MARGIN) as usize;
    let mut memory = noise(position(high + MARGIN), 1);
    let origin = |memory: &mut [u8]| memory.as_mut_ptr().expose_provenance().wrapping_add_signed(MARGIN - low);
    let (mut cuts, mut offset) = (Vec::new(), 0);
    while offset < bytes.len() {
        let len = pieces[cuts.len() % pieces.len()].min(bytes.len() - offset);
        cuts.push(offset..offset + len);
        offset += len;
    }

    for cut in &cuts {
        let mut packed = vec![0xEE; cut.len() + 32];
        // SAFETY: `memory` covers every displacement.
        unsafe { layout.pack(origin(&mut memory), cut.start, Span::of_bytes(&mut packed[16..16 + cut.len()])) };
        let expected = bytes[cut.clone()].iter().map(|&byte| memory[position(byte)]);
        assert!(packed.into_iter().eq([0xEE; 16].into_iter().chain(expected).chain([0xEE; 16])), "packing {cut:?}");

        let (address, len) = layout.run_at(1 << 40, cut.start).unwrap();
        let run = (address as isize - (1 << 40)..).take(len.min(bytes.len() - cut.start));
        assert!(len > 0 && run.zip(&bytes[cut.start..]).all(|(ours, theirs)| ours == *theirs), "run at {cut:?}");
    }

    // Where runs overlap, the bytes that they unpack agree.
    let (source, mut expected) = (noise(memory.len(), 77_777), memory.clone());
    for cut in cuts.iter().rev().step_by(2) {
        let mut packed: Vec<_> = bytes[cut.clone()].iter().map(|&byte| source[position(byte)]).collect();
        // SAFETY: as above.
        unsafe { layout.unpack(origin(&mut memory), cut.start, Span::of_bytes(&mut packed)) };
        for &byte in &bytes[cut.clone()] {
            expected[position(byte)] = source[position(byte)];
        }
    }
    assert!(memory == expected, "unpacking");
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn any_stretch_of_any_map_is_copied_as_the_plain_list_says(
        recipe in recipe(),
        extent in spacing(),
        count in prop_oneof![1..6usize, 1..200usize],
        pieces in vec(prop_oneof![1..60usize, 1..3000usize, Just(32 << 10)], 1..4),
    ) {
        let (map, bytes) = recipe.build();
        prop_assert_eq!((map.size(), map.bounds()), (bytes.len(), bounds(&bytes)));
        let is_run = bytes.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        prop_assert_eq!(map.as_run(), is_run.then(|| bounds(&bytes).0));

        let (extent, count) = (extent.of(&bytes), count.min(1 + 10_000 / bytes.len().max(1)));
        let all: Vec<_> = copies(&bytes, 0, count, extent).collect();
        if bounds(&all).1 - bounds(&all).0 < 200_000 {
            check_copies(&TypeLayout::new(map, extent), &all, &pieces);
        }
    }
}

#[test]
fn every_length_of_run_is_copied_in_vectors_transpositions_and_lists() {
    for len in 1..=140 {
        let run = || Box::new(MapRecipe::Run(len));
        let vector = MapRecipe::Repeated(run(), 11, Spacing::Bytes(3000));
        let list = MapRecipe::Indexed(run(), Spacing::Bytes(0), (1..20).map(|gap| (140 + gap, 1)).collect());
        for (recipe, extent) in [(&vector, 40_000), (&vector, len as isize), (&list, 4000)] {
            let (map, bytes) = recipe.build();
            let count = if extent == 40_000 { 2 } else { 19 };
            let all: Vec<_> = copies(&bytes, 0, count, extent).collect();
            check_copies(&TypeLayout::new(map, extent), &all, &[56, 1 << 20]);
        }
    }
}

#[test]
fn a_nest_of_many_loops_is_copied() {
    let mut recipe = MapRecipe::Run(3);
    for depth in 0..10 {
        recipe = MapRecipe::Repeated(recipe.into(), 2, Spacing::Reach { times: 1, plus: 1 + depth });
        let (map, bytes) = recipe.build();
        let all: Vec<_> = copies(&bytes, 0, 2, -9000).collect();
        check_copies(&TypeLayout::new(map, -9000), &all, &[7, 1000]);
    }
}

#[test]
fn a_map_of_terabytes_is_built_at_once_and_read_anywhere() {
    let mut map = TypeMap::run(8);
    map.repeat(5 << 30, 16).unwrap();
    let map = map.indexed(1 << 37, [(0, 100), (-1 << 50, 300)].into_iter()).unwrap();
    assert_eq!(map.size(), 400 * 8 * (5 << 30));
    let layout = TypeLayout::new(map, 0);

    // The last two words of the second block's element 7.
    let (offset, displacement) = (108 * 8 * (5 << 30) - 16, (-1 << 50) + (7 << 37) + 16 * ((5isize << 30) - 2));
    let (memory, mut packed) = ([1u64, 2, 3], [0u64; 2]);
    let address = memory.as_ptr().expose_provenance().wrapping_add_signed(-displacement);
    // SAFETY: these two words of the type lie in `memory`.
    unsafe { layout.pack(address, offset, Span::of_words(&mut packed)) };
    assert_eq!(packed, [1, 3]);
}

#[test]
fn a_size_that_overflows_is_refused() {
    assert!(TypeMap::run(1 << 40).repeat(1 << 23, 0).is_none());
    assert!(TypeMap::run(1).repeat(1 << 40, 1 << 40).is_none());
    assert!(TypeMap::run(1 << 40).indexed(0, [(0, 1 << 22), (9, 1 << 22)].into_iter()).is_none());
}

#[test]
fn rows_that_touch_become_one_long_run() {
    let mut planes = TypeMap::run(8);
    for (count, stride) in [(16, 8), (16, 128), (4, 4096)] {
        planes.repeat(count, stride).unwrap();
    }
    let layout = TypeLayout::new(planes, 1 << 20);
    assert_eq!((layout.typical_run(), layout.run_at(0, 2050)), (2048, Some((4098, 2046))));

    let blocks = TypeMap::run(8).indexed(8, [(0, 100), (800, 100), (4000, 50)].into_iter()).unwrap();
    assert_eq!(TypeLayout::new(blocks, 8000).run_at(0, 0), Some((0, 1600)));
}

#[test]
fn one_layout_is_copied_to_another_whichever_has_the_long_runs() {
    const BYTES: usize = 24_000;
    let rows = |run: usize| {
        let mut map = TypeMap::run(run);
        map.repeat(BYTES / run, 2 * run as isize).unwrap();
        TypeLayout::new(map, 2 * BYTES as isize)
    };
    let place = |run: usize, at: usize| at / run * 2 * run + at % run;
    for (from_run, into_run) in [(8, 24), (8, 600), (1000, 8), (600, 1000), (3000, 800)] {
        let (mut source, mut target) = (noise(2 * BYTES, 1), noise(2 * BYTES, 99));
        let (mut expected, stretch) = (target.clone(), 5..BYTES - 7);
        for at in stretch.clone() {
            expected[place(into_run, at)] = source[place(from_run, at)];
        }
        let (from_rows, into_rows) = (rows(from_run), rows(into_run));
        // SAFETY: each vector covers its rows.
        let [from, into] = [(&mut source, &from_rows), (&mut target, &into_rows)]
            .map(|(bytes, layout)| unsafe { Data::laid_out(bytes.as_mut_ptr().expose_provenance(), layout, BYTES) });
        into.slice(stretch.start, stretch.len()).copy_from(from.slice(stretch.start, stretch.len()));
        assert!(target == expected, "runs of {from_run} into runs of {into_run}");
    }
}
