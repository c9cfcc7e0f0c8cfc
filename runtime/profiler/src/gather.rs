//! `MPI_Finalize`: the ranks' records become one profile.

use crate::accounts::{AccountKey, Row};
use crate::phases::Stretch;
use crate::profiler::Profiler;
use crate::recorder::Recorder;
use crate::sites::SiteTimes;
use crate::transfers::TransferTimes;
use colltune_host::{Combine, InCall};
use colltune_platform::off_core_ns;
use colltune_tunefmt::coverage::{Coverage, Reason};
use colltune_tunefmt::profile::{
    CallSite, Calls, Communicator, Family, Flow, History, Profile, Rank, Tally, Traffic, ranks_per_block,
};
use colltune_tunefmt::summary::RunSummary;
use colltune_tunefmt::{Collective, SizeClass};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, ops::AddAssign};

const MOST_COMMUNICATORS: usize = 256;
const MOST_SITES: usize = 1000;

/// The records of some neighbouring ranks.
#[derive(Serialize, Deserialize)]
pub struct Records {
    phase_ns: u64,
    functions: BTreeMap<String, (Family, Vec<Stretch>)>,
    accounts: BTreeMap<Option<AccountKey>, PooledAccount>,
    traffic: Vec<Traffic>,
    ranks: Vec<Rank>,
    sites: SiteTimes,
    /// By world rank, the messages sent there.
    addressed: BTreeMap<u32, u64>,
    /// Messages and bytes, by the first ranks of two blocks.
    flows: BTreeMap<(u32, u32), [u64; 2]>,
    short_lived: Tally,
}

#[derive(Default, Serialize, Deserialize)]
struct PooledAccount {
    name: String,
    members: u32,
    /// With each, the time that went to waiting, once all members are in.
    rows: BTreeMap<(String, SizeClass), (Row, Option<u64>)>,
}

/// Collective. It gives this rank's records, if a profile was started.
pub fn finish(in_call: InCall<'_>) -> Option<Records> {
    let profiler @ &Profiler { host, private, clock, .. } = Profiler::running()?;
    let (now_ns, live) = (profiler.clock.now_ns(), profiler.recorder.lock(in_call).accounts.live());
    for comm in live {
        profiler.close_account(in_call, comm);
    }
    Profiler::stop();
    let recorder = &mut profiler.recorder.lock(in_call);
    recorder.phases.pass([now_ns; 2]);
    let off_core_ns = off_core_ns().saturating_sub(recorder.off_core_at_start_ns);

    let mut shift = [recorder.phases.shift.into()];
    host.allreduce(private, Combine::Max, &mut shift);
    while u64::from(recorder.phases.shift) < shift[0] {
        recorder.phases.join_neighbours();
    }
    let rows = recorder.accounts.list.iter().flat_map(|account| account.rows.keys());
    let of_messages = rows.filter(|(place, _)| {
        matches!(recorder.functions[usize::from(*place)].family, Family::PointToPoint | Family::Completion)
    });
    let most_bytes = of_messages.map(|(_, size)| size.max_bytes().max(1)).max().unwrap_or(0);
    let transfers = TransferTimes::measure(host, private, clock, most_bytes);
    let mut records = Records::of(recorder, &transfers, off_core_ns);
    let block = ranks_per_block(host.size(private));
    for (&to, &sent) in &recorder.sent {
        records.addressed.insert(to, sent[0]);
        records.add_flow((host.rank(private) / block * block, to / block * block), sent);
    }
    Some(records)
}

/// For a job whose calls went straight to the host: which of them could have been tuned.
fn tunable_calls(profile: &Profile, short_lived: Tally) -> Vec<Coverage> {
    let mut coverage = Reason::ALL.map(|reason| Coverage { reason, calls: 0, ns: 0 });
    for communicator in &profile.communicators {
        for calls in &communicator.calls {
            let Ok(collective) = calls.function.parse::<Collective>() else { continue };
            let is_empty = collective.kind.has_size() && calls.size.max_bytes() == 0;
            let reason =
                communicator.why_untunable(collective).unwrap_or(if is_empty { Reason::NoData } else { Reason::Tuned });
            coverage[reason as usize].calls += calls.tally.calls;
            coverage[reason as usize].ns += calls.tally.ns;
        }
    }
    let tuned = &mut coverage[Reason::Tuned as usize];
    let (calls, ns) = (short_lived.calls.min(tuned.calls), short_lived.ns.min(tuned.ns));
    (tuned.calls, tuned.ns) = (tuned.calls - calls, tuned.ns - ns);
    coverage[Reason::ShortLived as usize] = Coverage { reason: Reason::ShortLived, calls, ns };
    coverage.into_iter().filter(|coverage| coverage.calls > 0).collect()
}

fn add_phases<T: AddAssign + Default + Clone>(sum: &mut Vec<T>, more: Vec<T>) {
    sum.resize(sum.len().max(more.len()), T::default());
    for (sum, more) in sum.iter_mut().zip(more) {
        *sum += more;
    }
}

impl Records {
    fn of(recorder: &Recorder, transfers: &TransferTimes, off_core_ns: u64) -> Self {
        let (phases, len) = (&recorder.phases, recorder.phases.len());
        let name = |place: usize| format!("MPI_{}", recorder.functions[place].name);
        let mut rank = Rank {
            wall_ns: phases.wall_ns(),
            recorded_ns: phases.inside_ns + phases.outside_ns.iter().sum::<u64>(),
            mpi_ns: phases.inside_ns,
            off_core_ns,
            outside_ns: phases.outside_ns[..len].into(),
            ..Rank::default()
        };
        for &traffic in &phases.traffic {
            rank.traffic += traffic;
        }
        let mut functions = BTreeMap::new();
        for (place, stretches) in phases.functions.iter().enumerate() {
            let family = recorder.functions[place].family;
            for stretch in stretches {
                rank.families[family as usize] += stretch.tally;
            }
            if stretches.iter().any(|stretch| stretch.tally.calls > 0) {
                functions.insert(name(place), (family, stretches[..len].into()));
            }
        }
        let accounts = recorder.accounts.list.iter().map(|account| {
            let rows = account.rows.iter().map(|(key, &row)| (key, &recorder.accounts.rows[row]));
            let rows = rows.filter(|(_, row)| row.tally.calls > 0);
            let rows = rows.map(|(&(place, size), row)| {
                let function = recorder.functions[usize::from(place)];
                // A wait in a communicator's account is one for a collective.
                let is_for_messages = function.family != Family::Completion || account.key.is_none();
                let waiting_ns = transfers.waiting_ns(function.name, function.family, size, row.tally);
                ((name(place.into()), size), (row.clone(), waiting_ns.filter(|_| is_for_messages)))
            });
            (account.key, PooledAccount { name: account.name.clone(), members: 1, rows: rows.collect() })
        });
        Self {
            phase_ns: 1 << phases.shift,
            functions,
            accounts: accounts.collect(),
            traffic: phases.traffic[..len].into(),
            ranks: vec![rank],
            sites: recorder.sites.times(name),
            addressed: BTreeMap::new(),
            flows: BTreeMap::new(),
            short_lived: recorder.short_lived,
        }
    }

    fn add_flow(&mut self, blocks: (u32, u32), [messages, bytes]: [u64; 2]) {
        let sum = self.flows.entry(blocks).or_default();
        *sum = [sum[0] + messages, sum[1].saturating_add(bytes)];
    }

    /// `other` is of the ranks that follow.
    pub fn absorb(&mut self, other: Self) {
        for (name, (family, stretches)) in other.functions {
            add_phases(&mut self.functions.entry(name).or_insert((family, Vec::new())).1, stretches);
        }
        for (key, account) in other.accounts {
            let sum = self.accounts.entry(key).or_default();
            sum.absorb(account);
            if let Some(key) = key.filter(|key| key.one.is_some() && key.ranks == sum.members) {
                sum.split_off_waiting(key);
            }
        }
        add_phases(&mut self.traffic, other.traffic);
        self.ranks.extend(other.ranks);
        for (site, ns) in other.sites {
            *self.sites.entry(site).or_default() += ns;
        }
        for (rank, messages) in other.addressed {
            *self.addressed.entry(rank).or_default() += messages;
        }
        for (blocks, sent) in other.flows {
            self.add_flow(blocks, sent);
        }
        self.short_lived += other.short_lived;
    }

    /// For the records of all ranks. Its coverage says what a job that tunes would reach.
    pub fn into_profile(mut self, job: &RunSummary) -> Profile {
        for (rank, messages) in self.addressed {
            self.ranks[rank as usize].addressed = messages;
        }
        let mut sites =
            Vec::from_iter(self.sites.into_iter().map(|((function, frames), ns)| CallSite { function, frames, ns }));
        sites.sort_by_key(|site| std::cmp::Reverse(site.ns));
        sites.truncate(MOST_SITES);
        let unattached = self.accounts.remove(&None).map(PooledAccount::into_calls).unwrap_or_default();
        let mut accounts: Vec<(AccountKey, PooledAccount)> =
            self.accounts.into_iter().filter_map(|(key, account)| Some((key?, account))).collect();
        accounts.retain(|(_, account)| !account.rows.is_empty());
        accounts.sort_by_cached_key(|(_, account)| {
            std::cmp::Reverse(account.rows.values().map(|(row, _)| row.tally.ns).sum::<u64>())
        });
        let (mut apart, mut sums) = (Vec::new(), BTreeMap::<AccountKey, PooledAccount>::new());
        for (key, account) in accounts {
            match key.one.is_some() && apart.len() < MOST_COMMUNICATORS {
                true => apart.push((key, account)),
                false => sums
                    .entry(AccountKey { one: None, ..key })
                    .or_default()
                    .absorb(PooledAccount { name: String::new(), ..account }),
            }
        }
        let communicator = |(key, mut account): (AccountKey, PooledAccount)| Communicator {
            id: key.one.map(|(id, _)| id.to_string()),
            name: std::mem::take(&mut account.name),
            first_rank: key.one.map(|(_, first_rank)| first_rank),
            ranks: key.ranks,
            shape: key.shape,
            untunable: key.untunable,
            calls: account.into_calls(),
        };
        let history = |(function, (family, stretches)): (String, (Family, Vec<Stretch>))| History {
            function,
            family,
            phases: stretches.iter().map(|stretch| stretch.tally).collect(),
            typical_ns: stretches.iter().map(Stretch::typical_ns).collect(),
        };
        let profile = Profile {
            platform: job.platform.clone(),
            shape: job.shape,
            mode: job.mode,
            program: std::env::args_os().map(|word| word.to_string_lossy().into()).collect(),
            launch: Vec::new(),
            phase_ns: self.phase_ns,
            functions: self.functions.into_iter().map(history).collect(),
            communicators: apart.into_iter().chain(sums).map(communicator).collect(),
            unattached,
            traffic: self.traffic,
            ranks: self.ranks,
            coverage: Vec::new(),
            sites,
            flows: self
                .flows
                .into_iter()
                .map(|((from, to), [messages, bytes])| Flow { from, to, messages, bytes })
                .collect(),
        };
        Profile { coverage: tunable_calls(&profile, self.short_lived), ..profile }
    }
}

impl PooledAccount {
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
    fn split_off_waiting(&mut self, key: AccountKey) {
        for ((function, _), (row, waiting_ns)) in &mut self.rows {
            let (samples, Tally { calls, ns, .. }) = (std::mem::take(&mut row.samples), row.tally);
            let Ok(Collective { kind, .. }) = function.parse() else { continue };
            // A neighbourhood's ranks need not meet, so their last entry says nothing.
            let (shape, ranks) = (key.shape.filter(|_| !kind.is_neighborhood()), u64::from(key.ranks));
            let transfer_ns =
                shape.and_then(|shape| samples.transfer_ns(kind, key.ranks, calls / ranks, shape.nodes == 1));
            *waiting_ns = transfer_ns.map(|transfer_ns| ns.saturating_sub(transfer_ns.saturating_mul(ranks)));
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
