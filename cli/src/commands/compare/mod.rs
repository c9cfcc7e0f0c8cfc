mod answer;
mod contest;
mod journal;
mod outcome;
mod render;
mod runner;
mod statistics;
#[cfg(test)]
mod tests;
mod variant;

use crate::{
    files, host_settings,
    launch::{self, Line},
    output::{self, units},
};
use anyhow::{Context, ensure};
use colltune_tunefmt::{
    check_writable,
    profile::{Profile, build_stamp},
};
use contest::{Contest, ContestEnd, ContestRules, RoundDone};
use journal::Journal;
use outcome::ContestOutcome;
use runner::RealJobs;
use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, Instant},
};
use variant::JobVariant;

/// Time whole jobs with other settings against the host alone
///
/// The jobs run one at a time, in rotating order, and those that prove faster are then tried together. A variant that
/// fails, hangs or gives another answer is dropped. If the comparison is stopped, the same command goes on with it. The
/// exit status is 1 if it is not complete.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune compare --tune tuning.dat -- mpiexec -n 64 ./app
  colltune compare --try UCX_RNDV_THRESH=65536 --try 'A=1 B=2' --answer 'Final energy' -- srun ./app
  colltune compare --like app.profile --budget 50m -o result.md -- srun ./app")]
#[command(group = clap::ArgGroup::new("variants").required(true).multiple(true))]
pub struct CompareArgs {
    /// A variant that sets this variable in every rank, or several between spaces
    #[arg(long = "try", value_name = "NAME=VALUE", value_parser = JobVariant::parse, group = "variants")]
    tries: Vec<JobVariant>,
    /// A variant that runs with colltune and this tuning file
    #[arg(long, value_name = "FILE", group = "variants")]
    tune: Vec<PathBuf>,
    /// Add the host's own settings that suit the messages in this profile
    #[arg(long, value_name = "PROFILE", group = "variants")]
    like: Option<PathBuf>,
    /// How often to run each variant
    #[arg(long, value_name = "COUNT", default_value = "10", value_parser = clap::value_parser!(u16).range(statistics::FEWEST_ROUNDS as i64..))]
    runs: u16,
    /// Start no round that would end after this time, such as 50m
    #[arg(long, value_name = "TIME", value_parser = super::bench::duration)]
    budget: Option<Duration>,
    /// When a run counts as hanging [default: five times the host's longest, and ten seconds]
    #[arg(long, value_name = "TIME", value_parser = super::bench::duration)]
    timeout: Option<Duration>,
    /// The lines of output that hold this text must agree in every run
    #[arg(long, value_name = "TEXT")]
    answer: Option<String>,
    /// How far the answer's numbers may differ, as a share of their size
    #[arg(long, value_name = "SHARE", default_value = "1e-8", requires = "answer")]
    tolerance: f64,
    /// Give each run this file as its standard input
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// By default the one that the output's name ends in, or else text
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<CompareFormat>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The command that starts the job
    #[arg(required = true, trailing_var_arg = true)]
    launch: Vec<OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum CompareFormat {
    Text,
    Json,
    Csv,
    #[value(alias = "md")]
    Markdown,
}

pub fn run(args: CompareArgs) -> anyhow::Result<ExitCode> {
    ensure!((0.0..1.0).contains(&args.tolerance), "--tolerance is a share from 0 to below 1, such as 1e-6");
    ensure!(
        !args.launch.iter().any(|word| launch::base_name(word) == "sbatch"),
        "put `colltune compare` inside the batch script, in front of its launch line"
    );
    if let Some(output) = args.output.as_ref().filter(|output| output.as_os_str() != "-") {
        let is_it = |input: &PathBuf| {
            input.canonicalize().is_ok_and(|input| output.canonicalize().is_ok_and(|output| input == output))
        };
        ensure!(!args.tune.iter().chain(&args.like).chain(&args.input).any(is_it), "--output names one of the inputs");
        check_writable(output).with_context(|| format!("cannot write {}", output.display()))?;
    }
    let variants = args.variants()?;
    let path = args.journal_path(&variants);
    let mut journal = Journal::read(&path)
        .with_context(|| format!("cannot go on from {}; delete it to start afresh", path.display()))?;
    if journal.rounds() > 0 {
        let rounds = units::count(journal.rounds(), "round");
        output::notice(format_args!("going on from the {rounds} in {}; delete it to start afresh", path.display()));
    }
    let load = load_warning();
    load.iter().for_each(output::notice);

    let ending = args.hold_contest(&variants, &mut journal, &path)?;
    let mut outcome = ContestOutcome::of(&journal, &variants, ending, &args.launch);
    outcome.warnings.extend(load);
    files::deliver(args.output.as_deref(), &args.render(&outcome)?)?;
    let stop = match ending {
        ContestEnd::Complete => {
            // There is none if no round could be written.
            let _ = fs::remove_file(path);
            return Ok(ExitCode::SUCCESS);
        }
        ContestEnd::OutOfTime => "the budget has no room for another round",
        ContestEnd::Interrupted => "interrupted",
    };
    let sequel =
        if path.exists() { format!("; the same command goes on from {}", path.display()) } else { String::new() };
    output::notice(format_args!("{stop}{sequel}"));
    Ok(ExitCode::FAILURE)
}

impl CompareArgs {
    fn variants(&self) -> anyhow::Result<Vec<JobVariant>> {
        let mut all = self.tries.clone();
        for file in &self.tune {
            files::tuning_file(file)?;
            all.push(JobVariant::tuned(file)?);
        }
        if let Some(path) = &self.like {
            let profile = Profile::read(path)?;
            let settings = host_settings::propose(&profile);
            let none = format!(
                "colltune knows no setting of {} that suits the messages in {}",
                profile.platform.host,
                path.display()
            );
            ensure!(!settings.is_empty() || !all.is_empty(), "{none}; name variants with --try or --tune");
            if settings.is_empty() {
                output::notice(none);
            }
            for setting in &settings {
                output::notice(format_args!("trying {}, which {}", setting.variables.join(" "), setting.effect));
                all.push(JobVariant::proposed(setting));
            }
        }
        let is_first = |(at, variant): &(usize, &JobVariant)| !all[..*at].contains(variant);
        Ok(all.iter().enumerate().filter(is_first).map(|(_, variant)| variant.clone()).collect())
    }

    /// A rebuilt program or a changed tuning file makes it another comparison.
    fn journal_path(&self, variants: &[JobVariant]) -> PathBuf {
        let programs = Line::new(self.launch.clone()).programs().into_iter().map(|program| program.path);
        let files = programs.chain(self.tune.iter().chain(&self.input).cloned());
        let stamps = Vec::from_iter(files.map(|file| build_stamp(&file)));
        Journal::path(&(
            &self.launch,
            Vec::from_iter(variants.iter().map(JobVariant::name)),
            stamps,
            &self.answer,
            self.tolerance.to_bits(),
        ))
    }

    fn hold_contest(&self, variants: &[JobVariant], journal: &mut Journal, path: &Path) -> anyhow::Result<ContestEnd> {
        let rules = ContestRules {
            runs: self.runs.into(),
            deadline: self.budget.map(|budget| Instant::now() + budget),
            limit: self.timeout,
            wants_answer: self.answer.is_some(),
            tolerance: self.tolerance,
        };
        let jobs =
            &mut RealJobs { launch: &self.launch, input: self.input.as_deref(), answer_mark: self.answer.as_deref() };
        // A line for each round reads as well in a batch job's log as on a terminal.
        let after_round = &mut |RoundDone { journal, stage, round, time_left }: RoundDone| {
            if let Err(error) = journal.write(path) {
                output::notice(format_args!("cannot keep the rounds in {}: {error}", path.display()));
            }
            let time_left =
                rules.deadline.map_or(time_left, |end| time_left.min(end.saturating_duration_since(Instant::now())));
            let left = if round < rules.runs {
                format!(", about {} left", indicatif::HumanDuration(time_left))
            } else {
                String::new()
            };
            output::notice(format_args!("{stage}: round {round} of {} is done{left}", rules.runs));
        };
        output::notice(format_args!(
            "warming up on the host alone, before {} rounds of {} jobs",
            rules.runs,
            variants.len() + 1
        ));
        Contest { rules: &rules, jobs, journal, after_round, longest_seconds: None }.hold(variants)
    }

    fn render(&self, outcome: &ContestOutcome) -> anyhow::Result<Vec<u8>> {
        let by_name = || clap::ValueEnum::from_str(self.output.as_ref()?.extension()?.to_str()?, true).ok();
        Ok(match self.format.or_else(by_name).unwrap_or(CompareFormat::Text) {
            CompareFormat::Text if self.output.is_some() => {
                anstream::adapter::strip_str(&outcome.to_text()).to_string().into()
            }
            CompareFormat::Text => outcome.to_text().into(),
            CompareFormat::Json => output::json(outcome)?.into(),
            CompareFormat::Csv => outcome.to_csv()?,
            CompareFormat::Markdown => outcome.to_markdown().into(),
        })
    }
}

/// The load average would still count a job that has just ended, so this looks at what runs now.
fn load_warning() -> Option<String> {
    const LOOKS: usize = 5;
    let others_running = |_| {
        std::thread::sleep(Duration::from_millis(10));
        let figures = fs::read_to_string("/proc/loadavg").ok()?;
        figures.split_whitespace().nth(3)?.split('/').next()?.parse::<u32>().ok()?.checked_sub(1)
    };
    let others = (0..LOOKS).map(others_running).min()?.filter(|&others| others > 0)?;
    Some(format!(
        "Other work kept {} of this node busy at the start, which can disturb the times.",
        units::count(others, "thread")
    ))
}
