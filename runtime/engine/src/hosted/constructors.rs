//! The making and freeing of communicators. For most, colltune only notes a key, and sets nothing up until they are used.

use super::process::Process;
use super::requests::watch_duplicate;
use crate::group::Group;
use crate::key::{Branch, Key};
use crate::lineage::{Lineage, TopologyFacts};
use crate::locks::lock;
use crate::settings::{CBWR, Reproducibility, reproducibility};
use colltune_host::{Abi, Combine, Comm, Info, Membership, Repeats, RequestArray};
use colltune_tunefmt::{coverage::Reason, summary::Mode};
use std::cell::RefCell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A host may search the whole world for each member of a group. Beyond this many steps, asking the members is quicker.
const MOST_STEPS_TO_TRANSLATE: u64 = 1 << 20;
const ORDINALS: usize = 1024;
/// A process that adopts more communicators than this is likely to drop them soon.
const EAGER_ADOPTIONS: u32 = 16;

/// More than a host makes for one file.
const MOST_COMMS_OF_A_FILE: usize = 16;

thread_local! {
    /// The communicators that this thread has made since it entered `MPI_File_open`.
    static MADE_FOR_A_FILE: RefCell<Option<Vec<Comm>>> = const { RefCell::new(None) };
}

/// How a blocking constructor relates its communicator to the parent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Construction {
    Duplicate,
    /// All ranks of the parent call it, and get groups of their own or none.
    Split,
    Cartesian,
    Graph,
    /// Only the new communicator's ranks call it.
    FromGroup,
    /// The parent is an intercommunicator.
    Merge,
}

/// The host's MPI-IO calls collectives from inside its own progress, so its communicators stay native. They are marked only
/// once `open` has returned, which it never does if an error handler throws or jumps.
pub fn while_opening_a_file(open: impl FnOnce() -> i32) -> i32 {
    let outer = MADE_FOR_A_FILE.replace(Some(Vec::new()));
    let code = open();
    let made = MADE_FOR_A_FILE.replace(outer);
    let (0, Some(process)) = (code, Process::active()) else { return code };
    for comm in made.into_iter().flatten().filter(|&comm| process.registry.find(comm).is_some()) {
        process.registry.add(comm, Err(Reason::MpiIo));
    }
    // Open MPI keeps its pending file requests in a list that a second thread's progress would corrupt.
    if process.host.abi == Abi::OpenMpi {
        process.open_files.fetch_add(1, Relaxed);
        process.wait_for_helpers_to_leave_the_host();
    }
    code
}

/// Whether the `MPI_File_open` that this thread is in has made it.
pub(super) fn is_made_for_a_file(comm: Comm) -> bool {
    MADE_FOR_A_FILE.with_borrow(|made| made.iter().flatten().any(|&made| made == comm))
}

pub fn file_closed(process: &Process) {
    _ = process.open_files.fetch_update(Relaxed, Relaxed, |files| files.checked_sub(1));
}

/// For a blocking constructor that has just succeeded. `child` may be the null communicator.
#[inline]
pub fn constructed(process: &Process, how: Construction, parent: Comm, child: Comm) {
    let host = process.host;
    if process.refusal == Some(Reason::FaultTolerance) {
        return;
    }
    let mut lineage = match how {
        Construction::FromGroup if process.registry.find(parent).is_none() => return,
        Construction::FromGroup | Construction::Merge => adopt(process, child),
        _ => process.registry.next_child(parent, child),
    };
    MADE_FOR_A_FILE.with_borrow_mut(|made| {
        if let Some(made) = made.as_mut().filter(|made| made.len() < MOST_COMMS_OF_A_FILE) {
            made.push(child);
        }
    });
    if let Ok(lineage) = &mut lineage {
        if matches!(how, Construction::Split | Construction::Cartesian | Construction::Graph) {
            regroup(process, lineage);
        }
        if matches!(how, Construction::Cartesian | Construction::Graph) && process.mode != Mode::Idle {
            lineage.topology = topology_facts(process, how, parent, child);
        }
        if process.job.settings.shows_ids() && lineage.ranks > 1 {
            let id = next_id(process, lineage, child);
            lineage.id = Some(host.allgather(child, [id.into()])[0][0] as u32);
        }
    }
    if host.is_comm(child) && !matches!(lineage, Err(Reason::UnknownCommunicator)) {
        process.registry.add(child, lineage);
    }
}

/// Runs `start`, which is the host's `MPI_Comm_idup`. It gives the new handle if it succeeds.
pub fn duplicating(process: &Process, parent: Comm, request: RequestArray<'_>, start: impl FnOnce() -> Option<Comm>) {
    // Open MPI starts the later steps of a construction from its progress engine, on the parent. A helper that drove that
    // engine would make them fall among the application's own collectives in another order on each rank.
    process.unfinished_duplicates.fetch_add(1, Relaxed);
    process.wait_for_helpers_to_leave_the_host();
    let Some(child) = start() else {
        process.unfinished_duplicates.fetch_sub(1, Relaxed);
        return;
    };
    watch_duplicate(request.get(0));
    let mut lineage = process.registry.next_child(parent, child);
    if let Ok(lineage) = &mut lineage
        && process.job.settings.shows_ids()
    {
        lineage.id = Some(next_id(process, lineage, parent));
    }
    if !matches!(lineage, Err(Reason::UnknownCommunicator)) {
        process.registry.add(child, lineage);
    }
}

/// For a communicator that has just been given hints.
pub fn info_given(process: &Process, comm: Comm, info: Info) {
    let value = process.host.info_value(info, CBWR);
    if value.is_some_and(|value| reproducibility(value.trim()).is_ok_and(|level| level != Reproducibility::Off)) {
        process.registry.make_reproducible(comm);
    }
}

/// Comes before the host frees it.
#[inline]
pub fn freeing(process: &Process, comm: Comm) {
    // Freeing the world is an error that leaves it as it was.
    if comm != process.host.world() {
        process.registry.remove(comm);
    }
}

fn regroup(process: &Process, lineage: &mut Lineage) {
    let (host, job, comm) = (process.host, process.job, lineage.comm);
    if !host.is_comm(comm) {
        return lineage.regroup(Membership::default());
    }
    let ranks = host.size(comm);
    lineage.regroup(Membership { ranks, ..Membership::default() });
    if u64::from(ranks) * u64::from(job.ranks()) > MOST_STEPS_TO_TRANSLATE {
        let members = host.allgather(comm, [job.rank.into()]);
        lineage.group = Some(job.group(members.into_iter().map(|[rank]| rank as u32).collect()));
    }
}

/// Its parent's other ranks know nothing of this communicator, so its own rank 0 gives it a key.
fn adopt(process: &Process, comm: Comm) -> Result<Lineage, Reason> {
    static ADOPTIONS: AtomicU32 = AtomicU32::new(0);
    let (host, job) = (process.host, process.job);
    if !host.is_comm(comm) {
        return Err(Reason::UnknownCommunicator);
    }
    let ranks = host.size(comm);
    // Members of another job may lack the library, so nothing is sent until there are known to be none.
    let members = host.world_ranks(comm).ok_or(Reason::UnknownCommunicator)?;
    let count = ADOPTIONS.fetch_add(1, Relaxed);
    // Not a broadcast, of which Intel MPI can serve only a few hundred communicators.
    let count = if ranks > 1 { host.allgather(comm, [count.into()])[0][0] as u32 } else { count };
    let mut lineage = Lineage::root(Key::WORLD.branch(Branch::Adopted(members[0], count)), comm, job.group(members));
    if count >= EAGER_ADOPTIONS {
        lineage.lie_dormant(job);
    }
    Ok(lineage)
}

/// For a graph, it is collective over the parent.
fn topology_facts(process: &Process, how: Construction, parent: Comm, child: Comm) -> TopologyFacts {
    let host = process.host;
    let lists = if host.is_comm(child) { host.neighbors(child).unwrap_or_default() } else { Default::default() };
    let mut most_neighbors = lists.sources.len().max(lists.destinations.len()) as u32;
    let repeats = if how == Construction::Cartesian {
        lists.repeats()
    } else {
        let mut greatest = [most_neighbors.into(), lists.repeats().is_some().into()];
        host.allreduce(parent, Combine::Max, &mut greatest);
        most_neighbors = greatest[0] as u32;
        (greatest[1] != 0).then_some(Repeats::InAGraph)
    };
    let misordered = repeats.map_or(&[][..], |repeats| host.misordered_collectives(repeats));
    TopologyFacts { most_neighbors, misordered }
}

/// A number for the next communicator with the members of `like`, which is the same in every run of a program.
fn next_id(process: &Process, lineage: &mut Lineage, like: Comm) -> u32 {
    /// By the hash of a group: the communicators that it has had.
    static ORDINAL_OF: Mutex<[u32; ORDINALS]> = Mutex::new([0; ORDINALS]);
    let job = process.job;
    let group: &Group = lineage.group.get_or_insert_with(|| job.group(job.outside.members(like)));
    // FNV-1a, spelt out because ids end up in job scripts and must not change with a crate.
    let mix = |hash: u32, word: &u32| (hash ^ word).wrapping_mul(0x0100_0193);
    let members = group.world_ranks.iter().fold(0x811C_9DC5, mix);
    let ordinal = &mut lock(&ORDINAL_OF)[members as usize % ORDINALS];
    *ordinal = ordinal.wrapping_add(1);
    mix(members, ordinal).max(1)
}
