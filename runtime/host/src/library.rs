//! Finds the loaded libmpi and the functions behind our exports, also under `RTLD_LOCAL`.

use colltune_platform::loader::{self, SharedLibrary};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The shared library that implements MPI.
#[derive(Clone, Copy)]
pub struct Library {
    shared: SharedLibrary,
    /// The address of one of its functions.
    mark: usize,
}

impl Library {
    pub fn find() -> Option<Self> {
        static FOUND: OnceLock<Library> = OnceLock::new();
        if let Some(&found) = FOUND.get() {
            return Some(found);
        }
        // Some tools define `PMPI_` names too, but hardly the first of these. MPI 2 has only the second.
        let mark = foreign_definition("PMPI_Get_library_version").or_else(|| foreign_definition("PMPI_Comm_rank"))?;
        let shared = SharedLibrary::containing(mark)?;
        Some(*FOUND.get_or_init(|| Self { shared, mark }))
    }

    pub fn function(self, name: &str) -> Option<usize> {
        self.shared.symbol(name).filter(|&address| !is_ours(address))
    }

    /// An address within it.
    pub fn mark(self) -> usize {
        self.mark
    }

    pub fn holds(self, address: usize) -> bool {
        loader::in_same_library(address, self.mark)
    }

    /// The program's own copy comes first: after a copy relocation, that is the one in use.
    pub fn data(self, name: &str) -> Option<usize> {
        loader::global_symbol(name).or_else(|| self.function(name))
    }
}

fn is_ours(address: usize) -> bool {
    loader::in_same_library(address, is_ours as *const () as usize)
}

/// What this library exports under a name.
pub fn own_function(name: &str) -> Option<usize> {
    static OURS: OnceLock<Option<SharedLibrary>> = OnceLock::new();
    // Not `get_or_init`, which could wait for a thread that waits for the loader's lock.
    let ours = OURS.get().copied().unwrap_or_else(|| SharedLibrary::containing(is_ours as *const () as usize));
    _ = OURS.set(ours);
    ours?.symbol(name)
}

/// Whether the path of any loaded library holds one of these.
pub fn is_loaded(parts: &[&str]) -> bool {
    loader::loaded_paths().iter().any(|path| parts.iter().any(|part| path.to_string_lossy().contains(part)))
}

/// The first definition in any shared library but ours.
pub fn foreign_definition(name: &str) -> Option<usize> {
    loader::next_symbol(name).or_else(|| loader::definitions(name).into_iter().find(|&address| !is_ours(address)))
}

/// The `MPI_` function of a profiling tool that was loaded after us.
#[derive(Clone, Copy)]
pub enum Tool {
    /// It is linked against the `PMPI_` name, which is ours. So it can go first, and sees every call.
    ComesBack(usize),
    /// It finds the host by itself, as with `dlsym(RTLD_NEXT)`. So we go first, and it sees what we pass on.
    GoesOn(usize),
}

/// An address that is looked up when it is first needed.
struct LazyAddress(AtomicUsize);

const UNRESOLVED: usize = 0;
const ABSENT: usize = 1;

impl LazyAddress {
    const fn new() -> Self {
        Self(AtomicUsize::new(UNRESOLVED))
    }

    #[inline]
    fn get(&self, find: impl FnOnce() -> Option<usize>) -> Option<usize> {
        match self.0.load(Relaxed) {
            UNRESOLVED => self.resolve(find),
            ABSENT => None,
            address => Some(address),
        }
    }

    #[cold]
    fn resolve(&self, find: impl FnOnce() -> Option<usize>) -> Option<usize> {
        let address = find();
        self.0.store(address.unwrap_or(ABSENT), Relaxed);
        address
    }
}

/// Where one exported function passes its calls on.
pub struct Entry {
    /// Without the `MPI_`.
    name: &'static str,
    /// Gives a function with this one's arguments, which takes calls on where there is a [`Tool::GoesOn`].
    relay: Option<fn() -> usize>,
    host: LazyAddress,
    beneath: LazyAddress,
    tool: LazyAddress,
    returning_tool: LazyAddress,
    plain: LazyAddress,
}

impl Entry {
    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            relay: None,
            host: LazyAddress::new(),
            beneath: LazyAddress::new(),
            tool: LazyAddress::new(),
            returning_tool: LazyAddress::new(),
            plain: LazyAddress::new(),
        }
    }

    pub const fn with_relay(name: &'static str, relay: fn() -> usize) -> Self {
        Self { relay: Some(relay), ..Self::new(name) }
    }

    /// [`Self::host`], if an earlier call has found it.
    #[inline(always)]
    pub fn known_host(&self) -> Option<usize> {
        Some(self.host.0.load(Relaxed)).filter(|&address| address > ABSENT)
    }

    #[inline(always)]
    pub fn is_known_to_have_no_tool(&self) -> bool {
        self.tool.0.load(Relaxed) == ABSENT
    }

    /// For a large-count function: the host's form that takes `int`s.
    pub fn plain_form(&self) -> Option<usize> {
        self.plain.get(|| find_beneath(self.name.strip_suffix("_c")?))
    }

    /// What takes the calls that we leave to the host.
    #[inline]
    pub fn host(&self) -> Option<usize> {
        self.host.get(|| match (self.tool(), self.relay) {
            (Some(Tool::GoesOn(_)), Some(relay)) => Some(relay()),
            _ => self.beneath(),
        })
    }

    /// What the `PMPI_` name would mean without us: the host's own function, unless a tool defines that name too.
    pub fn beneath(&self) -> Option<usize> {
        self.beneath.get(|| find_beneath(self.name))
    }

    #[inline]
    pub fn tool(&self) -> Option<Tool> {
        let tool = self.tool.get(|| {
            let next = loader::next_symbol(&["MPI_", self.name].concat())?;
            let is_the_hosts = |host| loader::in_same_library(next, host);
            // The first test is the cheap one. The second is for a function in a library that libmpi depends on.
            let has_no_tool = Library::find().is_some_and(|library| library.holds(next))
                || find_in_host(self.name).is_some_and(is_the_hosts);
            if has_no_tool { None } else { Some(next) }
        })?;
        let returning =
            self.returning_tool.get(|| loader::imports(tool, &format!("PMPI_{}", self.name)).then_some(tool));
        Some(returning.map_or(Tool::GoesOn(tool), Tool::ComesBack))
    }
}

fn find_beneath(name: &str) -> Option<usize> {
    loader::next_symbol(&format!("PMPI_{name}")).or_else(|| find_in_host(name))
}

fn find_in_host(name: &str) -> Option<usize> {
    // Open MPI 4 has the persistent collectives as extensions, and serial stand-ins for MPI have no `PMPI_` names.
    match Library::find() {
        Some(library) => {
            ["PMPI_", "PMPIX_", "MPI_"].iter().find_map(|prefix| library.function(&[prefix, name].concat()))
        }
        None => ["PMPI_", "MPI_"].iter().find_map(|prefix| foreign_definition(&format!("{prefix}{name}"))),
    }
}
