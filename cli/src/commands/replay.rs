use super::{
    replay_race::{CALLS, Finish, Replay, is_native},
    replay_timings::{self, RecordedCase, Rows},
};
use crate::output::{self, Csv, Table, units};
use anyhow::{Context, ensure};
use serde::Serialize;
use std::{collections::BTreeMap, path::PathBuf, process::ExitCode};

const MIN_ALGORITHMS: usize = 3;

/// Run the library's tuner against recorded timings, and print its regret and cost
///
/// Regret is the winner's true time over the best true time. Cost is the time of 1,000 calls, those that the tuner drew
/// and then the winner's, over 1,000 calls of the best. A true time is the median of the later half of a row, and a
/// row's first time is not charged. An algorithm named native, default or default_* stands for the host's own choice.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune replay datasets/timings/lumi.csv
  colltune replay --unseen datasets/timings/lumi.csv
  colltune replay --format csv datasets/timings/leonardo.csv > picks.csv")]
pub struct ReplayArgs {
    /// CSV with the columns run, collective, nodes, ranks, bytes, algorithm and times_ns (separated by spaces)
    timings: PathBuf,
    #[arg(long, value_enum, default_value = "text")]
    format: ReplayFormat,
    /// Play each case as a shape that was never tuned: it borrows from the other shapes' times and draws at most 40
    #[arg(long)]
    unseen: bool,
    /// Leave out rows with fewer times, and then cases with fewer than three rows
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u32).range(2..))]
    min_times: u32,
    /// Seeds the order of the trials
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ReplayFormat {
    /// Regret and cost by collective
    Text,
    /// Every case, and the totals
    Json,
    /// For each case and algorithm, the times drawn and whether it won
    Csv,
}

#[derive(Serialize)]
struct ScoredCase {
    #[serde(flatten)]
    case: RecordedCase,
    winner: String,
    best: String,
    regret: f64,
    cost: f64,
    /// The regret of never tuning, where the host's own choice was recorded.
    native_regret: Option<f64>,
    /// How many of each algorithm's times the tuner used, from the first on.
    drawn: BTreeMap<String, usize>,
}

/// Geometric means over cases, but for `drawn`.
#[derive(Serialize)]
struct ReplayTotals {
    cases: usize,
    regret: Option<f64>,
    cost: Option<f64>,
    native_regret: Option<f64>,
    drawn_per_case: f64,
}

pub fn run(args: ReplayArgs) -> anyhow::Result<ExitCode> {
    let name = args.timings.display();
    let mut cases = replay_timings::read(&args.timings).with_context(|| name.to_string())?;
    cases.retain(|_, rows| {
        rows.retain(|_, times| times.len() >= args.min_times as usize);
        rows.len() >= MIN_ALGORITHMS
    });
    ensure!(
        !cases.is_empty(),
        "{name}: no case has {MIN_ALGORITHMS} algorithms with {} times or more; see --min-times",
        args.min_times
    );

    let replay = Replay::new(&cases, args.seed).with_context(|| format!("{name}: it has over 65,535 algorithms"))?;
    let finishes = if args.unseen { replay.as_unseen() } else { replay.in_order() };
    ensure!(!finishes.is_empty(), "{name}: --unseen needs a collective with two shapes, and a default_ row");
    let outcomes: Vec<_> = finishes.into_iter().map(|(case, finish)| score(case, &cases[case], finish)).collect();
    output::print(match args.format {
        ReplayFormat::Text => table(&outcomes).into_bytes(),
        ReplayFormat::Json => {
            output::json(&serde_json::json!({"total": totals(&outcomes, |_| true), "cases": outcomes}))?.into()
        }
        ReplayFormat::Csv => csv(&outcomes)?,
    })?;
    Ok(ExitCode::SUCCESS)
}

fn score(case: &RecordedCase, rows: &Rows, Finish { winner, drawn, .. }: Finish) -> ScoredCase {
    let true_ns: BTreeMap<&str, f64> = rows.iter().map(|(name, times)| (name.as_str(), true_ns(times))).collect();
    let (&best, &best_ns) = true_ns.iter().min_by(|a, b| a.1.total_cmp(b.1)).expect("a case has rows");
    let charged = drawn.iter().flat_map(|(name, &count)| rows[name].iter().take(count).skip(1));
    let (calls, spent_ns) = charged.fold((0, 0.0), |(calls, spent), &ns| (calls + 1, spent + ns as f64));
    ScoredCase {
        case: case.clone(),
        winner: winner.to_owned(),
        best: best.to_owned(),
        regret: true_ns[winner] / best_ns,
        cost: (spent_ns + (CALLS - calls) as f64 * true_ns[winner]) / (CALLS as f64 * best_ns),
        native_regret: true_ns.iter().find(|(name, _)| is_native(name)).map(|(_, ns)| ns / best_ns),
        drawn,
    }
}

fn true_ns(times: &[u64]) -> f64 {
    let mut later = times[times.len() / 2..].to_vec();
    later.sort_unstable();
    ((later[(later.len() - 1) / 2] as f64 + later[later.len() / 2] as f64) / 2.0).max(1.0)
}

fn totals(outcomes: &[ScoredCase], wanted: impl Fn(&RecordedCase) -> bool) -> ReplayTotals {
    let outcomes: Vec<_> = outcomes.iter().filter(|outcome| wanted(&outcome.case)).collect();
    let geometric_mean = |figure: fn(&ScoredCase) -> Option<f64>| {
        let logs: Vec<f64> = outcomes.iter().filter_map(|outcome| figure(outcome)).map(f64::ln).collect();
        (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
    };
    let drawn: usize = outcomes.iter().flat_map(|outcome| outcome.drawn.values()).sum();
    ReplayTotals {
        cases: outcomes.len(),
        regret: geometric_mean(|outcome| Some(outcome.regret)),
        cost: geometric_mean(|outcome| Some(outcome.cost)),
        native_regret: geometric_mean(|outcome| outcome.native_regret),
        drawn_per_case: drawn as f64 / outcomes.len() as f64,
    }
}

fn table(outcomes: &[ScoredCase]) -> String {
    let mut table = Table::new(&["collective", ">cases", ">regret", ">cost", ">calls drawn", ">untuned"]);
    let mut row = |title: String, totals: ReplayTotals| {
        let figure = |figure: Option<f64>| figure.map_or("-".into(), |figure| format!("{figure:.3}"));
        let (cases, drawn) = (totals.cases.to_string(), format!("{:.0}", totals.drawn_per_case));
        let untuned = totals.native_regret.map_or("-".into(), units::ratio);
        table.row([title, cases, figure(totals.regret), figure(totals.cost), drawn, untuned]);
    };
    for collective in outcomes.iter().map(|outcome| outcome.case.collective).collect::<std::collections::BTreeSet<_>>()
    {
        row(collective.to_string(), totals(outcomes, |case| case.collective == collective));
    }
    row("all".into(), totals(outcomes, |_| true));
    table.to_string()
}

fn csv(outcomes: &[ScoredCase]) -> anyhow::Result<Vec<u8>> {
    let mut csv = Csv::new(&["run", "collective", "nodes", "ranks", "bytes", "algorithm", "drawn", "winner"])?;
    for ScoredCase { case, winner, drawn, .. } in outcomes {
        for (algorithm, count) in drawn {
            let won = algorithm == winner;
            let fields: [&dyn ToString; 8] =
                [&case.run, &case.collective, &case.nodes, &case.ranks, &case.bytes, algorithm, count, &won];
            csv.row(fields.map(ToString::to_string))?;
        }
    }
    csv.finish()
}
