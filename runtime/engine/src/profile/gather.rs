//! `MPI_Finalize`: the ranks' records become one profile.

use super::{
    Family, IS_ON, PROFILER,
    accounts::{Key, Row},
    note_freed_comm,
    phases::Stretch,
    recorder::{Recorder, off_core_ns},
};
use crate::{Job, notice, settings::PROFILE};
use colltune_algorithms::Topology;
use colltune_host::Combine;
use colltune_tunefmt::{
    Collective, SizeClass,
    profile::{Calls, Communicator, History, Profile, Rank, Tally, Traffic},
};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, ops::AddAssign, sync::atomic::Ordering::Relaxed};

const MOST_COMMUNICATORS: usize = 256;

/// The records of some neighbouring ranks.
#[derive(Serialize, Deserialize)]
struct Part {
    functions: BTreeMap<String, (Family, Vec<Stretch>)>,
    ledgers: BTreeMap<Option<Key>, Ledger>,
    traffic: Vec<Traffic>,
    ranks: Vec<Rank>,
}

#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    name: String,
    members: u32,
    /// With each, the time that went to waiting, once all members are in.
    rows: BTreeMap<(String, SizeClass), (Row, Option<u64>)>,
}

/// Collective.
pub fn finish(job: &Job) {
    let Some(profiler) = PROFILER.get() else { return };
    let (now_ns, live) = (profiler.clock.now_ns(), profiler.recorder.lock().accounts.live());
    live.into_iter().for_each(note_freed_comm);
    IS_ON.store(false, Relaxed);
    let recorder = &mut profiler.recorder.lock();
    recorder.phases.pass([now_ns; 2]);
    let off_core_ns = off_core_ns().saturating_sub(recorder.off_core_at_start_ns);

    let mut shift = [recorder.phases.shift.into()];
    job.host.allreduce(job.private, Combine::Max, &mut shift);
    while u64::from(recorder.phases.shift) < shift[0] {
        recorder.phases.join_neighbours();
    }
    job.host.allreduce(job.private, Combine::Sum, &mut recorder.sent);
    let own = Part::of(recorder, recorder.sent[job.rank as usize], off_core_ns);
    let whole = job.merge_on_first_rank(own, Part::absorb);
    let path = crate::lock(&job.outputs).profile.take();
    if let Some(Err(error)) = whole.zip(path).map(|(whole, path)| whole.into_profile(job, 1 << shift[0]).write(path)) {
        notice::warn(format!("{PROFILE}: {error}"));
    }
}

fn add_phases<T: AddAssign + Default + Clone>(sum: &mut Vec<T>, more: Vec<T>) {
    sum.resize(sum.len().max(more.len()), T::default());
    sum.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
}

impl Part {
    fn of(recorder: &Recorder, addressed: u64, off_core_ns: u64) -> Self {
        let (phases, len) = (&recorder.phases, recorder.phases.len());
        let name = |place: usize| format!("MPI_{}", recorder.functions[place].name);
        let mut rank = Rank {
            wall_ns: phases.wall_ns(),
            recorded_ns: phases.inside_ns + phases.outside_ns.iter().sum::<u64>(),
            mpi_ns: phases.inside_ns,
            off_core_ns,
            outside_ns: phases.outside_ns[..len].into(),
            addressed,
            ..Rank::default()
        };
        phases.traffic.iter().for_each(|&traffic| rank.traffic += traffic);
        let mut functions = BTreeMap::new();
        for (place, stretches) in phases.functions.iter().enumerate() {
            let family = recorder.functions[place].family;
            stretches.iter().for_each(|stretch| rank.families[family as usize] += stretch.tally);
            if stretches.iter().any(|stretch| stretch.tally.calls > 0) {
                functions.insert(name(place), (family, stretches[..len].into()));
            }
        }
        let ledgers = recorder.accounts.list.iter().map(|account| {
            let rows = account.rows.iter().map(|(key, &row)| (key, &recorder.accounts.rows[row]));
            let rows = rows.filter(|(_, row)| row.tally.calls > 0);
            let rows = rows.map(|(&(place, size), row)| ((name(place.into()), size), (row.clone(), None))).collect();
            (account.key, Ledger { name: account.name.clone(), members: 1, rows })
        });
        Self { functions, ledgers: ledgers.collect(), traffic: phases.traffic[..len].into(), ranks: vec![rank] }
    }

    fn absorb(&mut self, other: Self) {
        for (name, (family, stretches)) in other.functions {
            add_phases(&mut self.functions.entry(name).or_insert((family, Vec::new())).1, stretches);
        }
        for (key, ledger) in other.ledgers {
            let sum = self.ledgers.entry(key).or_default();
            sum.absorb(ledger);
            key.filter(|key| key.one.is_some() && key.ranks == sum.members).inspect(|&key| sum.split_off_waiting(key));
        }
        add_phases(&mut self.traffic, other.traffic);
        self.ranks.extend(other.ranks);
    }

    fn into_profile(mut self, job: &Job, phase_ns: u64) -> Profile {
        let unattached = self.ledgers.remove(&None).map(Ledger::into_calls).unwrap_or_default();
        let mut ledgers: Vec<(Key, Ledger)> =
            self.ledgers.into_iter().filter_map(|(key, ledger)| Some((key?, ledger))).collect();
        ledgers.retain(|(_, ledger)| !ledger.rows.is_empty());
        ledgers.sort_by_cached_key(|(_, ledger)| {
            std::cmp::Reverse(ledger.rows.values().map(|(row, _)| row.tally.ns).sum::<u64>())
        });
        let (mut apart, mut sums) = (Vec::new(), BTreeMap::<Key, Ledger>::new());
        for (key, ledger) in ledgers {
            match key.one.is_some() && apart.len() < MOST_COMMUNICATORS {
                true => apart.push((key, ledger)),
                false => {
                    sums.entry(Key { one: None, ..key }).or_default().absorb(Ledger { name: String::new(), ..ledger })
                }
            }
        }
        let communicator = |(key, mut ledger): (Key, Ledger)| Communicator {
            id: key.one.map(|(id, _)| id.to_string()),
            name: std::mem::take(&mut ledger.name),
            first_rank: key.one.map(|(_, first_rank)| first_rank),
            ranks: key.ranks,
            shape: key.shape,
            untunable: None,
            calls: ledger.into_calls(),
        };
        let history = |(function, (family, stretches)): (String, (Family, Vec<Stretch>))| History {
            function,
            family,
            phases: stretches.iter().map(|stretch| stretch.tally).collect(),
            typical_ns: stretches.iter().map(Stretch::typical_ns).collect(),
        };
        Profile {
            platform: job.platform.clone(),
            shape: Topology::new(job.machine.places.clone()).shape(),
            mode: job.mode,
            program: std::env::args_os().map(|word| word.to_string_lossy().into()).collect(),
            launch: Vec::new(),
            phase_ns,
            functions: self.functions.into_iter().map(history).collect(),
            communicators: apart.into_iter().chain(sums).map(communicator).collect(),
            unattached,
            traffic: self.traffic,
            ranks: self.ranks,
            coverage: Vec::new(),
        }
    }
}

impl Ledger {
    fn absorb(&mut self, other: Self) {
        self.members += other.members;
        if self.name.is_empty() {
            self.name = other.name;
        }
        for (key, (row, waiting_ns)) in other.rows {
            let Some((sum, sum_waiting_ns)) = self.rows.get_mut(&key) else {
                self.rows.insert(key, (row, waiting_ns));
                continue;
            };
            sum.tally += row.tally;
            sum.samples.merge(&row.samples);
            *sum_waiting_ns = sum_waiting_ns.zip(waiting_ns).map(|(ours, theirs)| ours + theirs);
        }
    }

    /// Done as soon as all members are in, so that the samples travel no further.
    fn split_off_waiting(&mut self, key: Key) {
        for ((function, _), (row, waiting_ns)) in &mut self.rows {
            let (samples, Tally { calls, ns, .. }) = (std::mem::take(&mut row.samples), row.tally);
            let kind = function.parse::<Collective>().ok().map(|collective| collective.kind);
            let kind = kind.filter(|kind| !kind.is_neighborhood() && *kind != colltune_tunefmt::Kind::Alltoallw);
            let transfer_ns =
                kind.zip(key.shape).and_then(|(kind, shape)| samples.transfer_ns(kind, key.ranks, shape.nodes == 1));
            *waiting_ns = transfer_ns.map(|transfer_ns| ns.saturating_sub((transfer_ns * calls as f64) as u64));
        }
    }

    fn into_calls(self) -> Vec<Calls> {
        let calls = |((function, size), (row, waiting_ns)): (_, (Row, _))| Calls {
            function,
            size,
            tally: row.tally,
            waiting_ns,
        };
        self.rows.into_iter().map(calls).collect()
    }
}
