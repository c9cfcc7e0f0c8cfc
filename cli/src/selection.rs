//! The options that narrow a file to some of its cells, and how those cells are grouped and named.

use crate::{files, output::units};
use anyhow::ensure;
pub use colltune_tunefmt::unserved::describe_shape;
use colltune_tunefmt::{
    Cell, CellKey, Cells, Collective, Cores, Platform, Rule, Shape, SizeClass, SizeScale, TuningFile, Variant,
};
use std::{ops::RangeInclusive, path::Path};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Filters")]
pub struct Selection {
    /// Only these collectives, such as allreduce,ibcast
    #[arg(short, long, value_delimiter = ',', value_name = "NAMES")]
    collective: Vec<Collective>,
    /// Only these rank counts, such as 8,32-64
    #[arg(short = 'n', long, value_delimiter = ',', value_name = "COUNTS", value_parser = counts)]
    ranks: Vec<RangeInclusive<u64>>,
    /// Only these node counts
    #[arg(long, value_delimiter = ',', value_name = "COUNTS", value_parser = counts)]
    nodes: Vec<RangeInclusive<u64>>,
    /// Only these sizes, such as 8,4K-1M or 64K-
    #[arg(short, long, alias = "bytes", value_delimiter = ',', value_name = "SIZES", value_parser = sizes)]
    size: Vec<RangeInclusive<u64>>,
    /// Only cells that were measured with more ranks than cores
    #[arg(long)]
    oversubscribed: bool,
}

impl Selection {
    /// Opens a file or store and keeps what is selected. Finding nothing is an error.
    pub fn open(&self, path: &Path) -> anyhow::Result<TuningFile> {
        Ok(files::pick_platform(path, self.open_all(path)?, &Platform::default()))
    }

    /// The same for each platform of a store that has something selected.
    pub fn open_all(&self, path: &Path) -> anyhow::Result<Vec<TuningFile>> {
        let mut all = files::every_platform(path)?;
        let is_empty = |file: &TuningFile| file.cells.is_empty() && file.rules.is_empty();
        ensure!(!is_empty(&all[0]), "{}: it holds no cells and no rules: the run tuned no collective", path.display());
        all.retain_mut(|file| {
            file.retain(|key, cell| self.has_cell(key) && (!self.oversubscribed || cell.cores == Cores::TooFew));
            file.rules.retain(|rule| self.touches_rule(rule));
            !is_empty(file)
        });
        ensure!(!all.is_empty(), "{}: nothing in it matches the filters", path.display());
        Ok(all)
    }

    fn has_collective(&self, collective: Collective) -> bool {
        self.collective.is_empty() || self.collective.contains(&collective)
    }

    fn has_cell(&self, CellKey { collective, shape, size, .. }: &CellKey) -> bool {
        // A neighbourhood cell has no size: its class counts neighbours.
        let size = if collective.kind.has_size() { *size } else { SizeClass::of(0) };
        self.has_collective(*collective)
            && overlaps(&self.ranks, shape.ranks, shape.ranks)
            && overlaps(&self.nodes, shape.nodes, shape.nodes)
            && overlaps(&self.size, size.min_bytes(), size.max_bytes())
    }

    fn touches_rule(&self, rule: &Rule) -> bool {
        // Bounds in another unit depend on the rank count, so such a rule may always apply.
        let sizes = rule.scale != SizeScale::AsIs || overlaps(&self.size, rule.min_bytes, rule.max_bytes);
        let nodes = match rule.single_node {
            Some(true) => overlaps(&self.nodes, 1u32, 1),
            Some(false) => overlaps(&self.nodes, 2, u32::MAX),
            None => true,
        };
        self.has_collective(rule.collective) && overlaps(&self.ranks, rule.min_ranks, rule.max_ranks) && sizes && nodes
    }
}

fn overlaps<T: Into<u64> + Copy>(wanted: &[RangeInclusive<u64>], least: T, most: T) -> bool {
    wanted.is_empty() || wanted.iter().any(|range| *range.start() <= most.into() && least.into() <= *range.end())
}

fn counts(text: &str) -> Result<RangeInclusive<u64>, String> {
    range(text, |count| count.parse().map_err(|_| format!("{count:?} is not a whole number")))
}

fn sizes(text: &str) -> Result<RangeInclusive<u64>, String> {
    range(text, units::parse_bytes)
}

fn range(text: &str, parse: fn(&str) -> Result<u64, String>) -> Result<RangeInclusive<u64>, String> {
    let (least, most) = text.split_once('-').or(text.split_once("..")).unwrap_or((text, text));
    let most = if most.trim().is_empty() { u64::MAX } else { parse(most.trim())? };
    Some(parse(least.trim())?..=most).filter(|range| !range.is_empty()).ok_or("the range is reversed".into())
}

/// The cells of one collective on one shape, by ascending size.
pub struct Series<'a> {
    pub collective: Collective,
    pub variant: Variant,
    pub shape: Shape,
    pub is_oversubscribed: bool,
    pub cells: Vec<(SizeClass, &'a Cell)>,
}

impl<'a> Series<'a> {
    pub fn split(cells: &'a Cells) -> Vec<Self> {
        Self::group(cells.iter())
    }

    /// With the twins.
    pub fn of(file: &'a TuningFile) -> Vec<Self> {
        Self::group(file.all_cells())
    }

    fn group(cells: impl Iterator<Item = (&'a CellKey, &'a Cell)>) -> Vec<Self> {
        let series =
            |(key, cell): &(&CellKey, &Cell)| (key.collective, key.variant, key.shape, cell.cores == Cores::TooFew);
        let mut cells = Vec::from_iter(cells);
        cells.sort_by_key(|cell| (series(cell), cell.0.size));
        let gather = |cells: &[(&CellKey, &'a Cell)]| {
            let (collective, variant, shape, is_oversubscribed) = series(&cells[0]);
            Self {
                collective,
                variant,
                shape,
                is_oversubscribed,
                cells: cells.iter().map(|&(key, cell)| (key.size, cell)).collect(),
            }
        };
        cells.chunk_by(|a, b| series(a) == series(b)).map(gather).collect()
    }

    pub fn title(&self) -> String {
        format!(
            "{}{}, {}",
            self.collective,
            self.variant.suffix(),
            describe_setting(self.shape, self.is_oversubscribed)
        )
    }
}

pub fn describe_setting(shape: Shape, is_oversubscribed: bool) -> String {
    describe_shape(shape) + if is_oversubscribed { ", oversubscribed" } else { "" }
}

/// Whether some communicator has this shape.
pub fn is_possible(shape: Shape) -> bool {
    let [ranks, nodes, most] = [shape.ranks, shape.nodes, shape.ranks_per_node].map(u64::from);
    nodes * most >= ranks.max(1) && most + nodes <= ranks + 1
}

/// `4 KiB to <16 KiB`, or `4-7 neighbours`.
pub fn describe_sizes(collective: Collective, first: SizeClass, last: SizeClass) -> String {
    let least = units::bytes(first.min_bytes());
    match last.max_bytes().checked_add(1) {
        _ if collective.kind.is_neighborhood() => match (first.min_bytes(), last.max_bytes()) {
            (fewest, most) if fewest == most => units::count(most, "neighbour"),
            (fewest, most) => format!("{fewest}-{most} neighbours"),
        },
        _ if !collective.kind.has_size() => "any size".into(),
        _ if first.min_bytes() == last.max_bytes() => least,
        Some(end) => format!("{least} to <{}", units::bytes(end)),
        None => format!("{least} and up"),
    }
}
