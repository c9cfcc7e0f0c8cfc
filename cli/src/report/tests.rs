//! Diagnoses of made-up runs, in which every figure is known.

use super::{words::rank_list, *};
use colltune_tunefmt::{
    Platform, Shape, SizeClass,
    coverage::{Coverage, Reason},
    profile::{Calls, Communicator, Family, Flow, History, Profile, Rank, Tally, Traffic},
    summary::Mode,
};
use serde_json::{Value, json};

const MS: u64 = 1_000_000;
const PHASE_NS: u64 = 100 * MS;

/// One phase of a loop of work and an allreduce.
#[derive(Clone, Copy)]
struct Phase {
    work_ns: u64,
    /// On the last rank.
    extra_ns: u64,
    transfer_ns: u64,
    bytes: u64,
    traffic: Traffic,
}

const HEALTHY: Phase = Phase {
    work_ns: 90_000,
    extra_ns: 0,
    transfer_ns: 10_000,
    bytes: 2048,
    traffic: Traffic { sends: 0, receives: 0, starts: 0, completions: 0, cancels: 0 },
};

fn run(ranks: u32, step: impl Fn(u64) -> Phase) -> Profile {
    let blank = Rank { wall_ns: 24 * PHASE_NS, recorded_ns: 24 * PHASE_NS, ..Rank::default() };
    let (mut records, all) = (vec![blank; ranks as usize], u64::from(ranks));
    let function = String::from("MPI_Allreduce");
    let mut history =
        History { function: function.clone(), family: Family::Collective, phases: vec![], typical_ns: vec![] };
    let (mut tally, mut waiting_ns, mut traffic) = (Tally::default(), 0, Vec::new());
    for step in (0..24).map(step) {
        let calls = PHASE_NS / (step.work_ns + step.extra_ns + step.transfer_ns);
        let mut phase = Tally::default();
        for (index, rank) in (1..).zip(&mut records) {
            let outside_ns = calls * (step.work_ns + if index == all { step.extra_ns } else { 0 });
            let own = Tally { calls, bytes: calls * step.bytes, ns: PHASE_NS - outside_ns };
            rank.outside_ns.push(outside_ns);
            rank.mpi_ns += own.ns;
            rank.families[0] += own;
            phase += own;
        }
        history.phases.push(phase);
        history.typical_ns.push(phase.ns / phase.calls);
        tally += phase;
        waiting_ns += calls * step.extra_ns * (all - 1);
        traffic.push(step.traffic);
        records[1].traffic += step.traffic;
        records[1].addressed += step.traffic.sends;
    }
    let shape = Shape::one_node(ranks);
    let calls = vec![Calls { function, size: SizeClass::of(2048), tally, waiting_ns: Some(waiting_ns) }];
    let (id, name) = (Some("0".into()), "MPI_COMM_WORLD".into());
    Profile {
        platform: Platform::default(),
        shape,
        mode: Mode::Idle,
        program: vec!["./app".into()],
        launch: ["mpiexec", "./app", "it's here"].map(String::from).into(),
        phase_ns: PHASE_NS,
        functions: vec![history],
        communicators: vec![Communicator {
            id,
            name,
            first_rank: Some(0),
            ranks,
            shape: Some(shape),
            untunable: None,
            calls,
        }],
        coverage: Vec::new(),
        sites: Vec::new(),
        flows: Vec::new(),
        unattached: Vec::new(),
        traffic,
        ranks: records,
    }
}

fn report(profile: &Profile) -> ProfileReport {
    ProfileReport::new(profile, "app.profile".as_ref())
}

/// The late ranks, each slowdown's causes, the backlogs and the advice.
fn diagnosis(profile: &Profile) -> Value {
    let report = serde_json::to_value(report(profile)).unwrap();
    let each =
        |list: &Value, key: &str| Value::from_iter(list.as_array().unwrap().iter().map(|item| item[key].clone()));
    let causes = report["slowdowns"].as_array().unwrap().iter().map(|slowdown| each(&slowdown["causes"], "kind"));
    json!([
        each(&report["late_ranks"], "rank"),
        Value::from_iter(causes),
        each(&report["backlogs"], "kind"),
        each(&report["next_steps"], "action")
    ])
}

#[test]
fn a_healthy_run_draws_no_finding_and_its_ceiling_is_the_transfer() {
    let profile = run(4, |_| HEALTHY);
    assert_eq!(diagnosis(&profile), json!([[], [], [], ["tune"]]));
    assert_eq!(report(&profile).run.ceiling_share, 0.1);
}

#[test]
fn waiting_for_a_late_rank_is_no_reason_to_tune() {
    for ranks in [2, 10_000] {
        let profile = run(ranks, |_| Phase { extra_ns: 900_000, ..HEALTHY });
        assert_eq!(diagnosis(&profile), json!([[ranks - 1], [], [], ["balance_load", "do_not_tune"]]));
    }
}

#[test]
fn a_rank_that_shares_its_core_is_not_blamed() {
    let mut profile = run(2, |_| Phase { extra_ns: 100_000, ..HEALTHY });
    profile.ranks[1].off_core_ns = profile.ranks[1].wall_ns / 2;
    assert_eq!(diagnosis(&profile), json!([[], [], [], ["check_launch", "tune"]]));
}

#[test]
fn a_rank_that_only_reads_the_input_is_not_late() {
    let profile = run(4, |phase| Phase { extra_ns: if phase < 5 { 90 * MS } else { 0 }, ..HEALTHY });
    assert_eq!(diagnosis(&profile), json!([[], [], [], ["tune"]]));
}

#[test]
fn a_single_step_in_speed_is_no_slowdown() {
    for at in 1..24 {
        let profile =
            run(4, |phase| Phase { transfer_ns: if phase < at { 10_000 } else { 50_000 } + 10 * phase, ..HEALTHY });
        assert_eq!(diagnosis(&profile)[1], json!([]), "at phase {at}");
    }
}

#[test]
fn each_slowdown_gets_its_own_cause() {
    let slower = |phase| Phase { transfer_ns: 10_000 + 2000 * phase, ..HEALTHY };
    let with = |phase, traffic| Phase { traffic, ..slower(phase) };
    let causes = |profile| diagnosis(&profile)[1].clone();
    assert_eq!(causes(run(4, slower)), json!([[]]));
    assert_eq!(causes(run(4, |phase| Phase { extra_ns: 4000 * phase, ..HEALTHY })), json!([["growing_imbalance"]]));
    assert_eq!(causes(run(4, |phase| Phase { bytes: 2048 * phase, ..slower(phase) })), json!([["growing_messages"]]));
    let sends = Traffic { sends: 500, receives: 400, ..Traffic::default() };
    assert_eq!(causes(run(4, |phase| with(phase, sends))), json!([["unreceived_messages"]]));
    let starts = Traffic { starts: 500, completions: 400, ..Traffic::default() };
    assert_eq!(causes(run(4, |phase| with(phase, starts))), json!([["unfinished_requests"]]));
}

#[test]
fn a_pile_counts_though_it_is_cleared_at_the_end_but_a_window_of_messages_does_not() {
    let backlogs = |receives: fn(u64) -> u64| {
        let traffic = |phase| Traffic { sends: 500, receives: receives(phase), ..Traffic::default() };
        diagnosis(&run(4, |phase| Phase { traffic: traffic(phase), ..HEALTHY }))[2].clone()
    };
    assert_eq!(backlogs(|phase| if phase == 23 { 24 * 500 } else { 0 }), json!(["unreceived_messages"]));
    assert_eq!(backlogs(|phase| if phase % 3 == 2 { 1500 } else { 0 }), json!([]));
}

#[test]
fn a_cancelled_send_is_not_missed() {
    let traffic = Traffic { sends: 50, cancels: 50, ..Traffic::default() };
    assert_eq!(diagnosis(&run(2, |_| Phase { traffic, ..HEALTHY }))[2], json!([]));
}

#[test]
fn names_from_the_program_stay_text() {
    let mut profile = run(2, |_| HEALTHY);
    profile.communicators[0].name = "<script>\x1b[2J".into();
    profile.functions[0].function = "</svg><script>".into();
    profile.communicators[0].calls[0].function = "</svg><script>".into();
    let page = layout::report(&report(&profile), 10);
    let html = page.to_html().unwrap();
    assert!(html.contains("&lt;script&gt;") && !html.contains("<script"));
    assert!(!page.to_string().contains("\x1b[2J"));
    let steps = report(&run(2, |_| HEALTHY)).next_steps;
    assert_eq!(steps[0].commands[1], r"colltune verify tuning.dat -- mpiexec ./app 'it'\''s here'");
}

#[test]
fn empty_and_absurd_profiles_still_give_a_page() {
    let healthy = run(2, |_| HEALTHY);
    let lists = (Vec::new(), Vec::new(), Vec::new());
    let (functions, communicators, traffic) = lists;
    let empty =
        Profile { functions, communicators, traffic, phase_ns: 0, ranks: vec![Rank::default(); 2], ..healthy.clone() };
    let mut absurd = Profile { phase_ns: u64::MAX, ..healthy };
    absurd.ranks[0] = Rank { wall_ns: u64::MAX, mpi_ns: u64::MAX, outside_ns: vec![u64::MAX; 32], ..Rank::default() };
    absurd.functions[0].phases[3] = Tally { calls: 1, bytes: u64::MAX, ns: u64::MAX };
    absurd.functions[0].typical_ns.clear();
    for profile in [&empty, &absurd] {
        assert!(layout::report(&report(profile), 10).to_html().unwrap().contains("What to do next"));
    }
    let comparison = Comparison::new(report(&empty), report(&absurd));
    assert!(layout::comparison(&comparison, 10).to_html().unwrap().contains("MPI_Allreduce"));
}

#[test]
fn a_comparison_names_the_function_that_differs() {
    let (slow, quick) = (run(2, |_| Phase { transfer_ns: 110_000, ..HEALTHY }), run(2, |_| HEALTHY));
    let text = layout::comparison(&Comparison::new(report(&slow), report(&quick)), 10).to_string();
    assert!(text.contains("they differ most in MPI_Allreduce: +1.08 s"), "{text}");
}

#[test]
fn lists_of_ranks_are_written_as_ranges() {
    assert_eq!([&[3][..], &[0, 1, 2, 7]].map(rank_list), ["rank 3", "ranks 0-2, 7"]);
    let even: Vec<u32> = (0..20).map(|half| 2 * half).collect();
    assert_eq!(rank_list(&even), "ranks 0, 2, 4, 6, 8, 10, 12, 14 and 12 more");
}

#[test]
fn alltoallw_and_the_neighbourhood_collectives_are_worth_tuning() {
    for (function, class, label) in
        [("MPI_Alltoallw", 0, "2 KiB on average"), ("MPI_Neighbor_alltoall", 6, "4-7 neighbours")]
    {
        let mut profile = run(4, |_| HEALTHY);
        let calls = &mut profile.communicators[0].calls[0];
        (calls.function, calls.size) = (function.into(), SizeClass::of(class));
        profile.coverage = vec![Coverage { reason: Reason::Tuned, calls: calls.tally.calls, ns: calls.tally.ns }];
        assert_eq!(diagnosis(&profile)[3], json!(["tune"]));
        let text = layout::report(&report(&profile), 10).to_string();
        assert!(text.contains(label) && text.contains("can tune every collective call"), "{text}");
    }
}

#[test]
fn the_collectives_of_mpi_io_are_no_reason_to_tune_and_the_report_says_why() {
    let mut profile = run(4, |_| Phase { extra_ns: 100_000, ..HEALTHY });
    profile.communicators[0].untunable = Some(Reason::MpiIo);
    let Tally { calls, ns, .. } = profile.communicators[0].calls[0].tally;
    profile.coverage = vec![Coverage { reason: Reason::MpiIo, calls, ns }];
    assert_eq!(diagnosis(&profile)[3], json!(["balance_load", "do_not_tune"]));
    let report = report(&profile);
    assert!(report.next_steps.iter().all(|step| step.reason.contains("MPI-IO")));
    assert_eq!(serde_json::to_value(&report).unwrap()["coverage"][1]["time_share"], 1.0);
    assert!(layout::report(&report, 10).to_string().contains("can tune 0% of the collective calls"));
}

#[test]
fn a_program_that_sends_medium_messages_is_sent_to_compare_with_its_hosts_settings() {
    let mut profile = run(2, |_| Phase { transfer_ns: 1000, ..HEALTHY });
    let sends = Tally { calls: 9000, bytes: 9000 * 20_000, ns: 4 * PHASE_NS };
    profile.ranks[0].families[Family::PointToPoint as usize] = sends;
    profile.unattached.push(Calls {
        function: "MPI_Send".into(),
        size: SizeClass::of(20_000),
        tally: sends,
        waiting_ns: None,
    });
    for (host, version, setting) in [
        ("Open MPI", "4.1.4", "OMPI_MCA_btl_vader_eager_limit=32896 OMPI_MCA_btl_vader_max_send_size=32896"),
        ("Open MPI", "5.0.8", "OMPI_MCA_btl_sm_eager_limit=32896"),
        ("MPICH", "4.0.2", "UCX_RNDV_THRESH=32768"),
        ("MPICH", "5.0.2", "MPIR_CVAR_CH4_IPC_CMA_P2P_THRESHOLD=32768"),
        ("Intel MPI", "2021.18", "I_MPI_SHM_CELL_FWD_SIZE=32896"),
    ] {
        (profile.platform.host, profile.platform.host_version) = (host.into(), version.into());
        let step = report(&profile).next_steps.remove(0);
        assert!(step.reason.contains(setting), "{}", step.reason);
        assert!(step.commands[0].starts_with("colltune compare --like app.profile -- mpiexec"));
    }
    profile.unattached[0].size = SizeClass::of(8);
    assert_eq!(diagnosis(&profile)[3], json!(["do_not_tune"]));
}

#[test]
fn the_map_of_a_large_job_is_drawn_in_blocks() {
    let mut profile = run(10_000, |_| HEALTHY);
    let firsts = || (0..10_000).step_by(157);
    profile.flows =
        firsts().flat_map(|from| firsts().map(move |to| Flow { from, to, messages: 2, bytes: 1024 })).collect();
    let html = layout::report(&report(&profile), 10).to_html().unwrap();
    assert!(html.contains("9891-9999 to 0-156: 1 KiB in 2 messages") && html.len() < 1 << 20, "{}", html.len());
}

#[test]
fn the_profile_of_version_3_reads_as_it_was_written() {
    let profile = Profile::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../datasets/formats/profile-v3.dat")).unwrap();
    assert_eq!(profile.flows[0], Flow { from: 0, to: 1, messages: 4000, bytes: 256_000 });
    let site = report(&profile).sites.into_iter().find(|site| site.function == "MPI_Allreduce").unwrap();
    assert_eq!((site.place.routine.as_deref(), site.place.short_source().as_str()), (Some("main"), "planted.c:37"));
}
