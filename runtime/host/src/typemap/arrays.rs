//! Subarrays and distributed arrays (MPI-4.1, 5.1.3 and 5.1.4).
//!
//! Each function turns the map of one element into that of the whole, from the fastest dimension outwards.

use super::combiner::ConstructorConstants;
use super::contents::TypeContents;
use colltune_shm::{MapSequence, TypeMap};

/// The dimensions, fastest first.
fn from_fastest(constants: &ConstructorConstants, order: i64, len: usize) -> Option<impl Iterator<Item = usize>> {
    if order != constants.order_c && order != constants.order_fortran {
        return None;
    }
    let last_is_fastest = order == constants.order_c;
    Some((0..len).map(move |step| if last_is_fastest { len - 1 - step } else { step }))
}

#[inline]
pub fn subarray(
    constants: &ConstructorConstants,
    contents: &mut TypeContents<'_>,
    map: &mut TypeMap,
    mut stride: isize,
) -> Option<()> {
    let dimensions = usize::try_from(contents.integer()?).ok()?;
    let (sizes, subsizes) = (contents.counts(dimensions)?, contents.counts(dimensions)?);
    let starts = contents.counts(dimensions)?;
    for dimension in from_fastest(constants, contents.integer()?, dimensions)? {
        map.repeat(subsizes.at(dimension).try_into().ok()?, stride)?;
        map.shift(stride.checked_mul(starts.at(dimension) as isize)?);
        stride = stride.checked_mul(sizes.at(dimension) as isize)?;
    }
    Some(())
}

pub fn darray(
    constants: &ConstructorConstants,
    contents: &mut TypeContents<'_>,
    map: &mut TypeMap,
    mut stride: isize,
) -> Option<()> {
    let natural = |number: i64| usize::try_from(number).ok();
    let (_ranks, rank) = (contents.integer()?, natural(contents.integer()?)?);
    let dimensions = natural(contents.integer()?)?;
    let (sizes, distributions) = (contents.counts(dimensions)?, contents.integers(dimensions)?);
    let (arguments, grid) = (contents.integers(dimensions)?, contents.integers(dimensions)?);
    for dimension in from_fastest(constants, contents.integer()?, dimensions)? {
        // The grid of processes is in row-major order, whatever the array's.
        let mut coordinate = rank;
        for later in dimension + 1..dimensions {
            coordinate = coordinate.checked_div(natural(grid.at(later))?)?;
        }
        let (size, processes) = (natural(sizes.at(dimension))?, natural(grid.at(dimension))?);
        let coordinate = coordinate.checked_rem(processes)?;
        let (distribution, argument) = (distributions.at(dimension), arguments.at(dimension));
        let is_default = argument == constants.default_argument;
        let block = if distribution == constants.block {
            if is_default { size.div_ceil(processes) } else { natural(argument)? }
        } else if distribution == constants.cyclic {
            if is_default { 1 } else { natural(argument)? }
        } else if distribution == constants.undistributed && processes == 1 {
            size
        } else {
            return None;
        };
        deal(map, stride, size, block, coordinate, processes)?;
        stride = stride.checked_mul(size as isize)?;
    }
    Some(())
}

/// One process's share when `size` copies of the map are dealt out in blocks. The last block may be short.
fn deal(map: &mut TypeMap, stride: isize, size: usize, block: usize, process: usize, processes: usize) -> Option<()> {
    let (first, cycle) = (block.checked_mul(process)?, block.checked_mul(processes)?);
    let left = size.saturating_sub(first);
    let (cycles, rest) = (left.checked_div(cycle)?, left % cycle);
    let (whole_blocks, short_block) = if rest >= block { (cycles + 1, 0) } else { (cycles, rest) };
    let bytes = |copies: usize| stride.checked_mul(copies.try_into().ok()?);

    let mut short = map.clone();
    map.repeat(block, stride)?;
    map.repeat(whole_blocks, bytes(cycle)?)?;
    if short_block > 0 {
        short.repeat(short_block, stride)?;
        short.shift(bytes(cycles * cycle)?);
        let mut both = MapSequence::default();
        both.push(map)?;
        both.push(&short)?;
        *map = both.finish()?;
    }
    map.shift(bytes(first)?);
    Some(())
}
