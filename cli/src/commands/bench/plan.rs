//! Turns the options into launches, each with the cells that it is to tune.

use super::{
    allocation::{self, SlurmAllocation},
    budget::LAUNCH_ALLOWANCE,
    cells,
    options::BenchArgs,
};
use crate::{
    driver::{CellWork, Driver, NodeSizes},
    launch::{self, Launcher, Line, RankLayout},
    output::{self, units},
    selection::describe_shape,
};
use anyhow::{Context, bail};
use colltune_tunefmt::{Platform, Shape};
use std::{collections::BTreeSet, env, iter};

/// With one of these, a launch line says how many ranks it wants.
#[rustfmt::skip]
const COUNTING_OPTIONS: [&str; 12] = [
    "N", "grr", "n", "nodes", "np", "npernode", "ntasks", "ntasks-per-node", "perhost", "ppn", "tasks-per-node", "c",
];

pub struct BenchPlan {
    pub launches: Vec<BenchLaunch>,
    pub host: Platform,
    /// Each shape that was asked for and cannot be had, with the cause.
    pub missed: Vec<String>,
}

/// One way to launch, and its cells, shape by shape from the cheapest up.
pub struct BenchLaunch {
    pub driver: Driver,
    pub world: Shape,
    pub work: Vec<CellWork>,
}

/// Probes each launch. A known launcher is asked for each layout; behind a script, all are cut from one job.
pub fn make(args: &BenchArgs, like: Option<Vec<CellWork>>, driver: &Driver) -> anyhow::Result<BenchPlan> {
    let line = &driver.job.line;
    let allocation = SlurmAllocation::from_variables(|name| env::var(name).ok(), allocation::local_cores());
    let requests = requests(args);
    let picks_shapes =
        allocation.is_some() && requests == [RankLayout::default()] && !line.has_option(&COUNTING_OPTIONS);
    let requests_per_launch = if line.launcher().is_some() { 1 } else { requests.len() };

    let (mut launches, mut missed, mut planned, mut host) = (Vec::new(), Vec::new(), BTreeSet::new(), None);
    let mut miss = |what: String, why: String| {
        output::notice(format_args!("left out {what}: {why}"));
        missed.push(format!("{what}: {why}"));
    };
    for served in requests.chunks(requests_per_launch) {
        let mut driver = driver.clone();
        driver.job.line.set_layout(spelled_out(served[0], line, allocation));
        let (nodes, _, outcome) = match driver.probe(args.budget.max(LAUNCH_ALLOWANCE)) {
            Ok(probed) => probed,
            Err(error) if served.len() == requests.len() || launch::was_interrupted() => return Err(error),
            Err(error) => {
                miss(describe(served[0]), error.to_string());
                continue;
            }
        };
        host =
            Some(outcome.summary.context("rank 0 left no summary; work in a directory that all nodes see")?.platform);
        let given = format!("the launch gave {}", describe_shape(nodes.shape()));
        let mut work = Vec::new();
        if let Some(like) = &like {
            for shape in BTreeSet::from_iter(like.iter().map(|work| work.cell.shape)) {
                match nodes.carve(shape) {
                    Some(_) => work.extend(like.iter().filter(|work| work.cell.shape == shape)),
                    None => miss(format!("the profile's cells for {}", describe_shape(shape)), given.clone()),
                }
            }
        } else {
            let wanted = if picks_shapes { doubling_node_counts(&nodes) } else { served.into() };
            for request in wanted {
                match nodes.fit(request.ranks, request.ranks_per_node) {
                    None => miss(describe(request), given.clone()),
                    Some(shape) if shape.ranks < 2 => miss("one rank, which has nothing to tune".into(), given.clone()),
                    Some(shape) if planned.insert(shape) => work.extend(cells::grid(args, shape)),
                    Some(_) => {}
                }
            }
        }
        launches.push(BenchLaunch { driver, world: nodes.shape(), work: cells::affordable(args.memory, work) });
    }
    launches.retain(|launch| !launch.work.is_empty());
    match host {
        Some(host) if !launches.is_empty() => Ok(BenchPlan { launches, host, missed }),
        _ => bail!("no cell is left to tune"),
    }
}

/// Each pair of `--ranks` and `--ranks-per-node`.
fn requests(args: &BenchArgs) -> Vec<RankLayout> {
    let or_as_launched = |counts: &[u32]| match counts {
        [] => vec![None],
        counts => counts.iter().copied().map(Some).collect(),
    };
    let mut requests = Vec::new();
    for ranks in or_as_launched(&args.ranks) {
        for ranks_per_node in or_as_launched(&args.ranks_per_node) {
            requests.push(RankLayout { ranks, ranks_per_node });
        }
    }
    requests
}

/// Left to itself, srun spreads ranks over all the nodes that it may use, so it is told both numbers where they are
/// known. It is asked for whole nodes, from which the request is then cut.
fn spelled_out(request: RankLayout, line: &Line, allocation: Option<SlurmAllocation>) -> RankLayout {
    let leaves_line_alone = request == RankLayout::default() && line.has_option(&COUNTING_OPTIONS);
    if line.launcher() != Some(Launcher::Srun) || leaves_line_alone {
        return request;
    }
    let number = |names: &[&str]| line.option_value(names)?.to_str()?.parse::<u32>().ok().filter(|&count| count > 0);
    let line_nodes = number(&["nodes"]);
    let usual = allocation.filter(|_| line_nodes.is_none()).map(|allocation| allocation.ranks_per_node);
    let Some(per_node) = request.ranks_per_node.or(number(&["ntasks-per-node", "tasks-per-node"])).or(usual) else {
        return request;
    };
    let nodes = line_nodes.or(allocation.map(|allocation| allocation.nodes));
    let Some(ranks) = request.ranks.or(number(&["ntasks"])).or(nodes.and_then(|nodes| nodes.checked_mul(per_node)))
    else {
        return request;
    };
    let per_node = per_node.min(ranks);
    RankLayout { ranks: ranks.checked_next_multiple_of(per_node).or(Some(ranks)), ranks_per_node: Some(per_node) }
}

/// 1, 2, 4, ... and all of a job's nodes, each with all its ranks.
fn doubling_node_counts(job: &NodeSizes) -> Vec<RankLayout> {
    let fewer = iter::successors(Some(1), |count| Some(count * 2)).take_while(|&count| count < job.0.len());
    let ranks = fewer.map(|count| job.0[..count].iter().sum::<u32>()).filter(|&ranks| ranks >= 2);
    ranks.map(|ranks| RankLayout { ranks: Some(ranks), ranks_per_node: None }).chain([RankLayout::default()]).collect()
}

fn describe(request: RankLayout) -> String {
    let ranks = request.ranks.map_or("all ranks".into(), |ranks| units::count(ranks, "rank"));
    request.ranks_per_node.map_or(ranks.clone(), |count| format!("{ranks} at {count} per node"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allocation_is_tuned_at_doubling_node_counts() {
        let shapes = |sizes: &[u32]| {
            let job = NodeSizes(sizes.into());
            let fitted = doubling_node_counts(&job).into_iter().filter_map(|request| job.fit(request.ranks, None));
            fitted.map(|shape| (shape.nodes, shape.ranks)).collect::<Vec<_>>()
        };
        assert_eq!(shapes(&[8; 6]), [(1, 8), (2, 16), (4, 32), (6, 48)]);
        assert_eq!(shapes(&[1; 4]), [(2, 2), (4, 4)]);
        assert_eq!(shapes(&[64]), [(1, 64)]);
    }
}
