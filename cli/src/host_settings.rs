//! The host's own settings that are worth a trial for a profiled program.
//!
//! Names, meanings and defaults are those that the hosts list themselves: `ompi_info --all` of Open MPI 4.1 and 5.0,
//! `mpivars` of MPICH 4.0 and 5.0, `impi_info -all` of Intel MPI 2021 and `ucx_info -f`. A host ignores a setting of a
//! transport that the job does not use.

use crate::output::units;
use colltune_tunefmt::profile::{Family, Profile};
use serde::Serialize;
use std::ops::Range;

/// With less of the run in messages, no setting can show a gain between whole jobs.
const LEAST_SHARE_OF_RUN: f64 = 0.02;
/// A range of sizes matters if it has this much of the messages' cost.
const LEAST_SHARE_OF_COST: f64 = 0.1;
/// A message's latency costs about as much as copying this many bytes.
const BYTES_OF_LATENCY: f64 = 4096.0;
/// Hosts shake hands before they send these sizes, although a copy through a buffer may be quicker.
const MEDIUM: Range<u64> = 4 << 10..128 << 10;
const LARGE: Range<u64> = 32 << 10..u64::MAX;
/// These pass the eager limits of most networks, and may not move until both ranks are inside MPI.
const HUGE: Range<u64> = 64 << 10..u64::MAX;
/// Eager limits count the host's header.
const HEADER_BYTES: u64 = 128;

#[derive(Debug, Serialize)]
pub struct HostSetting {
    /// `NAME=VALUE`, or several that belong together.
    pub variables: Vec<String>,
    pub effect: String,
}

/// What the proposals rest on.
struct MessageHabits {
    /// The size below which nine in ten of the medium messages lie, if those matter.
    medium_limit: Option<u64>,
    has_large: bool,
    /// Whether much time goes to waiting for transfers that could have moved in the background.
    awaits_transfers: bool,
    shares_nodes: bool,
    crosses_nodes: bool,
}

/// The share of the run that goes to messages and one-sided calls, and to waiting for them.
pub fn message_share(profile: &Profile) -> f64 {
    share_of(profile, &[Family::PointToPoint, Family::Completion, Family::OneSided])
}

fn share_of(profile: &Profile, families: &[Family]) -> f64 {
    let of_families =
        profile.ranks.iter().flat_map(|rank| families.iter().map(|&family| rank.families[family as usize].ns as f64));
    let recorded: f64 = profile.ranks.iter().map(|rank| rank.recorded_ns as f64).sum();
    (of_families.sum::<f64>() / recorded.max(1.0)).min(1.0)
}

impl MessageHabits {
    fn of(profile: &Profile) -> Self {
        let is_send = |function: &str| ["send", "Send", "MPI_Start"].iter().any(|part| function.contains(part));
        let mut sends: Vec<_> = profile
            .communicators
            .iter()
            .flat_map(|comm| &comm.calls)
            .chain(&profile.unattached)
            .filter(|calls| is_send(&calls.function))
            .collect();
        sends.sort_by_key(|calls| calls.size);
        let within = |sizes: Range<u64>| sends.iter().filter(move |calls| sizes.contains(&calls.size.min_bytes()));
        let cost = |sizes| {
            within(sizes)
                .map(|calls| calls.tally.calls as f64 * BYTES_OF_LATENCY + calls.tally.bytes as f64)
                .sum::<f64>()
        };
        let matters = |sizes| cost(sizes) > LEAST_SHARE_OF_COST * cost(0..u64::MAX);
        let count = |sizes| within(sizes).map(|calls| calls.tally.calls as f64).sum::<f64>();
        let mut limits = within(MEDIUM).map(|calls| 2 * calls.size.min_bytes());
        let waits = |family| share_of(profile, &[family]) >= LEAST_SHARE_OF_RUN;
        Self {
            medium_limit: limits.find(|&limit| matters(MEDIUM) && count(MEDIUM.start..limit) >= 0.9 * count(MEDIUM)),
            has_large: matters(LARGE),
            awaits_transfers: matters(HUGE) && waits(Family::Completion) || waits(Family::OneSided),
            shares_nodes: profile.shape.ranks_per_node > 1,
            crosses_nodes: profile.shape.nodes > 1,
        }
    }
}

#[derive(Default)]
struct Proposals(Vec<HostSetting>);

pub fn propose(profile: &Profile) -> Vec<HostSetting> {
    if message_share(profile) < LEAST_SHARE_OF_RUN {
        return Vec::new();
    }
    let (habits, mut proposals) = (MessageHabits::of(profile), Proposals::default());
    let mut numbers = profile.platform.host_version.split('.').map(|number| number.parse().unwrap_or(0));
    let version = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    match profile.platform.host.as_str() {
        "Open MPI" => proposals.open_mpi(&habits, version),
        "MPICH" => proposals.mpich(&habits, version),
        "Intel MPI" => proposals.intel(&habits),
        _ => {}
    }
    proposals.0
}

fn eagerly(limit: u64, place: &str) -> String {
    format!("sends messages below {} {place} without a handshake", units::bytes(limit))
}

impl Proposals {
    fn add(&mut self, applies: bool, variables: &str, effect: impl Into<String>) {
        let variables = variables.split(' ').map(String::from).collect();
        self.0.extend(applies.then(|| HostSetting { variables, effect: effect.into() }));
    }

    fn open_mpi(&mut self, habits: &MessageHabits, (major, _): (u32, u32)) {
        let (component, no_single_copy) = match major {
            ..5 => ("OMPI_MCA_btl_vader", "OMPI_MCA_btl_vader_single_copy_mechanism=none"),
            _ => ("OMPI_MCA_btl_sm", "OMPI_MCA_smsc=^cma,knem,xpmem"),
        };
        const DEFAULT_FRAGMENT: u64 = 32 << 10;
        if let Some(limit) = habits.medium_limit {
            let eager = limit + HEADER_BYTES;
            let fragment =
                if eager > DEFAULT_FRAGMENT { format!(" {component}_max_send_size={eager}") } else { String::new() };
            self.add(
                habits.shares_nodes,
                &format!("{component}_eager_limit={eager}{fragment}"),
                eagerly(limit, "within a node"),
            );
        }
        let copies_once = habits.medium_limit.is_some() || habits.has_large;
        self.add(
            habits.shares_nodes && copies_once,
            no_single_copy,
            "copies through shared memory, and not by a system call",
        );
        if habits.crosses_nodes {
            self.ucx(habits);
            let (variable, effect) =
                ("OMPI_MCA_btl_tcp_progress_thread=1", "moves messages over TCP in a thread of their own");
            self.add(habits.awaits_transfers, variable, effect);
        }
    }

    fn mpich(&mut self, habits: &MessageHabits, version: (u32, u32)) {
        let has_cma = version >= (4, 3);
        if let Some(limit) = habits.medium_limit.filter(|&limit| limit > 8 << 10) {
            let threshold =
                if has_cma { format!(" MPIR_CVAR_CH4_IPC_CMA_P2P_THRESHOLD={limit}") } else { String::new() };
            let cells = format!("MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_CELL_SIZE={}{threshold}", limit + HEADER_BYTES);
            self.add(habits.shares_nodes, &cells, eagerly(limit, "within a node"));
        }
        let (variable, effect) =
            ("MPIR_CVAR_CH4_CMA_ENABLE=0", "copies through shared memory, and not by a system call");
        self.add(habits.shares_nodes && habits.has_large && has_cma, variable, effect);
        self.ucx(habits);
        self.add(
            habits.awaits_transfers,
            "MPIR_CVAR_ASYNC_PROGRESS=1",
            "moves messages in a thread, which needs a spare core",
        );
    }

    fn intel(&mut self, habits: &MessageHabits) {
        if let Some(limit) = habits.medium_limit {
            let effect = format!("fits a message below {} into one cell of shared memory", units::bytes(limit));
            self.add(habits.shares_nodes, &format!("I_MPI_SHM_CELL_FWD_SIZE={}", limit + HEADER_BYTES), effect);
        }
        let copies_much = habits.shares_nodes && habits.has_large;
        self.add(copies_much, "I_MPI_SHM_HEAP=1", "allocates in shared memory, which can spare a copy");
        self.add(copies_much, "I_MPI_SHM_CMA=1", "copies long messages once, by a system call");
        // Its provider for InfiniBand is built on UCX.
        if habits.crosses_nodes {
            self.ucx(habits);
        }
        self.add(
            habits.awaits_transfers,
            "I_MPI_ASYNC_PROGRESS=1",
            "moves messages in a thread, which needs a spare core",
        );
    }

    fn ucx(&mut self, habits: &MessageHabits) {
        if let Some(limit) = habits.medium_limit {
            let segment =
                if habits.shares_nodes { format!(" UCX_MM_SEG_SIZE={}", limit + HEADER_BYTES) } else { String::new() };
            self.add(true, &format!("UCX_RNDV_THRESH={limit}{segment}"), eagerly(limit, "over UCX"));
        }
        self.add(
            habits.has_large,
            "UCX_RNDV_SCHEME=put_zcopy",
            "has the sender write long messages over UCX, not the receiver read them",
        );
    }
}
