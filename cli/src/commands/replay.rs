use super::replay_timings::{self, Case, Rows};
use crate::output::{self, Csv, Table, units};
use anyhow::{Context, ensure};
use colltune_algorithms::estimate_by_name;
use colltune_tunefmt::{Cell, Cells, NATIVE};
use colltune_tuner::{Entrant, Options, Plan, Race, neighbour_ratio};
use serde::Serialize;
use std::{collections::BTreeMap, path::PathBuf, process::ExitCode};

/// The calls over which cost is reckoned, and so the most that a case may draw.
const CALLS: usize = 1000;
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
  colltune replay --format csv datasets/timings/leonardo.csv > picks.csv")]
pub struct Args {
    /// CSV with the columns run, collective, nodes, ranks, bytes, algorithm and times_ns (separated by spaces)
    timings: PathBuf,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Leave out rows with fewer times, and then cases with fewer than three rows
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u32).range(2..))]
    min_times: u32,
    /// Seeds the order of the trials
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Regret and cost by collective
    Text,
    /// Every case, and the totals
    Json,
    /// For each case and algorithm, the times drawn and whether it won
    Csv,
}

#[derive(Serialize)]
struct Outcome {
    #[serde(flatten)]
    case: Case,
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
struct Totals {
    cases: usize,
    regret: Option<f64>,
    cost: Option<f64>,
    native_regret: Option<f64>,
    drawn_per_case: f64,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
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

    let mut learned = Cells::new();
    let outcomes: Vec<_> = cases.into_iter().map(|(case, rows)| replay(case, &rows, &mut learned, args.seed)).collect();
    output::print(match args.format {
        Format::Text => table(&outcomes).into_bytes(),
        Format::Json => {
            output::json(&serde_json::json!({"total": totals(&outcomes, |_| true), "cases": outcomes}))?.into()
        }
        Format::Csv => csv(&outcomes)?,
    })?;
    Ok(ExitCode::SUCCESS)
}

fn is_native(algorithm: &str) -> bool {
    let algorithm = algorithm.to_ascii_lowercase();
    algorithm == NATIVE || algorithm == "default" || algorithm.starts_with("default_")
}

/// The cost model's time, if the name is one of ours. A last word such as `_ompi` may say whose implementation it is.
fn model_ns(case: &Case, algorithm: &str) -> Option<f64> {
    let estimate = |name: &str| {
        let name = name.to_ascii_lowercase().replace('_', "-");
        estimate_by_name(case.collective.kind, &name, case.cell().shape, case.size())
    };
    estimate(algorithm).or_else(|| estimate(algorithm.rsplit_once('_')?.0))
}

/// Races one case. Its priors come from `learned`, which holds only times drawn in earlier cases.
fn replay(case: Case, rows: &Rows, learned: &mut Cells, seed: u64) -> Outcome {
    let mut names: Vec<&str> = rows.keys().map(String::as_str).collect();
    // Where the host's own choice was not recorded, the first algorithm holds its place.
    names.sort_by_key(|name| !is_native(name));
    let key = case.cell();
    let entrant = |&name: &&str| Entrant {
        estimate_ns: model_ns(&case, name),
        neighbour_ratio: neighbour_ratio(learned, key, name),
        ..Entrant::default()
    };
    let mut race = Race::new(names.iter().map(entrant).collect(), Options::default(), case.size(), seed);

    let mut drawn = vec![0; names.len()];
    while let Plan::Trials(trials) = race.next_plan() {
        if drawn.iter().sum::<usize>() + trials.len() > CALLS {
            break;
        }
        let mut draw = |entrant: usize| {
            let time = rows[names[entrant]].get(drawn[entrant]).copied();
            time.inspect(|_| drawn[entrant] += 1)
        };
        race.report(&trials.iter().map(|trial| draw(trial.entrant)).collect::<Vec<_>>());
    }

    let winner = names[race.leader()];
    let evidence = names.iter().enumerate().map(|(index, &name)| (name.to_owned(), race.evidence(index).clone()));
    learned.insert(key, Cell { winner: Some(winner.to_owned()), evidence: evidence.collect(), ..Cell::default() });
    score(case, rows, winner, names.iter().map(|&name| name.to_owned()).zip(drawn).collect())
}

fn score(case: Case, rows: &Rows, winner: &str, drawn: BTreeMap<String, usize>) -> Outcome {
    let true_ns: BTreeMap<&str, f64> = rows.iter().map(|(name, times)| (name.as_str(), true_ns(times))).collect();
    let (&best, &best_ns) = true_ns.iter().min_by(|a, b| a.1.total_cmp(b.1)).expect("a case has rows");
    let charged = drawn.iter().flat_map(|(name, &count)| rows[name].iter().take(count).skip(1));
    let (calls, spent_ns) = charged.fold((0, 0.0), |(calls, spent), &ns| (calls + 1, spent + ns as f64));
    Outcome {
        case,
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

fn totals(outcomes: &[Outcome], wanted: impl Fn(&Case) -> bool) -> Totals {
    let outcomes: Vec<_> = outcomes.iter().filter(|outcome| wanted(&outcome.case)).collect();
    let geometric_mean = |figure: fn(&Outcome) -> Option<f64>| {
        let logs: Vec<f64> = outcomes.iter().filter_map(|outcome| figure(outcome)).map(f64::ln).collect();
        (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
    };
    let drawn: usize = outcomes.iter().flat_map(|outcome| outcome.drawn.values()).sum();
    Totals {
        cases: outcomes.len(),
        regret: geometric_mean(|outcome| Some(outcome.regret)),
        cost: geometric_mean(|outcome| Some(outcome.cost)),
        native_regret: geometric_mean(|outcome| outcome.native_regret),
        drawn_per_case: drawn as f64 / outcomes.len() as f64,
    }
}

fn table(outcomes: &[Outcome]) -> String {
    let mut table = Table::new(&["collective", ">cases", ">regret", ">cost", ">calls drawn", ">untuned"]);
    let mut row = |title: String, totals: Totals| {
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

fn csv(outcomes: &[Outcome]) -> anyhow::Result<Vec<u8>> {
    let mut csv = Csv::new(&["run", "collective", "nodes", "ranks", "bytes", "algorithm", "drawn", "winner"])?;
    for Outcome { case, winner, drawn, .. } in outcomes {
        for (algorithm, count) in drawn {
            let won = algorithm == winner;
            let fields: [&dyn ToString; 8] =
                [&case.run, &case.collective, &case.nodes, &case.ranks, &case.bytes, algorithm, count, &won];
            csv.row(fields.map(ToString::to_string))?;
        }
    }
    csv.finish()
}
