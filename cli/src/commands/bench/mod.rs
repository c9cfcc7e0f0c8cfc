mod allocation;
mod budget;
mod cells;
mod destination;
mod forcing;
mod host_race;
mod options;
mod plan;
mod report;
mod tuning;

pub use options::BenchArgs;
pub(super) use options::duration;

use crate::{
    driver::{Driver, LinkTimes, RankEvent, RankTask},
    launch::LaunchJob,
    output,
};
use anyhow::ensure;
use budget::{LAUNCH_ALLOWANCE, TimeLeft};
use destination::Destination;
use plan::BenchPlan;
use report::BenchReport;
use std::process::ExitCode;

pub fn run(args: BenchArgs) -> anyhow::Result<ExitCode> {
    let budget = TimeLeft::of(args.budget);
    let like = args.like.as_deref().map(|path| cells::like(&args, path)).transpose()?;
    let destination = Destination::prepare(&args)?;
    let mut job = LaunchJob::new(args.launch.clone())?;
    job.forget_tuning();
    job.unset("I_MPI_TUNING_AUTO_COMM_LIST");

    let BenchPlan { mut launches, host, missed } = plan::make(&args, like, &Driver::new(job, args.libmpi.clone())?)?;
    let platform = if args.host_algorithms { host_race::platform(&host) } else { host.clone() };
    let mut file = destination.read(&platform)?;
    let cells: Vec<_> = launches.iter().flat_map(|launch| &launch.work).map(|work| work.cell).collect();
    let busiest = launches.iter().max_by_key(|launch| (launch.world.nodes > 1, launch.world.ranks_per_node > 1));
    let for_transfers = busiest.filter(|_| !args.no_transfers).map(|launch| launch.driver.clone());

    let tuned = if args.host_algorithms {
        file.platform = platform.clone();
        host_race::race(&launches, &host, &mut file, destination.path(), budget)
    } else {
        if args.resume {
            tuning::keep_undecided(&mut launches, &file);
        }
        tuning::tune(launches, &destination, &platform, budget)
    };
    if let Err(error) = tuned {
        let saved = if destination.path().exists() { "; --resume goes on from what is saved" } else { "" };
        anyhow::bail!("{error:#}{saved}");
    }
    let (file, out_of_time) = (destination.read(&platform)?, budget.left().is_zero());
    let mut report = BenchReport::new(&destination, args.host_algorithms, host, &file, &cells, out_of_time);
    report.missed = missed;
    if let Some(mut driver) = for_transfers {
        if args.host_algorithms {
            driver.job = driver.job.without_library();
        }
        report.transfers = transfers(&driver)?;
    }
    output::report(args.format, &report, BenchReport::render)?;
    Ok(ExitCode::SUCCESS)
}

/// These are extras, so only an interruption is an error.
fn transfers(driver: &Driver) -> anyhow::Result<Vec<LinkTimes>> {
    let mut links: Vec<LinkTimes> = Vec::new();
    let finished = driver.run(&RankTask::Transfers, LAUNCH_ALLOWANCE, |event| {
        if let RankEvent::Link(link) = event {
            links.retain(|known| known.between_nodes != link.between_nodes);
            links.push(link);
        }
    })?;
    ensure!(!finished.outcome.ended.interrupted, "interrupted");
    if let Err(error) = finished.checked() {
        output::notice(format_args!("not all transfers were measured: {error}"));
    }
    Ok(links)
}
