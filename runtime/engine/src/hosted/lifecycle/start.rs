//! `MPI_Init`: the ranks adopt rank 0's settings and agree on what they can do.

use super::finish::finish;
use super::helpers::{Helpers, end_threads, save_from_time_to_time};
use super::rank_counts::RankCounts;
use super::roll_call::has_one_build;
use super::survey::survey;
use crate::agenda::HostAccess;
use crate::bookends::begin_tuning;
use crate::hosted::coverage::CoverageTally;
use crate::hosted::inputs;
use crate::hosted::outputs::Outputs;
use crate::hosted::process::{Process, decode, encode};
use crate::hosted::profile;
use crate::job::{HostExtras, Job};
use crate::key::Key;
use crate::lineage::Lineage;
use crate::locks::lock;
use crate::machine::GpuMemory;
use crate::notice;
use crate::registry::Registry;
use crate::settings::{ASYNC_PROGRESS, ASYNC_PROGRESS_PIN, BIN, Settings, Steering, Variables};
use colltune_algorithms::{Topology, Transport, find};
use colltune_host::{Hook, Host, Link, Window, environment};
use colltune_planner::{Knowledge, pinned_by_host};
use colltune_platform::{allocations, now_ns, populate_own_code, with_default_floats};
use colltune_tunefmt::Collective;
use colltune_tunefmt::{RunId, Shape, coverage::Reason, summary::Mode};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, RwLock};

static THREAD_LEVEL_SHOWN: OnceLock<i32> = OnceLock::new();

/// The thread level to show the application, where colltune has raised the real one.
pub fn thread_level_shown() -> Option<i32> {
    THREAD_LEVEL_SHOWN.get().copied()
}

/// The variables that colltune serves, and that Intel MPI would act on too.
pub fn variables_hidden_from_intel() -> Vec<String> {
    let settings = with_default_floats(|| Settings::parse(&Variables::of_this_process(), true));
    let is_file_intels = settings.files.as_deref().is_some_and(inputs::are_foreign);
    settings.served.into_iter().filter(|name| name.starts_with("I_MPI_") && !(name == BIN && is_file_intels)).collect()
}

/// Runs `initialise_host`, giving it a thread level to ask for instead of `required` if one is needed, then starts.
pub fn initialise(host: &'static Host, required: Option<i32>, initialise_host: impl FnOnce(Option<i32>) -> i32) -> i32 {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    if HAS_BEGUN.swap(true, Relaxed) {
        return initialise_host(None);
    }
    let entered_ns = now_ns();
    std::panic::set_hook(Box::new(|panic| {
        notice::print(&format!("{panic}; a rank cannot go on alone, so the job ends"));
        std::process::abort();
    }));
    let variables = Variables::of_this_process();
    let settings = with_default_floats(|| Settings::parse(&variables, host.is_intel()));
    let hidden = if host.is_intel() { variables_hidden_from_intel() } else { Vec::new() };
    let raised = if settings.async_progress { Some(host.constants.thread_multiple) } else { None };
    let code = environment::hiding(&hidden, || initialise_host(raised));
    if code != 0 || !host.is_initialised() {
        return code;
    }
    if host.confirm_abi() {
        if raised.is_some() && host.is_thread_multiple() {
            THREAD_LEVEL_SHOWN.get_or_init(|| required.unwrap_or(host.constants.thread_single));
        }
        let began_ns = now_ns();
        with_default_floats(|| start(host, &variables, &settings, entered_ns));
        if let Some(process) = Process::started() {
            lock(&process.outputs).summary.overhead_ns = now_ns() - began_ns;
        }
    }
    code
}

/// What rank 0 tells the others first.
#[derive(Serialize, Deserialize)]
struct Announcement {
    variables: Variables,
    run: RunId,
    mode: Mode,
    pinned: BTreeMap<Collective, String>,
}

/// Gives every rank rank 0's value.
fn broadcast<T: Serialize + serde::de::DeserializeOwned>(host: &Host, value: impl FnOnce() -> T) -> T {
    let mut bytes = if host.rank(host.world()) == 0 { encode(&value()) } else { Vec::new() };
    host.broadcast_bytes(host.world(), &mut bytes);
    decode(&bytes)
}

fn start(host: &'static Host, own_variables: &Variables, own_settings: &Settings, entered_ns: u64) {
    let (rank, mut outputs) = (host.rank(host.world()), Outputs::default());
    let warn_once = |text: String| {
        if rank == 0 {
            notice::warn(text);
        }
    };
    if !has_one_build(host, own_settings) {
        return warn_once("the ranks have different builds of colltune; it does nothing".into());
    }
    if !host.all_equal(host.world(), own_settings.is_disabled.into()) {
        return;
    }
    let announcement = broadcast(host, || announce(host, own_variables, own_settings, &mut outputs));
    let Some(Announcement { variables, run, mut mode, mut pinned }) = announcement else { return };
    let mut settings = Settings::parse(&variables, host.is_intel());
    settings.policy.seed = run.0;
    settings.policy.pinned.append(&mut pinned);

    // In this order, since MPICH and Intel MPI take megabytes for handles once two new communicators are alive at once.
    let survey = survey(host, &settings);
    let private = host.duplicate_world();
    host.learn_datatypes(private);
    let (helpers, hook) = (Helpers::spawn(&settings, &survey), Hook::find(host));
    let may_have_gpu_memory = !settings.has_only_host_buffers && environment::has_gpu() && host.accepts_gpu_buffers();
    let RankCounts {
        gpus,
        silent_gpus,
        fault_tolerant,
        without_helper,
        single_threaded,
        without_hook,
        other_settings,
        crowded,
        misplaced,
    } = RankCounts {
        gpus: may_have_gpu_memory.into(),
        silent_gpus: (may_have_gpu_memory && !host.can_ask_about_buffers()).into(),
        fault_tolerant: host.is_fault_tolerant().into(),
        without_helper: helpers.is_none().into(),
        single_threaded: (!host.is_thread_multiple()).into(),
        without_hook: hook.is_none().into(),
        other_settings: (*own_variables != variables).into(),
        crowded: (!helpers.as_ref().is_some_and(|helpers| helpers.have_spare_cores)).into(),
        misplaced: helpers.as_ref().is_some_and(|helpers| helpers.are_misplaced).into(),
    }
    .summed(host, private);

    let gpu_memory = match (gpus, silent_gpus) {
        (0, _) => GpuMemory::Absent,
        (_, 0) => GpuMemory::Askable,
        _ => GpuMemory::Unknowable,
    };
    if gpu_memory == GpuMemory::Askable {
        host.start_asking_about_buffers();
    }
    let refusal = (fault_tolerant > 0).then_some(Reason::FaultTolerance);
    if refusal.is_some() {
        warn_once("fault tolerance is on, so all calls stay native, and none is profiled".into());
        (mode, settings.steering, settings.profile) = (Mode::Idle, Steering::Stored, None);
        outputs.leave_files_alone();
    } else if gpu_memory == GpuMemory::Unknowable && mode != Mode::Idle {
        let cause = "a GPU's driver cannot say which buffers are its own";
        warn_once(format!("{cause}, so only barriers are tuned; COLLTUNE_HOST_BUFFERS=1 says that none is"));
    }
    let has_async_progress = settings.async_progress && without_helper + single_threaded == 0;
    if settings.async_progress && !has_async_progress {
        warn_once(format!("{ASYNC_PROGRESS}: not every rank has it set and can run a second thread; it stays off"));
    } else if has_async_progress && misplaced > 0 {
        let assignment = variables.assignment(ASYNC_PROGRESS_PIN);
        warn_once(format!(
            "{assignment}: it lacks a usable CPU for some of a node's progress threads; those share their ranks' CPUs"
        ));
    }

    let (mut machine, hook) = (survey.machine, if without_hook == 0 { hook } else { None });
    machine.gpu_memory = gpu_memory;
    machine.has_helpers = without_helper == 0;
    machine.has_spare_cores = has_async_progress && crowded == 0;
    machine.can_message_unattended = has_async_progress || hook.is_some();
    let (summary, shape) = (&mut outputs.summary, Topology::new(machine.places.clone()).shape());
    (summary.shape, summary.mode, summary.gpu) = (shape, mode, silent_gpus > 0);
    (summary.shared_memory, summary.single_copy) = (machine.has_shared_memory, machine.has_single_copy);
    (summary.ranks_bound, summary.oversubscribed) = (survey.ranks_bound, survey.is_any_oversubscribed);
    (summary.async_progress, summary.spare_core) = (has_async_progress, machine.has_spare_cores);
    summary.ranks_with_other_settings = other_settings as u32;

    let knowledge = match mode {
        Mode::Idle => Knowledge::default(),
        _ => broadcast(host, || Knowledge::serving(&outputs.loaded, outputs.cores(), shape)),
    };
    let window = if mode != Mode::Idle && wants_window(&settings, &knowledge, shape) {
        Window::create(host, private)
    } else {
        None
    };
    let link = Box::leak(Box::new(Link::new(host, private, notice::print)));
    let is_watched = settings.is_watched();
    let mut job = Job::new(link, rank, settings, knowledge, machine);
    (job.entered_ns, job.extras) =
        (entered_ns, HostExtras { host: Some(host), window, arm_hook: hook.map(|_| arm_hook as fn()) });
    let job = Box::leak(Box::new(job));
    let process = Process {
        host,
        job,
        registry: Registry::new(job),
        refusal,
        coverage: if is_watched { Some(CoverageTally::new(host.is_thread_multiple())) } else { None },
        private,
        link,
        mode,
        hook,
        has_async_progress,
        helpers_may_call_host: RwLock::new(true),
        unfinished_duplicates: 0.into(),
        open_files: 0.into(),
        outputs: Mutex::new(outputs),
        started_ns: now_ns(),
    };
    open_for_calls(process.install(), helpers);
}

fn open_for_calls(process: &'static Process, helpers: Option<Helpers>) {
    let (host, job) = (process.host, process.job);
    let world = Lineage::root(Key::WORLD, host.world(), job.group((0..job.ranks()).collect()));
    process.registry.add(host.world(), Ok(world));
    // Ahead of the program's first call, which should not pay for it.
    if let Some(slot) = process.registry.find(host.world()) {
        slot.lock().wake(job);
    }
    begin_tuning(job);
    if process.mode != Mode::Idle {
        populate_own_code();
    }
    host.at_finalize(|in_call| {
        if let Some(Process { job, .. }) = Process::started() {
            job.debug(5, || format!("rank {} has made {} allocations", job.rank, allocations()));
        }
        with_default_floats(|| finish(in_call));
        end_threads();
    });
    if let Some(helpers) = helpers {
        helpers.release(process);
    }
    save_from_time_to_time(process);
    profile::start(process);
    Process::set_active(true);
}

/// Rank 0's part. There is no announcement if there is nothing to do.
fn announce(host: &Host, variables: &Variables, settings: &Settings, outputs: &mut Outputs) -> Option<Announcement> {
    for text in &settings.notices {
        notice::warn(text.clone());
    }
    let run = RunId::fresh();
    *outputs = Outputs::prepare(host, settings, inputs::read(host, settings), run);
    if settings.debug >= 2 {
        let loaded = &outputs.summary.loaded;
        notice::print(&format!(
            "tuning file in use: {}",
            if loaded.is_empty() { "none".into() } else { loaded.join(", ") }
        ));
    }
    if settings.debug >= 5 {
        for name in variables.names() {
            notice::print(&variables.assignment(name));
        }
    }
    let file = &outputs.loaded;
    let mode = match settings.steering {
        Steering::Stored if file.cells.is_empty() && file.rules.is_empty() && settings.policy.forced.is_empty() => {
            Mode::Idle
        }
        Steering::Stored => Mode::File,
        Steering::Tuning => Mode::Tuning,
        Steering::Verify => Mode::Verify,
        Steering::Shuffle(_) => Mode::Shuffle,
    };
    let has_work = mode != Mode::Idle || settings.is_watched() || settings.async_progress;
    let pinned = pinned_by_host(&host.name, &|name| setting_of_host(host, name));
    if has_work { Some(Announcement { variables: variables.clone(), run, mode, pinned }) } else { None }
}

/// Open MPI is asked itself, since it also reads parameter files.
fn setting_of_host(host: &Host, variable: &str) -> Option<String> {
    match variable.strip_prefix("OMPI_MCA_") {
        Some(name) if name.ends_with("_algorithm") => host.open_mpi_number(name).map(|number| number.to_string()),
        Some(name) => host.open_mpi_flag(name).map(|flag| flag.to_string()),
        None => std::env::var(variable).ok(),
    }
}

/// A window costs time and resources, so there is one only where a one-sided preset may run.
fn wants_window(settings: &Settings, knowledge: &Knowledge, job: Shape) -> bool {
    let forced = settings.policy.forced.iter().filter_map(|rule| find(rule.collective.kind, &rule.preset));
    let mut named = forced.chain(settings.policy.listed.values().flatten().copied());
    matches!(settings.steering, Steering::Shuffle(_))
        || settings.steering == Steering::Tuning && job.nodes > 1
        || named.any(|preset| preset.transport == Transport::OneSided)
        || knowledge.may_run_one_sided()
}

/// Lets a call that needs the host's messages go on inside any MPI call. This slows the host's progress a little, so it
/// waits for such a call.
fn arm_hook() {
    fn from_the_host() -> Option<bool> {
        let job = Process::active()?.job;
        if job.doorbell.has_unfinished() { Some(job.advance_all(HostAccess::Everything, None)) } else { None }
    }
    if let Some(hook) = Process::started().and_then(|process| process.hook) {
        assert!(hook.arm(from_the_host), "the host refused a progress callback");
    }
}
