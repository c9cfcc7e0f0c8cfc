//! Tunes the planned cells. The ranks only make the calls; the library races them, as it would a program's.

use super::{
    budget::{LAUNCH_ALLOWANCE, TimeLeft},
    destination::Destination,
    plan::BenchLaunch,
};
use crate::{
    driver::{RankEvent, RankTask, Workload},
    launch::{MODE, NO_MPI_CALL},
    output,
};
use anyhow::{Context, ensure};
use colltune_planner::least_sure_first;
use colltune_tunefmt::{CellKey, Platform, TuningFile};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

/// Enough for a race in which all candidates are level.
const CALLS: u32 = 150 * colltune_algorithms::MAX_CANDIDATES as u32;
/// Under a tight budget, some decided cells are worth more than many undecided ones.
const LEAST_SHARE: Duration = Duration::from_millis(500);

pub fn keep_undecided(launches: &mut [BenchLaunch], file: &TuningFile) {
    for launch in launches {
        launch.work.retain(|work| file.cells.get(&work.cell).is_none_or(|cell| cell.winner.is_none()));
    }
}

/// The time that a first pass leaves goes to the cells that it had to cut short.
pub fn tune(
    mut launches: Vec<BenchLaunch>,
    destination: &Destination,
    platform: &Platform,
    budget: TimeLeft,
) -> anyhow::Result<()> {
    let cells: usize = launches.iter().map(|launch| launch.work.len()).sum();
    if budget.share(1, cells) < LEAST_SHARE {
        put_least_sure_first(&mut launches, &destination.read(platform)?);
    }
    let finished = pass(&launches, destination, budget)?;
    keep_undecided(&mut launches, &destination.read(platform)?);
    for launch in &mut launches {
        launch.work.retain(|work| !finished.contains(&work.cell));
    }
    if budget.left() >= LEAST_SHARE {
        pass(&launches, destination, budget)?;
    }
    Ok(())
}

/// The budget may not reach every cell, so those come first from which the model would learn the most.
fn put_least_sure_first(launches: &mut [BenchLaunch], file: &TuningFile) {
    let wanted: Vec<_> = launches.iter().flat_map(|launch| &launch.work).map(|work| work.cell).collect();
    let places: BTreeMap<CellKey, usize> =
        least_sure_first(file, &wanted).into_iter().map(|(cell, _)| cell).zip(0..).collect();
    for launch in launches.iter_mut() {
        launch.work.sort_by_key(|work| places[&work.cell]);
    }
    launches.sort_by_key(|launch| launch.work.first().map(|work| places[&work.cell]));
}

/// Returns the cells that got all their calls.
fn pass(launches: &[BenchLaunch], destination: &Destination, budget: TimeLeft) -> anyhow::Result<BTreeSet<CellKey>> {
    let mut left: usize = launches.iter().map(|launch| launch.work.len()).sum();
    let (bar, mut finished) = (output::progress("tuning", left), BTreeSet::new());
    for launch in launches.iter().filter(|launch| !launch.work.is_empty()) {
        let share = budget.share(launch.work.len(), left);
        left -= launch.work.len();
        if share.is_zero() {
            break;
        }
        let mut driver = launch.driver.clone();
        destination.attach(&mut driver.job)?;
        driver.job.set(MODE, "auto");
        driver.job.set("COLLTUNE_TRIAL_SHARE", "100");
        if driver.job.get("COLLTUNE_SAVE_SECONDS").is_none() {
            driver.job.set("COLLTUNE_SAVE_SECONDS", "5");
        }
        let workload = Workload { work: launch.work.clone(), calls: CALLS, budget: share, least_share: LEAST_SHARE };
        let ended = driver.run(&RankTask::Cells(workload), share + LAUNCH_ALLOWANCE, |event| {
            bar.inc(1);
            if let RankEvent::Cell { cell, was_cut_short: false, .. } = event {
                finished.insert(cell);
            }
        })?;
        let summary = ended.checked()?.summary.context(NO_MPI_CALL)?;
        if let Destination::File(path) = destination {
            ensure!(summary.dumped.is_some() || summary.usage.is_empty(), "rank 0 could not write {}", path.display());
        }
    }
    Ok(finished)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        driver::{CellWork, Driver},
        launch::LaunchJob,
    };
    use colltune_tunefmt::{Cell, Collective, Kind, NATIVE, Shape, SizeClass};

    #[test]
    fn the_shape_and_size_farthest_from_what_is_known_come_first() {
        let collective = Collective::blocking(Kind::Allreduce);
        let cell = |ranks, bytes| CellKey::new(collective, Shape::one_node(ranks), SizeClass::of(bytes));
        let launch = |ranks| BenchLaunch {
            driver: Driver::new(LaunchJob::host_alone(Vec::new()), None).unwrap(),
            world: Shape::one_node(ranks),
            work: [8, 16, 1 << 20].map(|bytes| CellWork { cell: cell(ranks, bytes), bytes }).into(),
        };
        let mut file = TuningFile::default();
        for bytes in [8, 1 << 20] {
            file.cells.insert(cell(4, bytes), Cell { winner: Some(NATIVE.into()), ..Cell::default() });
        }
        let mut launches = [launch(4), launch(256)];
        put_least_sure_first(&mut launches, &file);
        assert_eq!((launches[0].world.ranks, launches[1].work[0].bytes), (256, 16));
        assert!(launches[0].work[..2].iter().any(|work| work.bytes == 1 << 20));
    }
}
