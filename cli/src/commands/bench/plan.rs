//! Turns the options into launches, each with the cells that it is to tune.

use super::{Args, LAUNCH_ALLOWANCE, platform_of};
use crate::{
    driver::{Driver, Nodes, Work},
    output::{self, units},
    selection::describe_shape,
};
use anyhow::{Context, bail, ensure};
use colltune_host::driver::Exercise;
use colltune_tunefmt::{CellKey, Collective, Kind, Platform, Shape, SizeClass, profile::Profile};
use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
    time::Duration,
};

const DEFAULT_SIZES: RangeInclusive<u64> = 4..=4 << 20;
/// The block of a kind that has one cell for all sizes.
const DEFAULT_BLOCK: u64 = 1024;

/// One way to launch, and its cells, shape by shape from the cheapest up.
pub struct Layout {
    pub driver: Driver,
    pub world: Shape,
    pub work: Vec<Work>,
}

pub struct Wishes<'a> {
    args: &'a Args,
    /// A profile's cells.
    like: Option<Vec<Work>>,
}

impl<'a> Wishes<'a> {
    pub fn new(args: &'a Args) -> anyhow::Result<Self> {
        let Some(path) = &args.like else { return Ok(Self { args, like: None }) };
        let mut like = used_cells(&Profile::read(path)?);
        ensure!(!like.is_empty(), "{}: the program called no collective that colltune tunes", path.display());
        like.retain(|Work { cell, .. }| {
            let overlaps = |sizes: &RangeInclusive<u64>| {
                *sizes.start() <= cell.size.max_bytes() && cell.size.min_bytes() <= *sizes.end()
            };
            (args.collectives.is_empty() || args.collectives.iter().flatten().any(|&name| name == cell.collective))
                && (args.sizes.is_empty() || !cell.collective.kind.has_size() || args.sizes.iter().any(overlaps))
        });
        ensure!(!like.is_empty(), "{}: none of its cells matches --collectives and --sizes", path.display());
        Ok(Self { args, like: Some(like) })
    }

    /// Probes each launch. A known launcher is asked for each layout; behind a script, all are cut from one job.
    pub fn lay_out(&self, driver: &Driver, budget: Duration) -> anyhow::Result<(Vec<Layout>, Platform)> {
        let or_as_launched = |counts: &[u32]| match counts {
            [] => vec![None],
            counts => counts.iter().copied().map(Some).collect(),
        };
        let (ranks, per_node) = (or_as_launched(&self.args.ranks), or_as_launched(&self.args.ranks_per_node));
        let requests: Vec<_> = ranks.iter().flat_map(|&n| per_node.iter().map(move |&each| (n, each))).collect();
        let is_known = driver.job.line.launcher().is_some();
        let (mut layouts, mut shapes, mut platform) = (Vec::new(), BTreeSet::new(), None);
        for requests in requests.chunks(if is_known { 1 } else { requests.len() }) {
            let mut driver = driver.clone();
            driver
                .job
                .line
                .set_layout(crate::launch::RankLayout { ranks: requests[0].0, ranks_per_node: requests[0].1 });
            let (world, _, outcome) = match driver.probe(budget.max(LAUNCH_ALLOWANCE)) {
                Ok(probed) => probed,
                Err(error) if !is_known || ranks.len() * per_node.len() == 1 || crate::launch::was_interrupted() => {
                    return Err(error);
                }
                Err(error) => {
                    output::notice(format_args!("left out {}: {error}", describe(requests[0])));
                    continue;
                }
            };
            platform = Some(platform_of(outcome)?);
            let work = match &self.like {
                Some(like) => fitting(like, &world.nodes),
                None => {
                    let fresh = requests.iter().filter_map(|&request| fit(&world.nodes, request));
                    fresh.filter(|&shape| shapes.insert(shape)).flat_map(|shape| self.grid(shape)).collect()
                }
            };
            layouts.push(Layout { driver, world: world.nodes.shape(), work: self.affordable(work) });
        }
        layouts.retain(|layout| !layout.work.is_empty());
        match platform {
            Some(platform) if !layouts.is_empty() => Ok((layouts, platform)),
            _ => bail!("no cell is left to tune"),
        }
    }

    fn grid(&self, shape: Shape) -> Vec<Work> {
        let collectives: BTreeSet<_> = match &self.args.collectives[..] {
            [] => benchmarked().filter(|collective| !collective.nonblocking).collect(),
            lists => lists.iter().flatten().copied().collect(),
        };
        let ranges = if self.args.sizes.is_empty() { &[DEFAULT_SIZES][..] } else { &self.args.sizes };
        let powers = |range: &RangeInclusive<u64>| {
            let inside = (0..u64::BITS).map(|power| 1 << power).filter(|size| range.contains(size));
            inside.chain([*range.start()]).collect::<Vec<_>>()
        };
        let sizes: BTreeMap<_, _> = ranges.iter().flat_map(powers).map(|bytes| (SizeClass::of(bytes), bytes)).collect();
        let sizeless = BTreeMap::from([(SizeClass::of(0), DEFAULT_BLOCK)]);
        let cells = |collective: Collective| {
            let sizes = if collective.kind.has_size() { &sizes } else { &sizeless };
            sizes.iter().map(move |(&size, &bytes)| Work { cell: CellKey { collective, shape, size }, bytes })
        };
        collectives.into_iter().flat_map(cells).collect()
    }

    /// Cheap cells come first, so that the time that they leave goes to the dear ones.
    fn affordable(&self, mut work: Vec<Work>) -> Vec<Work> {
        let need = |work: &Work| Exercise::buffer_bytes(work.cell.collective.kind, work.bytes, work.cell.shape.ranks);
        let (most, wanted) = ((self.args.memory / 2).min(Exercise::MOST_BUFFER_BYTES), work.len());
        work.retain(|work| need(work) <= most);
        if work.len() < wanted {
            let (cells, most) = (units::count(wanted - work.len(), "cell"), units::bytes(most));
            output::notice(format_args!(
                "left out {cells} with buffers above {most}: half of --memory, and below 2 GiB"
            ));
        }
        work.sort_by_key(|work| (work.cell.shape, need(work)));
        work
    }
}

type Request = (Option<u32>, Option<u32>);

fn describe((ranks, per_node): Request) -> String {
    let ranks = ranks.map_or("all ranks".into(), |ranks| units::count(ranks, "rank"));
    per_node.map_or(ranks.clone(), |count| format!("{ranks} at {count} per node"))
}

fn fit(nodes: &Nodes, request: Request) -> Option<Shape> {
    let (shape, job) = (nodes.fit(request.0, request.1), describe_shape(nodes.shape()));
    match shape {
        None => output::notice(format_args!("left out {}: the launch gave {job}", describe(request))),
        Some(shape) if shape.ranks < 2 => {
            output::notice(format_args!("one rank has nothing to tune; the launch gave {job}"))
        }
        Some(_) => return shape,
    }
    None
}

fn fitting(like: &[Work], nodes: &Nodes) -> Vec<Work> {
    let (work, rest): (Vec<Work>, Vec<Work>) = like.iter().partition(|work| nodes.carve(work.cell.shape).is_some());
    for shape in BTreeSet::from_iter(rest.iter().map(|work| work.cell.shape)) {
        let (shape, job) = (describe_shape(shape), describe_shape(nodes.shape()));
        output::notice(format_args!("left out the profile's cells for {shape}: the launch gave {job}"));
    }
    work
}

/// Each cell at the mean size of the program's calls.
fn used_cells(profile: &Profile) -> Vec<Work> {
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
            _ => mean.div_ceil(cell.shape.ranks.into()),
        };
        Work { cell, bytes: whole(bytes) }
    });
    work.collect()
}

fn benchmarked() -> impl Iterator<Item = Collective> {
    Collective::all().filter(|collective| collective.kind < Kind::Alltoallw)
}

pub fn collectives(text: &str) -> Result<Vec<Collective>, String> {
    let such = |wanted: fn(bool) -> bool| Ok(benchmarked().filter(|name| wanted(name.nonblocking)).collect());
    match text.trim().to_ascii_lowercase().as_str() {
        "all" => such(|_| true),
        "blocking" => such(|nonblocking| !nonblocking),
        "nonblocking" | "non-blocking" => such(|nonblocking| nonblocking),
        _ => Ok(vec![text.parse()?]),
    }
}

pub fn sizes(text: &str) -> Result<RangeInclusive<u64>, String> {
    let (least, most) = text.split_once('-').or(text.split_once("..")).unwrap_or((text, text));
    let range = units::parse_bytes(least)?..=units::parse_bytes(most)?;
    if range.is_empty() { Err("the range is reversed".into()) } else { Ok(range) }
}

pub fn count<const LEAST: u32>(text: &str) -> Result<u32, String> {
    text.trim().parse().ok().filter(|&count| count >= LEAST).ok_or(format!("give a whole number from {LEAST} up"))
}

pub fn duration(text: &str) -> anyhow::Result<Duration> {
    const YEAR: f64 = 365.0 * 86_400.0;
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let units = [("", 1.0), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0)];
    let unit = units.iter().find(|(name, _)| *name == unit).map(|(_, seconds)| seconds);
    let seconds = unit.zip(number.trim().parse::<f64>().ok()).map(|(unit, number)| unit * number);
    let seconds = seconds.filter(|&seconds| seconds > 0.0 && seconds <= YEAR);
    seconds.map(Duration::from_secs_f64).context("give a time above zero, such as 90s, 10m or 2h")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_with_or_without_its_unit() {
        for text in ["90", "90s", " 1.5M", "1.5 min", "0.025h"] {
            assert_eq!(duration(text).unwrap(), Duration::from_secs(90), "{text}");
        }
        for text in ["", "0", "-1s", "inf", "1e9h", "5 fortnights"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
