//! What to do next, the most promising step first.

use super::{
    backlog::{Backlog, BacklogKind},
    lateness::LateRank,
    slowdown::{Slowdown, SlowdownCause},
    totals::{CommunicatorTotals, RunTotals},
    words::{percent, rank_list, ratio},
};
use crate::{coverage::CoverageShares, host_settings, shell::shell_words};
use colltune_tunefmt::{coverage::Reason, profile::Profile, summary::Mode};
use serde::Serialize;

/// A tuner wins only part of the ceiling, and a gain under one percent is not worth a file to look after.
const WORTHWHILE_CEILING: f64 = 0.02;
/// A communicator with this much of the ceiling is the only one worth tuning.
const DOMINANT_SHARE: f64 = 0.95;

#[derive(Serialize)]
pub struct NextStep {
    pub action: Remedy,
    pub reason: String,
    pub commands: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    CheckLaunch,
    ReceiveMessages,
    CompleteRequests,
    BalanceLoad,
    Tune,
    DoNotTune,
    CompareSettings,
}

/// What the advice rests on.
pub struct Grounds<'a> {
    pub profile: &'a Profile,
    pub file: &'a str,
    pub run: &'a RunTotals,
    pub coverage: &'a CoverageShares,
    pub late_ranks: &'a [LateRank],
    pub communicators: &'a [CommunicatorTotals],
    pub slowdowns: &'a [Slowdown],
    pub backlogs: &'a [Backlog],
}

pub fn steps(grounds: &Grounds) -> Vec<NextStep> {
    let launch = match &grounds.profile.launch[..] {
        [] => format!("mpiexec -n {} {}", grounds.profile.shape.ranks, shell_words(&grounds.profile.program)),
        words => shell_words(words),
    };
    let file = shell_words([grounds.file]);
    let check_again = vec![
        format!("colltune profile -o after.profile -- {launch}"),
        format!("colltune report after.profile --against {file}"),
    ];
    let mut steps = Vec::new();
    if grounds.run.is_crowded() {
        let reason = "Give each rank a core of its own, and profile again. This checks the binding:".into();
        steps.push(NextStep {
            action: Remedy::CheckLaunch,
            reason,
            commands: vec![format!("colltune doctor -- {launch}")],
        });
    }
    let mut repairs: Vec<_> =
        grounds.backlogs.iter().map(|backlog| clear(backlog.kind)).chain(balance(grounds)).collect();
    if let Some(last) = repairs.last_mut() {
        last.reason += " Then compare:";
        last.commands = check_again;
    }
    steps.extend(repairs);
    let mut trials = vec![tune(grounds, &file, &launch)];
    let comes_first = host_settings::message_share(grounds.profile) > grounds.run.ceiling_share;
    if let Some(step) = compare_settings(grounds.profile, &file, &launch) {
        trials.insert(usize::from(!comes_first), step);
    }
    steps.extend(trials);
    steps
}

fn compare_settings(profile: &Profile, file: &str, launch: &str) -> Option<NextStep> {
    let settings = host_settings::propose(profile);
    let described = settings.iter().map(|setting| format!("{}, which {}", setting.variables.join(" "), setting.effect));
    let described = described.reduce(|all, next| format!("{all}; {next}"))?;
    let (share, host) = (percent(host_settings::message_share(profile)), &profile.platform.host);
    Some(NextStep {
        action: Remedy::CompareSettings,
        reason: format!(
            "Messages take {share} of the run. These settings of {host} suit them: {described}. Time whole jobs with each:"
        ),
        commands: vec![format!("colltune compare --like {file} -- {launch}")],
    })
}

fn clear(kind: BacklogKind) -> NextStep {
    let (action, reason) = match kind {
        BacklogKind::UnreceivedMessages => (
            Remedy::ReceiveMessages,
            "Receive each message soon after it is sent; look for a tag or source that no receive matches. A message \
             that waits holds memory, and later receives search past it. Tuning does not help with that.",
        ),
        BacklogKind::UnfinishedRequests => (
            Remedy::CompleteRequests,
            "Wait on, test or free each request soon after it starts. One that is left open holds memory, and later \
             messages may search past it. Tuning does not help with that.",
        ),
    };
    NextStep { action, reason: reason.into(), commands: Vec::new() }
}

fn balance(grounds: &Grounds) -> Option<NextStep> {
    let causes = grounds.slowdowns.iter().flat_map(|slowdown| &slowdown.causes);
    let growing = causes.filter_map(|cause| match cause {
        SlowdownCause::GrowingImbalance { rank, .. } => Some(*rank),
        _ => None,
    });
    let mut ranks: Vec<u32> = grounds.late_ranks.iter().map(|late| late.rank).chain(growing).collect();
    ranks.sort();
    ranks.dedup();
    if ranks.is_empty() {
        return None;
    }
    let reason = if grounds.coverage.untuned().iter().any(|share| share.reason == Reason::MpiIo) {
        format!(
            "This program uses MPI-IO, whose reading and writing counts as time outside MPI. See whether that holds \
             up {}, and if not, move work away from there. No collective algorithm shortens that wait.",
            rank_list(&ranks)
        )
    } else {
        format!("Move work away from {}. No collective algorithm shortens that wait.", rank_list(&ranks))
    };
    Some(NextStep { action: Remedy::BalanceLoad, reason, commands: Vec::new() })
}

/// A sentence on the collectives that take real time and that colltune cannot tune, or nothing.
fn out_of_reach(grounds: &Grounds) -> String {
    let mut parts = Vec::new();
    for untuned in grounds.coverage.untuned().iter().filter(|share| share.reason != Reason::NotInFile) {
        let share = ratio(untuned.ns, grounds.run.recorded_ns);
        if share >= WORTHWHILE_CEILING {
            parts.push(format!("{} of the run that goes to calls {}", percent(share.min(1.0)), untuned.reason.words()));
        }
    }
    if parts.is_empty() { String::new() } else { format!(" colltune cannot tune the {}.", parts.join(", nor the ")) }
}

fn tune(grounds: &Grounds, file: &str, launch: &str) -> NextStep {
    let ceiling = percent(grounds.run.ceiling_share);
    if grounds.run.ceiling_share < WORTHWHILE_CEILING {
        let reason = format!(
            "Tuning will not help: the transfer in the collectives that colltune can tune takes only {ceiling} of the run.{}",
            out_of_reach(grounds)
        );
        return NextStep { action: Remedy::DoNotTune, reason, commands: Vec::new() };
    }
    let mut tunable = grounds.communicators.iter().filter(|comm| comm.ceiling_ns > 0.0);
    let has_several = tunable.clone().count() > 1;
    let dominant = tunable.find(|comm| has_several && ratio(comm.ceiling_ns, grounds.run.ceiling_ns) >= DOMINANT_SHARE);
    let only = dominant.and_then(|comm| comm.id.as_ref()).map(|id| format!(", nearly all on communicator {id}"));
    let already =
        if grounds.profile.mode == Mode::Idle { "" } else { " This run was not on the host's collectives alone." };
    NextStep {
        action: Remedy::Tune,
        reason: format!(
            "Tuning can win part of {ceiling}{}.{}{already} Tune the cells that this program uses, prove the gain, and \
             use the file:",
            only.unwrap_or_default(),
            out_of_reach(grounds)
        ),
        commands: vec![
            format!("colltune bench --like {file} -o tuning.dat -- {launch}"),
            format!("colltune verify tuning.dat -- {launch}"),
            format!("colltune run --tune tuning.dat -- {launch}"),
        ],
    }
}
