use crate::{
    files,
    output::{self, Format, Table, Tone, printable, units},
    selection::{describe_shape, describe_sizes, is_possible},
};
use anyhow::ensure;
use colltune_algorithms::find;
use colltune_engine::{Settings, Variables};
use colltune_planner::{CallTraits, DescribedJob, Ground, PlanningMode, Policy, Situation, pinned_by_host};
use colltune_tunefmt::{Cell, Collective, Cores, Query, Rule, Shape, TuningFile, adjust, summary::Source, verdict};
use serde::Serialize;
use std::{env, path::PathBuf, process::ExitCode};

const TUNING_MODE: &str = "I_MPI_TUNING_MODE";

/// Say what a run would pick for one call, and why
///
/// It asks the library's own decision, with the variables of this command's environment, for a job that can use every
/// transport. The precedence is I_MPI_CBWR=2, then I_MPI_ADJUST_<op>, then an algorithm pinned by the host's own
/// variables, then live tuning (I_MPI_TUNING_MODE), then the file, then what its other shapes suggest, then native.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune explain tuning.dat --collective allreduce --ranks 64 --size 4K
  I_MPI_ADJUST_BCAST=1 colltune explain tuning.dat -c bcast -n 8 -s 1M")]
pub struct ExplainArgs {
    /// A tuning file or store
    file: PathBuf,
    /// The collective, such as allreduce or ibcast
    #[arg(short, long, value_name = "NAME")]
    collective: Collective,
    /// The ranks in the communicator
    #[arg(short = 'n', long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    ranks: u32,
    /// The call's size: the buffer, one rank's block, or all blocks for allgatherv and reduce_scatter
    #[arg(short, long, alias = "bytes", value_parser = units::parse_bytes)]
    size: Option<u64>,
    /// The nodes that the ranks lie on [default: as measured in the file, or 1]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    nodes: Option<u32>,
    /// The ranks on the fullest node [default: as measured in the file, or an even spread]
    #[arg(long, alias = "ppn", value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    ranks_per_node: Option<u32>,
    /// The most neighbours that any rank has, for a neighbourhood collective
    #[arg(long, alias = "neighbours", value_name = "COUNT")]
    neighbors: Option<u64>,
    /// The job has more ranks than cores [default: only if the file was tuned in no other way]
    #[arg(long)]
    oversubscribed: bool,
    /// The elements reduced, for imported rules that test it
    #[arg(long)]
    count: Option<u64>,
    /// The reduction is a user's operation
    #[arg(long)]
    user_op: bool,
    /// The reduction is a user's operation that does not commute
    #[arg(long)]
    non_commutative: bool,
    /// Some rank's buffer is in a GPU's memory
    #[arg(long)]
    gpu_memory: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Explanation<'a> {
    collective: Collective,
    #[serde(flatten)]
    shape: Shape,
    bytes: u64,
    /// What runs.
    preset: &'a str,
    /// The step of precedence that decided.
    source: &'static str,
    reason: String,
    description: String,
    /// The sizes at which `timings` were taken.
    measured_sizes: Option<String>,
    timings: Vec<PresetTimes<'a>>,
    /// The shape at which `timings` were taken, if the file lacks the call's own.
    borrowed_from: Option<Shape>,
    /// What a reduction runs if its result depends on the order, where that is not `preset`.
    preset_for_sums: Option<&'a str>,
    forecast: Vec<ExpectedRatio>,
}

/// What nearby cells suggest that a preset takes over the fastest, with one standard deviation to either side.
#[derive(Serialize)]
struct ExpectedRatio {
    preset: &'static str,
    ratio: f64,
    low: f64,
    high: f64,
}

#[derive(Serialize)]
struct PresetTimes<'a> {
    preset: &'a str,
    calls: u64,
    median_ns: f64,
    low_ns: f64,
    high_ns: f64,
}

pub fn run(args: ExplainArgs) -> anyhow::Result<ExitCode> {
    let collective = args.collective;
    ensure!(args.size.is_some() || !collective.kind.has_size(), "{collective} is tuned by size: give --size");
    let is_neighborhood = collective.kind.is_neighborhood();
    ensure!(args.neighbors.is_some() || !is_neighborhood, "{collective} is tuned by neighbours: give --neighbors");
    let file = serving(&files::tuning_file(&args.file)?, &args);
    let bytes = if is_neighborhood { args.neighbors } else { args.size };
    let query = Query {
        count: args.count,
        builtin_op: !args.user_op && !args.non_commutative,
        commutative: !args.non_commutative,
        gpu_memory: args.gpu_memory,
        ..Query::new(collective, shape(&args, &file)?, bytes.unwrap_or(0))
    };
    let job = DescribedJob::new(policy(&file), &file, query.shape);
    let report = Explanation::new(&file, &job.situation(query.cell()), CallTraits::new(query));
    output::report(args.format, &report, render)?;
    Ok(ExitCode::SUCCESS)
}

/// The part of the file that steers the job. Times from jobs with too few cores steer only such jobs.
fn serving(file: &TuningFile, args: &ExplainArgs) -> TuningFile {
    let mut cells = file.all_cells().filter(|(key, _)| key.collective == args.collective).peekable();
    let has_no_other = cells.peek().is_some() && cells.all(|(_, cell)| !cell.cores.serves(Cores::Enough));
    if has_no_other && !args.oversubscribed {
        output::notice(format_args!(
            "the file's times for {} come from jobs with more ranks than cores, and steer only such a job",
            args.collective
        ));
    }
    file.serving(if args.oversubscribed || has_no_other { Cores::TooFew } else { Cores::Enough })
}

fn shape(args: &ExplainArgs, file: &TuningFile) -> anyhow::Result<Shape> {
    let ranks = args.ranks;
    let fits = |shape: &Shape| {
        shape.ranks == ranks
            && args.nodes.is_none_or(|nodes| nodes == shape.nodes)
            && args.ranks_per_node.is_none_or(|most| most == shape.ranks_per_node)
    };
    let of_collective = file.cells.keys().filter(|key| key.collective == args.collective);
    let mut measured = of_collective.map(|key| key.shape).filter(fits);
    if let Some(first) = measured.next() {
        if let Some(other) = measured.find(|shape| *shape != first) {
            output::notice(format_args!("the file also has {}; choose with --nodes", describe_shape(other)));
        }
        return Ok(first);
    }
    let nodes = args.nodes.unwrap_or(args.ranks_per_node.map_or(1, |most| ranks.div_ceil(most)));
    let shape = Shape { ranks, nodes, ranks_per_node: args.ranks_per_node.unwrap_or(ranks.div_ceil(nodes)) };
    ensure!(is_possible(shape), "no communicator has {}", describe_shape(shape));
    Ok(shape)
}

fn variable(name: &str) -> String {
    env::var_os(name).unwrap_or_default().to_string_lossy().trim().into()
}

/// What a run on the file's host would make of this environment.
fn policy(file: &TuningFile) -> Policy {
    let host = &file.platform.host;
    let Settings { mut policy, notices, .. } = Settings::parse(&Variables::of_this_process(), host.contains("Intel"));
    notices.into_iter().for_each(output::notice);
    policy.pinned.append(&mut pinned_by_host(host, &|name| env::var(name).ok()));
    policy
}

impl<'a> Explanation<'a> {
    fn new(file: &'a TuningFile, situation: &Situation<'_>, call: CallTraits) -> Self {
        let (decision, key) = (situation.decide(&call), situation.key);
        let (source, mut reason) = reason(file, situation, &call.query, decision.ground);
        if let Some(name) = decision.passed_over {
            reason += &format!("; but {name} {}", obstacle(name, situation, &call));
        }
        let for_sums = situation.decide(&CallTraits { rounds: true, ..call }).preset;
        let lender = if let Ground::Evidence { lender, .. } = decision.ground { lender } else { key };
        let (cell, is_borrowed) = (file.cells.get(&lender), lender.shape != key.shape);
        Self {
            collective: key.collective,
            shape: key.shape,
            bytes: call.query.bytes,
            preset: decision.preset.name,
            source,
            reason,
            description: decision.preset.description(),
            measured_sizes: cell.map(|_| describe_sizes(key.collective, lender.size, lender.size)),
            timings: cell.map(timings).unwrap_or_default(),
            borrowed_from: is_borrowed.then_some(lender.shape),
            preset_for_sums: (key.collective.kind.reduces() && for_sums != decision.preset).then_some(for_sums.name),
            forecast: if is_borrowed { forecast(situation) } else { Vec::new() },
        }
    }
}

fn forecast(situation: &Situation<'_>) -> Vec<ExpectedRatio> {
    let ranking = situation.knowledge.forecast(situation.key).into_iter();
    let ratios = ranking.map(|(preset, expected)| {
        let [ratio, low, high] = [0.0, -1.0, 1.0].map(|side| (expected.lag + side * expected.doubt).exp().max(1.0));
        ExpectedRatio { preset: preset.name, ratio, low, high }
    });
    ratios.collect()
}

/// The step of precedence, as a word and as a clause.
fn reason(file: &TuningFile, situation: &Situation<'_>, query: &Query, ground: Ground<'_>) -> (&'static str, String) {
    let collective = query.collective;
    let matched = |rule: &Rule| {
        let origin = rule.origin.as_ref().map_or(String::new(), |origin| format!(", from {origin}"));
        format!("{}{origin}", rule.conditions())
    };
    let (step, clause) = match ground {
        Ground::LeftToHost => return ("environment", "I_MPI_CBWR=2 leaves all reductions to the host".into()),
        Ground::Pinned(name) => {
            return ("environment", format!("{name}={} names one of the host's own algorithms", variable(name)));
        }
        Ground::Forced(rule) => {
            let name = adjust::variable_name(collective);
            return ("environment", format!("{name}={} outranks the file ({})", variable(&name), matched(rule)));
        }
        Ground::Rule(rule) => {
            let (number, rule) = (1..).zip(&file.rules).find(|(_, rule)| rule.matches(query)).unwrap_or((1, rule));
            ("rule", format!("rule {number} of the file matches ({})", matched(rule)))
        }
        Ground::Evidence { source: Source::Winner, .. } => ("measured", "it is the file's winner for this cell".into()),
        Ground::Evidence { source: Source::Nearest, lender, .. } => {
            let sizes = describe_sizes(collective, lender.size, lender.size);
            ("nearest", format!("the file has no winner for this size, and it won the nearest that has one, {sizes}"))
        }
        Ground::Evidence { lender, .. } => {
            ("borrowed", format!("the file lacks this cell, so it borrows from {}", describe_shape(lender.shape)))
        }
        Ground::CostModel => {
            ("undecided", "no evidence decides this cell, so the cost model's favourite starts".into())
        }
        Ground::Nothing if situation.knowledge.has_cell(situation.key) => {
            ("undecided", "the file has too little evidence to decide this cell".into())
        }
        Ground::Nothing => {
            ("default", "no rule matches, and nothing was measured for this shape within a factor of 4 in size".into())
        }
    };
    match situation.mode() {
        PlanningMode::Tuning => (
            "tuning",
            format!("{TUNING_MODE}={} races the presets, and this one starts: {clause}", variable(TUNING_MODE)),
        ),
        _ if situation.policy.must_repeat(collective.kind) => (step, format!("{clause}; I_MPI_CBWR allows no trials")),
        _ => (step, clause),
    }
}

/// Why a preset that was named cannot run this call.
fn obstacle(name: &str, situation: &Situation<'_>, call: &CallTraits) -> &'static str {
    match find(situation.key.collective.kind, name) {
        None => "is not a preset of this build",
        Some(preset) => match situation.transport_of(preset) {
            Err(obstacle) => obstacle,
            Ok(_) if call.allows(preset) => "is not in the list of presets to race",
            Ok(_) if call.query.commutative => "needs a built-in operation and less than 2 GiB",
            Ok(_) => "needs a commutative operation",
        },
    }
}

fn timings(cell: &Cell) -> Vec<PresetTimes<'_>> {
    let timing = |(preset, _)| {
        let evidence = cell.evidence.get(preset)?;
        let (low_ns, high_ns) = evidence.interval_ns()?;
        Some(PresetTimes { preset, calls: evidence.calls(), median_ns: evidence.median_ns()?, low_ns, high_ns })
    };
    cell.ranking().into_iter().filter_map(timing).collect()
}

fn render(report: &Explanation) -> String {
    let size =
        if report.collective.kind.has_size() { format!(" of {}", units::bytes(report.bytes)) } else { "".into() };
    let mut text = format!(
        "Call:    {}{size}, {}\nRuns:    {}\nBecause: {}\nHow:     {}\n",
        report.collective,
        describe_shape(report.shape),
        Tone::Good.on(report.preset),
        printable(&report.reason),
        report.description,
    );
    if let Some(preset) = report.preset_for_sums {
        text += &format!(
            "Sums:    those whose result depends on the order stay on {preset}, to be the same in every run\n"
        );
    }
    if !report.forecast.is_empty() {
        let mut table = Table::new(&["preset", ">over the fastest", ">likely range"]).indented(2);
        for expected in &report.forecast {
            let [ratio, low, high] = [expected.ratio, expected.low, expected.high].map(units::ratio);
            table.row([expected.preset.into(), ratio, format!("{low} to {high}")]);
        }
        text += &format!("\nExpected here, from other shapes:\n{table}");
    }
    let (Some(sizes), Some(fastest)) = (&report.measured_sizes, report.timings.first()) else { return text };
    let mut table = Table::new(&["preset", ">median", ">95% interval", ">over the fastest", ">calls"]).indented(2);
    for timing in &report.timings {
        let tone = if timing.preset == report.preset { Tone::Good } else { Tone::Plain };
        let [median, low, high] = [timing.median_ns, timing.low_ns, timing.high_ns].map(units::nanoseconds);
        // The median of a few calls can be that of calls that were still cold.
        let is_known = timing.calls.min(fastest.calls) >= verdict::GAIN_CALLS;
        let ratio = timing.median_ns.max(1.0) / fastest.median_ns.max(1.0);
        let lag = if is_known { units::ratio(ratio) } else { "not known".into() };
        let row = [timing.preset.into(), median, format!("{low} to {high}"), lag, timing.calls.to_string()];
        table.row(row.map(|field: String| tone.on(field)));
    }
    let shape = report.borrowed_from.map_or(String::new(), |shape| format!(", {}", describe_shape(shape)));
    text += &format!("\nMeasured at {sizes}{shape}:\n{table}");
    text
}
