//! The sums that a report shows: of the run, and by function, communicator, phase and rank.

use super::{backlog, words::ratio};
use colltune_tunefmt::{
    Shape, SizeClass,
    coverage::Reason,
    profile::{self, Calls, Family, Profile, Tally, Traffic},
};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct RunTotals {
    /// Of the longest rank.
    pub wall_ns: f64,
    pub recorded_ns: f64,
    pub mpi_ns: f64,
    pub mpi_share: f64,
    /// Waiting for late ranks in collectives.
    pub waiting_ns: f64,
    /// What would be saved if every collective that colltune tunes took no time once its last rank had arrived.
    pub ceiling_ns: f64,
    pub ceiling_share: f64,
    /// The time that `MPI_Pcontrol` left out.
    pub paused_ns: f64,
    /// The largest share of its wall time for which a rank was ready to run but had no core.
    pub most_off_core_share: f64,
}

impl RunTotals {
    pub fn of(profile: &Profile) -> Self {
        let ranks = profile.ranks.len() as f64;
        let each = |field: fn(&profile::Rank) -> f64| profile.ranks.iter().map(field);
        let recorded_ns = each(|rank| rank.recorded_ns as f64).sum::<f64>() / ranks;
        let mpi_ns = each(|rank| rank.mpi_ns as f64).sum::<f64>() / ranks;
        let is_collective = |calls: &&Calls| family(profile, &calls.function) == Some(Family::Collective);
        // Threads in MPI at once can add up to more than the run.
        let ceiling_ns = (profile.communicators.iter().map(|comm| tunable_ns(profile, comm)).fold(0.0, |a, b| a + b)
            / ranks)
            .min(mpi_ns);
        Self {
            wall_ns: each(|rank| rank.wall_ns as f64).fold(0.0, f64::max),
            recorded_ns,
            mpi_ns,
            mpi_share: ratio(mpi_ns, recorded_ns),
            waiting_ns: CallSum::of(all_calls(profile).filter(is_collective)).waiting_ns.unwrap_or(0.0) / ranks,
            ceiling_ns,
            ceiling_share: ratio(ceiling_ns, recorded_ns),
            paused_ns: each(|rank| rank.wall_ns.saturating_sub(rank.recorded_ns) as f64).sum::<f64>() / ranks,
            most_off_core_share: each(off_core_share).fold(0.0, f64::max),
        }
    }

    /// Whether ranks shared their cores with something else for long enough to distort the times.
    pub fn is_crowded(&self) -> bool {
        self.most_off_core_share >= 0.1
    }
}

pub fn off_core_share(rank: &profile::Rank) -> f64 {
    ratio(rank.off_core_ns as f64, rank.wall_ns as f64).min(1.0)
}

fn all_calls(profile: &Profile) -> impl Iterator<Item = &Calls> {
    profile.communicators.iter().flat_map(|comm| &comm.calls).chain(&profile.unattached)
}

fn family(profile: &Profile, function: &str) -> Option<Family> {
    profile.functions.iter().find(|history| history.function == function).map(|history| history.family)
}

/// Summed over ranks. What cannot be split counts as transfer, so that the ceiling errs on the high side.
fn tunable_ns(profile: &Profile, comm: &profile::Communicator) -> f64 {
    let cells = CallSum::of(comm.cells().map(|(_, calls)| calls));
    let waits = comm.calls.iter().filter(|calls| family(profile, &calls.function) == Some(Family::Completion));
    if cells.calls == 0.0 { 0.0 } else { cells.ns - cells.waiting_ns.unwrap_or(0.0) + CallSum::of(waits).ns }
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct CallSum {
    pub calls: f64,
    pub bytes: f64,
    pub ns: f64,
    /// None where waiting cannot be told from transfer.
    pub waiting_ns: Option<f64>,
}

impl CallSum {
    fn of<'a>(rows: impl IntoIterator<Item = &'a Calls>) -> Self {
        let mut sum = Self::default();
        for Calls { tally, waiting_ns, .. } in rows {
            sum.calls += tally.calls as f64;
            sum.bytes += tally.bytes as f64;
            sum.ns += tally.ns as f64;
            if let Some(waiting_ns) = *waiting_ns {
                *sum.waiting_ns.get_or_insert(0.0) += waiting_ns.min(tally.ns) as f64;
            }
        }
        sum
    }

    fn per_rank(self, profile: &Profile) -> Self {
        let mean = |total: f64| total / profile.ranks.len() as f64;
        Self {
            calls: mean(self.calls),
            bytes: mean(self.bytes),
            ns: mean(self.ns),
            waiting_ns: self.waiting_ns.map(mean),
        }
    }

    pub fn call_ns(&self) -> f64 {
        ratio(self.ns, self.calls)
    }
}

fn grouped<'a, K: Ord>(
    rows: impl IntoIterator<Item = &'a Calls>,
    key: impl Fn(&'a Calls) -> K,
) -> BTreeMap<K, Vec<&'a Calls>> {
    let mut groups = BTreeMap::<K, Vec<_>>::new();
    for calls in rows {
        groups.entry(key(calls)).or_default().push(calls);
    }
    groups
}

#[derive(Serialize)]
pub struct FunctionTotals {
    pub function: String,
    pub family: Option<Family>,
    pub share: f64,
    #[serde(flatten)]
    pub sum: CallSum,
    pub sizes: Vec<SizeTotals>,
}

#[derive(Serialize)]
pub struct SizeTotals {
    #[serde(rename = "min_bytes")]
    pub class: SizeClass,
    #[serde(flatten)]
    pub sum: CallSum,
}

/// The costliest first.
fn ranked<'a>(profile: &Profile, run: &RunTotals, rows: impl Iterator<Item = &'a Calls>) -> Vec<FunctionTotals> {
    let describe = |(name, rows): (&str, Vec<&Calls>)| {
        let sum = CallSum::of(rows.iter().copied()).per_rank(profile);
        let sizes = grouped(rows, |calls| calls.size).into_iter();
        FunctionTotals {
            function: name.into(),
            family: family(profile, name),
            share: ratio(sum.ns, run.recorded_ns),
            sum,
            sizes: sizes.map(|(class, rows)| SizeTotals { class, sum: CallSum::of(rows).per_rank(profile) }).collect(),
        }
    };
    let mut functions: Vec<_> = grouped(rows, |calls| calls.function.as_str()).into_iter().map(describe).collect();
    functions.sort_by(|a, b| b.sum.ns.total_cmp(&a.sum.ns));
    functions
}

pub fn functions(profile: &Profile, run: &RunTotals) -> Vec<FunctionTotals> {
    ranked(profile, run, all_calls(profile))
}

#[derive(Serialize)]
pub struct CommunicatorTotals {
    pub id: Option<String>,
    pub name: String,
    pub first_rank: Option<u32>,
    pub ranks: u32,
    pub shape: Option<Shape>,
    pub untunable: Option<Reason>,
    pub ns: f64,
    pub share: f64,
    pub ceiling_ns: f64,
    pub functions: Vec<FunctionTotals>,
}

/// The costliest first.
pub fn communicators(profile: &Profile, run: &RunTotals) -> Vec<CommunicatorTotals> {
    let describe = |comm: &profile::Communicator| {
        let ns = CallSum::of(&comm.calls).per_rank(profile).ns;
        CommunicatorTotals {
            id: comm.id.clone(),
            name: comm.name.clone(),
            first_rank: comm.first_rank,
            ranks: comm.ranks,
            shape: comm.shape,
            untunable: comm.untunable,
            ns,
            share: ratio(ns, run.recorded_ns),
            ceiling_ns: tunable_ns(profile, comm) / profile.ranks.len() as f64,
            functions: ranked(profile, run, comm.calls.iter()),
        }
    };
    let mut communicators: Vec<_> = profile.communicators.iter().map(describe).collect();
    communicators.sort_by(|a, b| b.ns.total_cmp(&a.ns));
    communicators
}

/// Lists by phase.
#[derive(Serialize)]
pub struct Timeline {
    pub phase_ns: u64,
    /// The share of each phase's wall time that ranks were recorded outside MPI.
    pub outside_share: Vec<f64>,
    /// Each function's mean time for a call; None in a phase without one.
    pub call_ns: BTreeMap<String, Vec<Option<f64>>>,
    /// Over all ranks, at the end of each phase.
    pub unreceived_messages: Vec<f64>,
    pub unfinished_requests: Vec<f64>,
}

impl Timeline {
    pub fn of(profile: &Profile) -> Self {
        let outside_share = |phase: usize| {
            let begins = profile.phase_ns.saturating_mul(phase as u64);
            let wall = |rank: &profile::Rank| rank.wall_ns.saturating_sub(begins).min(profile.phase_ns) as f64;
            let outside = profile.ranks.iter().filter_map(|rank| rank.outside_ns.get(phase)).map(|&ns| ns as f64);
            ratio(outside.sum(), profile.ranks.iter().map(wall).sum()).min(1.0)
        };
        let mean = |tally: &Tally| (tally.calls > 0).then(|| tally.ns as f64 / tally.calls as f64);
        let histories = profile.functions.iter();
        Self {
            phase_ns: profile.phase_ns,
            outside_share: (0..profile.phases()).map(outside_share).collect(),
            call_ns: histories.map(|h| (h.function.clone(), h.phases.iter().map(mean).collect())).collect(),
            unreceived_messages: backlog::BacklogKind::UnreceivedMessages.levels(profile),
            unfinished_requests: backlog::BacklogKind::UnfinishedRequests.levels(profile),
        }
    }
}

#[derive(Serialize)]
pub struct RankTotals {
    pub rank: usize,
    pub recorded_ns: u64,
    pub mpi_ns: u64,
    pub off_core_ns: u64,
    pub families: BTreeMap<Family, Tally>,
    #[serde(flatten)]
    pub traffic: Traffic,
}

pub fn ranks(profile: &Profile) -> Vec<RankTotals> {
    let describe = |(index, rank): (usize, &profile::Rank)| RankTotals {
        rank: index,
        recorded_ns: rank.recorded_ns,
        mpi_ns: rank.mpi_ns,
        off_core_ns: rank.off_core_ns,
        families: Family::ALL.into_iter().zip(rank.families).collect(),
        traffic: rank.traffic,
    };
    profile.ranks.iter().enumerate().map(describe).collect()
}
