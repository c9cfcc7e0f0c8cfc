//! The cells that the options name, and the size at which each is called.

use super::options::BenchArgs;
use crate::{
    driver::CellWork,
    output::{self, units},
};
use anyhow::ensure;
use colltune_host::driver::{Exercise, neighbor_count};
use colltune_tunefmt::{CellKey, Collective, Kind, Shape, SizeClass, profile::Profile};
use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
    path::Path,
};

const DEFAULT_SIZES: RangeInclusive<u64> = 4..=4 << 20;
/// The block of a kind that has one cell for all sizes.
const DEFAULT_BLOCK: u64 = 1024;
/// Alltoallw's users transpose arrays, whose blocks are longer.
const TRANSPOSED_BLOCK: u64 = 16 << 10;
/// Those of a line, of the faces of a cube, and of all its faces, edges and corners.
const STENCIL_NEIGHBORS: [u64; 3] = [2, 6, 26];

/// Every cell of this shape that `--collectives` and `--sizes` name.
pub fn grid(args: &BenchArgs, shape: Shape) -> Vec<CellWork> {
    let collectives: BTreeSet<_> = match &args.collectives[..] {
        [] => {
            let has_host_algorithms = |kind: Kind| kind != Kind::Alltoallw && !kind.is_neighborhood();
            let kinds = Kind::ALL.into_iter().filter(|&kind| !args.host_algorithms || has_host_algorithms(kind));
            kinds.map(Collective::blocking).collect()
        }
        lists => lists.iter().flatten().copied().collect(),
    };
    let ranges = if args.sizes.is_empty() { &[DEFAULT_SIZES][..] } else { &args.sizes };
    let powers = |range: &RangeInclusive<u64>| {
        let inside = (0..u64::BITS).map(|power| 1 << power).filter(|size| range.contains(size));
        inside.chain([*range.start()]).collect::<Vec<_>>()
    };
    let sizes: BTreeMap<_, _> = ranges.iter().flat_map(powers).map(|bytes| (SizeClass::of(bytes), bytes)).collect();
    let mut work = Vec::new();
    for collective in collectives {
        let classes = match collective.kind {
            kind if kind.has_size() => sizes.clone(),
            kind if kind.is_neighborhood() => {
                STENCIL_NEIGHBORS.map(|count| (SizeClass::of(count), DEFAULT_BLOCK)).into()
            }
            Kind::Alltoallw => [(SizeClass::of(0), TRANSPOSED_BLOCK)].into(),
            _ => [(SizeClass::of(0), DEFAULT_BLOCK)].into(),
        };
        for (size, bytes) in classes {
            work.push(CellWork { cell: CellKey::new(collective, shape, size), bytes });
        }
    }
    work
}

/// The cells of a profile that `--collectives` and `--sizes` let through.
pub fn like(args: &BenchArgs, path: &Path) -> anyhow::Result<Vec<CellWork>> {
    let mut like = used_cells(&Profile::read(path)?);
    ensure!(!like.is_empty(), "{}: the program called no collective that colltune tunes", path.display());
    like.retain(|CellWork { cell, .. }| {
        let overlaps = |sizes: &RangeInclusive<u64>| {
            *sizes.start() <= cell.size.max_bytes() && cell.size.min_bytes() <= *sizes.end()
        };
        (args.collectives.is_empty() || args.collectives.iter().flatten().any(|&name| name == cell.collective))
            && (args.sizes.is_empty() || !cell.collective.kind.has_size() || args.sizes.iter().any(overlaps))
    });
    ensure!(!like.is_empty(), "{}: none of its cells matches --collectives and --sizes", path.display());
    Ok(like)
}

/// Cheap cells come first, so that the time that they leave goes to the dear ones.
pub fn affordable(memory: u64, mut work: Vec<CellWork>) -> Vec<CellWork> {
    let need = |work: &CellWork| Exercise::buffer_bytes(work.cell, work.bytes);
    let (most, wanted) = ((memory / 2).min(Exercise::MOST_BUFFER_BYTES), work.len());
    work.retain(|work| need(work) <= most);
    if work.len() < wanted {
        let (cells, most) = (units::count(wanted - work.len(), "cell"), units::bytes(most));
        output::notice(format_args!("left out {cells} with buffers above {most}: half of --memory, and below 2 GiB"));
    }
    work.sort_by_key(|work| (work.cell.shape, need(work)));
    work
}

/// Each cell at the mean size of the program's calls.
fn used_cells(profile: &Profile) -> Vec<CellWork> {
    let mut totals = BTreeMap::<CellKey, colltune_tunefmt::profile::Tally>::new();
    for (cell, calls) in profile.communicators.iter().flat_map(|communicator| communicator.cells()) {
        *totals.entry(cell).or_default() += calls.tally;
    }
    let work = totals.into_iter().map(|(cell, tally)| {
        let mean = tally.bytes / tally.calls.max(1);
        // Rounding down to whole doubles never leaves a class that has any.
        let whole = |bytes: u64| if bytes < 8 { bytes } else { bytes / 8 * 8 };
        let bytes = match cell.collective.kind {
            kind if kind.has_size() => mean.clamp(cell.size.min_bytes(), cell.size.max_bytes()),
            _ if mean == 0 => DEFAULT_BLOCK,
            kind if kind.is_neighborhood() => mean.div_ceil(neighbor_count(cell.size).max(1).into()),
            _ => mean.div_ceil(cell.shape.ranks.into()),
        };
        CellWork { cell, bytes: whole(bytes) }
    });
    work.collect()
}
