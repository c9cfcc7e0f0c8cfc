//! The requests that colltune knows. A persistent one that is not started lies apart, since waits and tests can leave it to
//! the host, to which it is just as inactive.

use crate::hosted::process::Process;
use crate::slot::Slot;
use crate::stream::Task;
use crate::tuning::Stopwatch;
use colltune_host::{Request, RequestArray};
use colltune_platform::now_ns;
use colltune_platform::{BiasedGuard, BiasedLock};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// Most programs have no more open at once, and then a long array is searched for each of them, many places at a time.
const FEW: usize = 8;

#[derive(Clone)]
pub enum Owner {
    Colltune {
        slot: &'static Slot,
        task: &'static Task,
        is_persistent: bool,
    },
    /// A call of the host's that is being timed, that makes a communicator, or whose narrowed arrays must live as long as it
    /// does. The serial number tells it from a later one with the same handle.
    Host {
        serial: usize,
        is_duplicate: bool,
        arrays: Option<Arc<Vec<Vec<i32>>>>,
    },
}

#[derive(Clone)]
pub struct OpenRequest {
    pub owner: Owner,
    pub stopwatch: Option<Arc<Stopwatch>>,
}

impl OpenRequest {
    #[inline]
    pub fn task(&self) -> Option<(&'static Slot, &'static Task)> {
        match &self.owner {
            Owner::Colltune { slot, task, .. } => Some((slot, task)),
            Owner::Host { .. } => None,
        }
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        self.task().is_some_and(|(_, task)| task.is_running())
    }

    /// Whether it is a call of colltune's that only has to be reported.
    #[inline]
    pub fn has_ended(&self) -> bool {
        self.task().is_some_and(|(_, task)| !task.is_running())
    }
}

pub struct RequestTable {
    few: Vec<(Request, OpenRequest)>,
    more: FxHashMap<Request, OpenRequest>,
    idle: FxHashMap<Request, (&'static Slot, &'static Task)>,
    /// The host's handles for colltune's calls, kept for reuse.
    spares: Vec<(Request, &'static Task)>,
    serials: usize,
}

static TABLE: BiasedLock<RequestTable> = BiasedLock::new(RequestTable {
    few: Vec::new(),
    more: FxHashMap::with_hasher(FxBuildHasher),
    idle: FxHashMap::with_hasher(FxBuildHasher),
    spares: Vec::new(),
    serials: 0,
});
static HAS_OPEN: AtomicBool = AtomicBool::new(false);
static HAS_IDLE: AtomicBool = AtomicBool::new(false);
static OPEN_OF_THE_HOST: AtomicUsize = AtomicUsize::new(0);

/// While this is false, calls that start or free requests go straight to the host.
#[inline(always)]
pub fn has_requests() -> bool {
    has_open_requests() || HAS_IDLE.load(Relaxed)
}

#[inline(always)]
pub fn has_open_requests() -> bool {
    HAS_OPEN.load(Relaxed)
}

#[inline(always)]
pub fn watches_the_host() -> bool {
    OPEN_OF_THE_HOST.load(Relaxed) > 0
}

#[inline(always)]
pub fn table() -> BiasedGuard<'static, RequestTable> {
    TABLE.lock()
}

impl RequestTable {
    #[inline]
    pub fn get(&mut self, request: Request) -> Option<&mut OpenRequest> {
        match self.few.iter_mut().find(|(open, _)| *open == request) {
            Some((_, entry)) => Some(entry),
            None if self.more.is_empty() => None,
            None => self.more.get_mut(&request),
        }
    }

    /// Visits those of the array's requests that are here, until `visit` says to stop.
    #[inline]
    pub fn visit(&mut self, requests: RequestArray<'_>, mut visit: impl FnMut(usize, Request, &OpenRequest) -> bool) {
        if self.more.is_empty() && requests.len() > FEW {
            for (request, entry) in &self.few {
                if requests.position(*request).is_some_and(|index| !visit(index, *request, entry)) {
                    return;
                }
            }
            return;
        }
        for index in 0..requests.len() {
            let request = requests.get(index);
            if self.get(request).is_some_and(|entry| !visit(index, request, entry)) {
                return;
            }
        }
    }

    /// For a request that is not here.
    #[inline]
    fn insert(&mut self, request: Request, entry: OpenRequest) {
        if self.few.len() < FEW {
            self.few.push((request, entry));
        } else {
            self.more.insert(request, entry);
        }
        HAS_OPEN.store(true, Relaxed);
    }

    #[inline]
    pub fn remove(&mut self, request: Request) -> Option<OpenRequest> {
        let entry = match self.few.iter().position(|(open, _)| *open == request) {
            Some(at) => self.few.swap_remove(at).1,
            None => self.more.remove(&request)?,
        };
        HAS_OPEN.store(!self.few.is_empty() || !self.more.is_empty(), Relaxed);
        if let Owner::Host { is_duplicate, .. } = entry.owner {
            OPEN_OF_THE_HOST.fetch_sub(1, Relaxed);
            if is_duplicate && let Some(process) = Process::started() {
                process.unfinished_duplicates.fetch_sub(1, Relaxed);
            }
        }
        Some(entry)
    }

    /// For a finished call of colltune's.
    #[inline]
    pub fn close(&mut self, request: Request) {
        match self.remove(request).map(|entry| entry.owner) {
            Some(Owner::Colltune { task, is_persistent: false, .. }) => self.spares.push((request, task)),
            Some(Owner::Colltune { slot, task, is_persistent: true }) => _ = self.idle.insert(request, (slot, task)),
            _ => {}
        }
    }

    /// Whether it is a request of colltune's, started or not.
    #[inline]
    pub fn is_own(&mut self, request: Request) -> bool {
        self.idle.contains_key(&request) || self.get(request).is_some_and(|entry| entry.task().is_some())
    }

    /// Opens a persistent request of colltune's that is not started, and gives its slot and task.
    #[inline]
    pub fn activate(&mut self, request: Request) -> Option<(&'static Slot, &'static Task)> {
        let (slot, task) = self.idle.remove(&request)?;
        if watches_the_host() {
            // The host may have served its last start.
            self.make_way_for(request);
        }
        let owner = Owner::Colltune { slot, task, is_persistent: true };
        self.insert(request, OpenRequest { owner, stopwatch: None });
        Some((slot, task))
    }

    /// For a request that the application frees.
    pub fn forget(&mut self, request: Request) -> Option<OpenRequest> {
        self.activate(request);
        let entry = self.remove(request);
        // Open ones may become idle again, so the flag falls only when there is none of either.
        if self.idle.is_empty() && !has_open_requests() {
            HAS_IDLE.store(false, Relaxed);
        }
        entry
    }

    /// Forgets what has had this handle: another thread may just have ended it, and hosts give one handle to all the calls
    /// that end at once.
    fn make_way_for(&mut self, request: Request) {
        if let Some(OpenRequest { stopwatch: Some(stopwatch), .. }) = self.remove(request) {
            stopwatch.stop(now_ns());
        }
    }

    fn insert_the_hosts(&mut self, request: Request, is_duplicate: bool, arrays: Option<Vec<Vec<i32>>>) {
        self.make_way_for(request);
        self.serials += 1;
        let owner = Owner::Host { serial: self.serials, is_duplicate, arrays: arrays.map(Arc::new) };
        OPEN_OF_THE_HOST.fetch_add(1, Relaxed);
        self.insert(request, OpenRequest { owner, stopwatch: None });
    }
}

/// Gives the application a request for a call of colltune's, and returns its idle task.
#[inline(never)]
pub fn open_request(
    process: &Process,
    slot: &'static Slot,
    place: RequestArray<'_>,
    stopwatch: Option<Arc<Stopwatch>>,
) -> &'static Task {
    let mut open = table();
    let (request, task) = match open.spares.pop() {
        Some(spare) => spare,
        None => {
            drop(open);
            let request = process.link.placeholder();
            open = table();
            open.make_way_for(request);
            (request, process.registry.tasks.take())
        }
    };
    let owner = Owner::Colltune { slot, task, is_persistent: false };
    open.insert(request, OpenRequest { owner, stopwatch });
    place.set(0, request);
    task
}

pub fn open_persistent(request: Request, slot: &'static Slot, task: &'static Task) {
    let mut open = table();
    open.make_way_for(request);
    open.idle.insert(request, (slot, task));
    HAS_IDLE.store(true, Relaxed);
}

/// Times a call of the host's.
pub fn watch(request: Request, stopwatch: Arc<Stopwatch>) {
    let mut open = table();
    // The same call may just have left its arrays here, which must stay.
    let arrays = match open.get(request) {
        Some(OpenRequest { owner: Owner::Host { arrays, .. }, .. }) => arrays.take(),
        _ => None,
    };
    open.insert_the_hosts(request, false, None);
    if let Some(OpenRequest { owner: Owner::Host { arrays: kept, .. }, stopwatch: place, .. }) = open.get(request) {
        (*kept, *place) = (arrays, Some(stopwatch));
    }
}

/// For an `MPI_Comm_idup` that has been counted as unfinished.
pub fn watch_duplicate(request: Request) {
    table().insert_the_hosts(request, true, None);
}

/// Keeps the arrays that a call of the host's was given until its request is gone.
pub fn keep_arrays(request: Request, arrays: Vec<Vec<i32>>) {
    table().insert_the_hosts(request, false, Some(arrays));
}

pub fn free_spare_requests(process: &Process) {
    let spares = std::mem::take(&mut table().spares);
    for (request, task) in spares {
        process.registry.tasks.give_back(task);
        process.link.free_placeholder(request);
    }
}
