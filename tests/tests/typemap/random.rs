//! Random nested types from every constructor, each with its type map spelt out as the standard defines it.

use crate::check::{check, copies, kind};
use crate::mpi::{Given::*, *};
use fastrand::Rng;
use std::{
    collections::BTreeMap,
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
};

/// The named types with their runs.
pub const NAMED: [(&str, &[Range<isize>]); 8] = [
    ("MPI_CHAR", &[Range { start: 0, end: 1 }]),
    ("MPI_SHORT", &[Range { start: 0, end: 2 }]),
    ("MPI_INT", &[Range { start: 0, end: 4 }]),
    ("MPI_DOUBLE", &[Range { start: 0, end: 8 }]),
    ("MPI_C_DOUBLE_COMPLEX", &[0..8, 8..16]),
    ("MPI_SHORT_INT", &[0..2, 4..8]),
    ("MPI_DOUBLE_INT", &[0..8, 8..12]),
    ("MPI_LONG_INT", &[0..8, 8..12]),
];

struct SpeltType {
    handle: usize,
    is_derived: bool,
    bytes: Vec<isize>,
    /// The host's: the standard leaves padding to it.
    extent: isize,
    text: String,
}

struct TypeMaker<'a> {
    mpi: &'a LoadedMpi,
    random: Rng,
    /// Whether counts of 0 and negative strides and extents may come up. Hosts disagree about the bounds of those.
    is_odd: bool,
}

impl TypeMaker<'_> {
    fn count(&mut self) -> isize {
        self.random.isize(if self.is_odd { 0..4 } else { 1..4 })
    }

    /// Never -1, which Open MPI takes for "the default" when it is a stride in bytes.
    fn stride(&mut self, most: isize) -> isize {
        if self.is_odd && self.random.bool() { self.random.isize(-most..-1) } else { self.random.isize(0..most) }
    }

    fn list(&mut self, len: isize, item: impl Fn(&mut Self) -> isize) -> Vec<isize> {
        (0..len).map(|_| item(self)).collect()
    }

    fn finish(&mut self, name: &str, given: &[Given<'_>], inner: &[SpeltType], bytes: Vec<isize>) -> SpeltType {
        let large = format!("{name}_c");
        let name = if self.mpi.has(&format!("Type_{large}")) && self.random.u8(..3) == 0 { &large } else { name };
        let handle = self.mpi.construct(name, given);
        for inner in inner.iter().filter(|inner| inner.is_derived) {
            self.mpi.free(inner.handle);
        }
        let inner: Vec<_> = inner.iter().map(|inner| inner.text.as_str()).collect();
        let text = format!("{name}{given:?} of ({})", inner.join(", "));
        SpeltType { handle, is_derived: true, bytes, extent: self.mpi.extent(handle), text }
    }

    fn predefined(&mut self) -> SpeltType {
        let (text, handle, bytes) = match NAMED.get(self.random.usize(..=NAMED.len())) {
            Some(&(name, runs)) => (name, self.mpi.named(name), runs.iter().cloned().flatten().collect()),
            None => ("f90", self.mpi.construct("create_f90_integer", &[Word(9)]), (0..4).collect()),
        };
        SpeltType { handle, is_derived: false, bytes, extent: self.mpi.extent(handle), text: text.into() }
    }

    fn make(&mut self, depth: u32) -> SpeltType {
        if depth == 0 {
            return self.predefined();
        }
        let inner = self.make(depth - 1);
        let (old, extent, count, len) = (Type(inner.handle), inner.extent, self.count(), self.count());
        let blocks = |starts: &[isize], lens: &[isize], unit: isize| -> Vec<isize> {
            starts.iter().zip(lens).flat_map(|(start, &len)| copies(&inner.bytes, start * unit, len, extent)).collect()
        };
        let in_bytes = self.random.bool();
        let (unit, most) = if in_bytes { (1, 100) } else { (extent, 8) };
        // Open MPI refuses an array of empty elements.
        let constructors = if inner.bytes.is_empty() { 8 } else { 10 };
        match if inner.bytes.len() > 600 { 0 } else { self.random.u8(..constructors) } {
            0 => {
                let (given, bytes) = ([old, Word(self.stride(9)), Word(self.stride(80))], inner.bytes.clone());
                self.finish("create_resized", &given, &[inner], bytes)
            }
            1 => {
                let bytes = inner.bytes.clone();
                self.finish("dup", &[old], &[inner], bytes)
            }
            2 => {
                let bytes = blocks(&[0], &[count], 0);
                self.finish("contiguous", &[Word(count), old], &[inner], bytes)
            }
            3 | 4 => {
                let stride = self.stride(most);
                let bytes = blocks(&Vec::from_iter(0..count), &[len; 4], stride * unit);
                let name = if in_bytes { "create_hvector" } else { "vector" };
                self.finish(name, &[Word(count), Word(len), Word(stride), old], &[inner], bytes)
            }
            5 => {
                let (lens, starts) = (self.list(2 * count, Self::count), self.list(2 * count, |me| me.stride(most)));
                let bytes = blocks(&starts, &lens, unit);
                let (name, starts) =
                    if in_bytes { ("create_hindexed", Addresses(&starts)) } else { ("indexed", Counts(&starts)) };
                self.finish(name, &[Word(2 * count), Counts(&lens), starts, old], &[inner], bytes)
            }
            6 => {
                let starts = self.list(count, |me| me.stride(most));
                let bytes = blocks(&starts, &[len; 4], unit);
                let name = if in_bytes { "create_hindexed_block" } else { "create_indexed_block" };
                let starts = if in_bytes { Addresses(&starts) } else { Counts(&starts) };
                self.finish(name, &[Word(count), Word(len), starts, old], &[inner], bytes)
            }
            7 => self.structure(inner, depth),
            8 => self.subarray(inner),
            _ => self.darray(inner),
        }
    }

    fn structure(&mut self, first: SpeltType, depth: u32) -> SpeltType {
        let mut members = vec![first];
        for _ in 0..self.count() {
            let depth = self.random.u32(..depth);
            members.push(self.make(depth));
        }
        let count = members.len() as isize;
        let (lens, starts) = (self.list(count, Self::count), self.list(count, |me| me.stride(200)));
        let (mut bytes, handles) = (Vec::new(), Vec::from_iter(members.iter().map(|member| member.handle)));
        for (index, member) in members.iter().enumerate() {
            bytes.extend(copies(&member.bytes, starts[index], lens[index], member.extent));
        }
        let given = [Word(count), Counts(&lens), Addresses(&starts), Types(&handles)];
        self.finish("create_struct", &given, &members, bytes)
    }

    /// A random order, and the bytes of the array's elements whose every index `is_in` its dimension's share.
    fn select(
        &mut self,
        inner: &SpeltType,
        sizes: &[isize],
        is_in: impl Fn(usize, isize) -> bool,
    ) -> (isize, Vec<isize>) {
        let (is_c, mut bytes) = (self.random.bool(), Vec::new());
        for position in 0..sizes.iter().product() {
            let (mut rest, mut is_selected) = (position, true);
            for step in 0..sizes.len() {
                let dimension = if is_c { sizes.len() - 1 - step } else { step };
                is_selected &= is_in(dimension, rest % sizes[dimension]);
                rest /= sizes[dimension];
            }
            if is_selected {
                bytes.extend(copies(&inner.bytes, position * inner.extent, 1, 0));
            }
        }
        (self.mpi.number(if is_c { "MPI_ORDER_C" } else { "MPI_ORDER_FORTRAN" }), bytes)
    }

    fn subarray(&mut self, inner: SpeltType) -> SpeltType {
        let dimensions = self.random.isize(1..5);
        let sizes = self.list(dimensions, |me| me.random.isize(1..5));
        let lens: Vec<_> = sizes.iter().map(|&size| self.random.isize(1..=size)).collect();
        let starts: Vec<_> = sizes.iter().zip(&lens).map(|(size, len)| self.random.isize(0..=size - len)).collect();
        let (order, bytes) = self.select(&inner, &sizes, |d, index| (starts[d]..starts[d] + lens[d]).contains(&index));
        let given = [Word(dimensions), Counts(&sizes), Counts(&lens), Counts(&starts), Word(order), Type(inner.handle)];
        self.finish("create_subarray", &given, &[inner], bytes)
    }

    fn darray(&mut self, inner: SpeltType) -> SpeltType {
        let dimensions = self.random.isize(1..4);
        let sizes = self.list(dimensions, |me| me.random.isize(1..14 / dimensions));
        let default = self.mpi.number("MPI_DISTRIBUTE_DFLT_DARG");
        let (mut kinds, mut arguments, mut grid, mut blocks) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for &size in &sizes {
            let (processes, extra) = (self.random.isize(1..4), self.random.isize(1..4));
            let even = (size + processes - 1) / processes;
            let (kind, argument, processes, block) = match self.random.u8(..5) {
                0 => ("MPI_DISTRIBUTE_NONE", default, 1, size),
                1 => ("MPI_DISTRIBUTE_BLOCK", default, processes, even),
                2 => ("MPI_DISTRIBUTE_BLOCK", even + extra, processes, even + extra),
                3 => ("MPI_DISTRIBUTE_CYCLIC", default, processes, 1),
                _ => ("MPI_DISTRIBUTE_CYCLIC", extra, processes, extra),
            };
            kinds.push(self.mpi.number(kind));
            arguments.push(argument);
            grid.push(processes);
            blocks.push(block);
        }
        let shares = |d: usize| if self.is_odd { grid[d] } else { grid[d].min((sizes[d] + blocks[d] - 1) / blocks[d]) };
        let shares: Vec<_> = (0..sizes.len()).map(shares).collect();
        let place: Vec<_> = shares.iter().map(|&shares| self.random.isize(0..shares)).collect();
        let rank = grid.iter().zip(&place).fold(0, |rank, (processes, place)| rank * processes + place);
        let (order, bytes) = self.select(&inner, &sizes, |d, index| index / blocks[d] % grid[d] == place[d]);
        let head = [Word(grid.iter().product()), Word(rank), Word(dimensions), Counts(&sizes)];
        let tail = [Integers(&kinds), Integers(&arguments), Integers(&grid), Word(order), Type(inner.handle)];
        self.finish("create_darray", &[&head[..], &tail].concat(), &[inner], bytes)
    }
}

pub fn check_types(mpi: &LoadedMpi, seeds: Range<u64>) {
    let (mut kinds, mut failures) = (BTreeMap::new(), 0);
    for seed in seeds {
        let mut maker = TypeMaker { mpi, random: Rng::with_seed(seed), is_odd: seed % 2 == 1 };
        let made = maker.make(1 + (seed / 2 % 4) as u32);
        let handle = mpi.commit(made.handle);
        let description = mpi.host.describe(handle).expect(&made.text);
        let kept = mpi.host.keep_datatype(handle);
        mpi.free(handle);
        let of_kept = mpi.host.describe(kept.handle()).expect(&made.text);
        drop(kept);
        *kinds.entry(kind(&description)).or_insert(0) += 1;
        if kind(&description) == "opaque" {
            println!("seed {seed} is left to the host: {}", made.text);
        }
        let reach = made.bytes.iter().map(|byte| byte.abs()).max().unwrap_or(0) + made.extent.abs();
        if reach < 1 << 20 {
            let result = catch_unwind(AssertUnwindSafe(|| {
                check(&description, &made.bytes, made.extent, &mut maker.random);
                if !made.bytes.is_empty() {
                    check(&of_kept, &made.bytes, made.extent, &mut maker.random);
                }
            }));
            if result.is_err() {
                println!("seed {seed} is wrong: {}", made.text);
                failures += 1;
            }
        }
    }
    println!("{kinds:?}");
    assert_eq!(failures, 0);
    assert!(!kinds.contains_key("opaque"), "a type was left to the host");
}
