use crate::{
    files,
    output::{self, Format, Table, Tone, printable, units},
    selection::{describe_shape, describe_sizes, is_possible},
};
use anyhow::ensure;
use colltune_algorithms::{Capabilities, Preset, Topology, find, vendor::from_intel};
use colltune_planner::{CellFacts, Knowledge, Loan, Opening, Policy, opening};
use colltune_tunefmt::{
    Cell, CellKey, Collective, Cores, LookedUp, NATIVE, Precedence, Query, Rule, Shape, TuningFile,
    adjust::{self, Choice},
    lookup,
    summary::Source,
    verdict,
};
use serde::Serialize;
use std::{env, path::PathBuf, process::ExitCode};

const TUNING_MODE: &str = "I_MPI_TUNING_MODE";

/// Say what a run would pick for one call, and why
///
/// The precedence is I_MPI_ADJUST_<op>, then live tuning (I_MPI_TUNING_MODE), then the file, then what the file's
/// other shapes suggest, then native. Those variables, COLLTUNE_BORROW, COLLTUNE_GUARD and I_MPI_CBWR are read from this
/// command's environment.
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
        ..Query::new(collective, shape(&args, &file)?, bytes.unwrap_or(0))
    };
    let forced = forced_rules(collective);
    let decision = lookup(&forced, is_tuning(), Some(&file), &query);
    let mut report = Explanation::new(&file, &query, decision, &forced);
    let lacks_the_cell = lookup(&forced, false, Some(&file), &query).step == Precedence::Native;
    if lacks_the_cell && switch("COLLTUNE_BORROW").unwrap_or(true) {
        report.borrow(&file, &query, decision.step == Precedence::Tuning);
    }
    let has_the_cell = matches!(decision.step, Precedence::Measured | Precedence::Undecided);
    if has_the_cell && !collective.kind.has_size() && query.shape.nodes == 1 {
        report.start_by_cost_model(&file, &query);
    }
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

/// `None` if it is not set, or not to a value that a run would accept.
fn switch(name: &str) -> Option<bool> {
    match &*variable(name).to_ascii_lowercase() {
        "1" | "on" | "yes" | "enable" | "true" => Some(true),
        "0" | "off" | "no" | "disable" | "false" => Some(false),
        _ => None,
    }
}

fn is_tuning() -> bool {
    let mode = variable(TUNING_MODE).to_ascii_lowercase();
    let tuning = matches!(&*mode, "auto" | "auto:application" | "auto:cluster");
    if !tuning && !matches!(&*mode, "" | "none") {
        output::notice(format_args!("{TUNING_MODE}: {mode:?} is no mode, so a run ignores it"));
    }
    tuning
}

fn forced_rules(collective: Collective) -> Vec<Rule> {
    let name = adjust::variable_name(collective);
    let clauses = adjust::parse(&variable(&name)).unwrap_or_else(|error| {
        output::notice(format_args!("{name}: {error}, so a run ignores it"));
        Vec::new()
    });
    adjust::to_rules(collective, &clauses, |choice| {
        let preset = match choice {
            Choice::Number(number) => from_intel(collective, *number).preset(),
            Choice::Name(name) => find(collective.kind, name),
        };
        preset.map(|preset| preset.name.into())
    })
}

impl<'a> Explanation<'a> {
    fn new(file: &'a TuningFile, query: &Query, decision: LookedUp<'a>, forced: &[Rule]) -> Self {
        let Query { collective, shape, bytes, .. } = *query;
        let (source, mut reason) = reason(file, query, decision, forced);
        let mut preset = decision.preset;
        if let Some(obstacle) = obstacle(find(collective.kind, preset), query) {
            reason += &format!("; but {preset} {obstacle}");
            preset = NATIVE;
        }
        let size = if let Precedence::Nearest(size) = decision.step { size } else { query.cell().size };
        let cell = file.cells.get(&CellKey { size, ..query.cell() });
        Self {
            collective,
            shape,
            bytes,
            preset,
            source,
            reason,
            description: find(collective.kind, preset).map(Preset::description).unwrap_or_default(),
            measured_sizes: cell.map(|_| describe_sizes(collective, size, size)),
            timings: cell.map(timings).unwrap_or_default(),
            borrowed_from: None,
            preset_for_sums: None,
            forecast: Vec::new(),
        }
    }

    /// A cell with no size may start on something other than the file's choice. The library's planner decides.
    fn start_by_cost_model(&mut self, file: &TuningFile, query: &Query) {
        let key = query.cell();
        let [borrows, guards] = ["COLLTUNE_BORROW", "COLLTUNE_GUARD"].map(|name| switch(name).unwrap_or(true));
        let facts = CellFacts {
            key,
            bytes: query.bytes,
            topology: &Topology::one_node(key.shape.ranks),
            capabilities: Capabilities::ALL,
            is_eligible: &|preset| obstacle(Some(preset), query).is_none(),
            is_reproducible: false,
            can_exchange: true,
        };
        let policy = Policy { borrows, guards, ..Policy::default() };
        let Opening { plan, source, .. } = opening(&policy, &Knowledge::new(file, key.shape), &facts);
        if source != Source::CostModel {
            return;
        }
        if self.source == "measured" {
            self.reason = format!("{} won in the file, but on calls that may have had other sizes", self.preset);
        }
        self.reason += "; so this starts, by the cost model, and is checked against native";
        (self.preset, self.description) = (plan.steady.name, plan.steady.description());
    }

    /// Turns to the file's other shapes, as the library does.
    fn borrow(&mut self, file: &'a TuningFile, query: &Query, is_tuning: bool) {
        let (key, reduces) = (query.cell(), query.collective.kind.reduces());
        let is_eligible = |preset: &Preset| obstacle(Some(preset), query).is_none();
        let is_strict = reduces && variable("I_MPI_CBWR") == "2";
        let borrowing = Loan::new(&Knowledge::new(file, key.shape), key, is_eligible).filter(|_| !is_strict);
        let Some(Loan { lender, likeliest, agreed, ranking }) = borrowing else { return };
        let is_reproducible = reduces && switch("I_MPI_CBWR") == Some(true);
        let has_trials = !is_reproducible && (is_tuning || switch("COLLTUNE_GUARD").unwrap_or(true));
        let lacks = format!("the file lacks this cell, so it borrows from {}", describe_shape(lender.shape));
        let (preset, reason) = match agreed {
            _ if has_trials => {
                (likeliest, format!("{lacks}; this starts, and meets the other likely presets in trials"))
            }
            Some(agreed) => (agreed, format!("{lacks}; with no trials allowed, this has won at shapes on both sides")),
            None => {
                self.reason += "; with no trials allowed, only a preset that won at shapes on both sides is borrowed";
                return;
            }
        };
        if !is_tuning || is_reproducible {
            self.source = "borrowed";
            let for_sums = agreed.map_or(NATIVE, |agreed| agreed.name);
            self.preset_for_sums = Some(for_sums).filter(|&name| reduces && key.shape.ranks > 2 && name != preset.name);
        }
        (self.preset, self.description, self.reason) = (preset.name, preset.description(), reason);
        self.borrowed_from = Some(lender.shape);
        self.measured_sizes = Some(describe_sizes(key.collective, lender.size, lender.size));
        self.timings = file.cells.get(&lender).map(timings).unwrap_or_default();
        for (preset, expected) in ranking {
            let [ratio, low, high] = [0.0, -1.0, 1.0].map(|side| (expected.lag + side * expected.doubt).exp().max(1.0));
            self.forecast.push(ExpectedRatio { preset: preset.name, ratio, low, high });
        }
    }
}

fn reason(file: &TuningFile, query: &Query, decision: LookedUp, forced: &[Rule]) -> (&'static str, String) {
    let collective = query.collective;
    let matched = |rule: &Rule| {
        let origin = rule.origin.as_ref().map_or(String::new(), |origin| format!(", from {origin}"));
        format!("{}{origin}", rule.conditions())
    };
    match decision.step {
        Precedence::Forced(index) => {
            let name = adjust::variable_name(collective);
            ("environment", format!("{name}={} outranks the file ({})", variable(&name), matched(&forced[index])))
        }
        Precedence::Tuning => {
            let mode = variable(TUNING_MODE);
            (
                "tuning",
                format!("{TUNING_MODE}={mode} races the presets, which outranks the file; this is the file's choice"),
            )
        }
        Precedence::Measured => ("measured", "it is the file's winner for this cell".into()),
        Precedence::Rule(index) => {
            ("rule", format!("rule {} of the file matches ({})", index + 1, matched(&file.rules[index])))
        }
        Precedence::Undecided => ("undecided", "the file has too little evidence to decide this cell".into()),
        Precedence::Nearest(size) => {
            let sizes = describe_sizes(collective, size, size);
            ("nearest", format!("this size was not measured, and it won the nearest that was, {sizes}"))
        }
        Precedence::Native => {
            ("default", "no rule matches, and nothing was measured for this shape within a factor of 4 in size".into())
        }
    }
}

/// Why the chosen preset cannot run this call.
fn obstacle(preset: Option<&Preset>, query: &Query) -> Option<&'static str> {
    match preset {
        None => Some("is not a preset of this build"),
        Some(preset) if preset.commutative_only && !query.commutative => Some("needs a commutative operation"),
        Some(preset) if preset.one_node_only && query.shape.nodes > 1 => Some("works only within one node"),
        Some(_) => None,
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
