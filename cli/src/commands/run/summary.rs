//! The lines with which `colltune run` ends.

use crate::{
    coverage::CoverageShares,
    output::{printable, units},
    selection::describe_shape,
};
use colltune_tunefmt::{
    Cell, Collective, Cores, NATIVE, Speedup, TuningFile, UnknownGain, adjust, store,
    summary::{Mode, RunSummary, Source, Usage},
};
use std::collections::BTreeMap;

const MOST_COLLECTIVES: usize = 6;

/// Some calls, each weighed by the share of the ranks that make it, and what they would take.
#[derive(Default)]
struct Savings {
    calls: u64,
    /// The calls of presets other than `native` whose gain is not known.
    unknown: BTreeMap<UnknownGain, u64>,
    native_ns: f64,
    /// What the presets take: the estimate, and the two ends of its interval, with all cells at their ends at once.
    tuned_ns: f64,
    least_ns: f64,
    most_ns: f64,
    /// What the trials of losers have cost beside those.
    trials_ns: f64,
    has_own_times: bool,
    has_stored_times: bool,
}

#[derive(Default)]
struct CollectiveSummary<'a> {
    undecided_calls: u64,
    /// By preset and what chose it.
    choices: BTreeMap<(&'a str, Source), u64>,
    savings: Savings,
}

pub(super) fn render(summary: &RunSummary) -> String {
    let action = match summary.mode {
        Mode::Tuning => "tuned",
        Mode::Verify => "compared presets on",
        Mode::Shuffle => "shuffled presets on",
        Mode::File | Mode::Idle => "ran",
    };
    let coverage = CoverageShares::new(&summary.coverage, summary.shape.ranks.into());
    let calls = match summary.usage.iter().map(|usage| usage.calls).sum::<u64>() {
        _ if !coverage.untuned().is_empty() => {
            format!(", {} per rank", units::count(coverage.calls_per_rank().round().max(1.0), "collective call"))
        }
        0 => String::new(),
        calls => format!(", {}", units::count(calls, "collective call")),
    };
    let (shape, platform) = (describe_shape(summary.shape), &summary.platform);
    let mut lines = vec![format!("colltune {action} {shape} with {} {}{calls}", platform.host, platform.host_version)];
    lines.extend(gains(summary));
    lines.extend(coverage.lines());
    lines.extend(remarks(summary));
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n  ") + "\n"
}

/// The time saved in all, then the costliest collectives.
fn gains(summary: &RunSummary) -> Vec<String> {
    let mut loaded = TuningFile::default();
    for path in summary.loaded.iter().filter(|_| summary.result.is_empty()) {
        loaded.absorb(&store::open(path).map(|(file, _)| file).unwrap_or_default());
    }
    let loaded = loaded.serving(Cores::of_job(summary.oversubscribed)).cells;
    let cells = if summary.result.is_empty() { &loaded } else { &summary.result };

    let (mut whole, mut collectives) = (Savings::default(), BTreeMap::<Collective, CollectiveSummary>::new());
    for usage in &summary.usage {
        let (collective, cell) = (collectives.entry(usage.cell.collective).or_default(), cells.get(&usage.cell));
        let choice = choice(summary.mode, usage, cell);
        match choice {
            Some(choice) => *collective.choices.entry(choice).or_default() += usage.calls,
            None => collective.undecided_calls += usage.calls,
        }
        collective.savings.add(summary, usage, choice.map_or(NATIVE, |(preset, _)| preset), cell);
        whole.add(summary, usage, &usage.preset, cell);
    }
    let mut collectives = Vec::from_iter(collectives);
    collectives.sort_by(|(_, a), (_, b)| {
        b.savings.native_ns.total_cmp(&a.savings.native_ns).then(b.savings.calls.cmp(&a.savings.calls))
    });

    let mut lines = Vec::from_iter(whole.headline(summary));
    let shown = &collectives[..collectives.len().min(MOST_COLLECTIVES)];
    let width = shown.iter().map(|(collective, _)| collective.to_string().len()).max().unwrap_or(0);
    for (collective, each) in shown {
        let calls = units::count(each.savings.calls, "call");
        lines.push(format!("{collective:width$}  {calls}: {}", each.verdict(*collective, summary.mode)));
    }
    if collectives.len() > shown.len() {
        lines.push(format!("and {}", units::count(collectives.len() - shown.len(), "more collective")));
    }
    lines
}

/// The preset to report and what chose it, or `None` while undecided. While tuning, what ran is the race and not its
/// result.
fn choice<'a>(mode: Mode, usage: &'a Usage, cell: Option<&'a Cell>) -> Option<(&'a str, Source)> {
    let winner = cell.and_then(|cell| cell.winner.as_deref());
    match (mode, usage.source) {
        // Such a cell never entered the race, as under `I_MPI_CBWR`.
        (Mode::Tuning, Source::None) => Some((&usage.preset, Source::None)),
        (Mode::Tuning, Source::Tuning) => Some((winner?, Source::Tuning)),
        (Mode::Tuning, source) if source != Source::Forced && winner.is_some() => Some((winner?, Source::Tuning)),
        (_, source) => Some((&usage.preset, source)),
    }
}

impl Savings {
    fn add(&mut self, summary: &RunSummary, usage: &Usage, preset: &str, stored: Option<&Cell>) {
        let times = |cell: Option<&Cell>| -> Result<(f64, Speedup), UnknownGain> {
            if summary.oversubscribed && preset != NATIVE {
                return Err(UnknownGain::Oversubscribed);
            }
            let cell = cell.ok_or(UnknownGain::TooFewCalls)?;
            Ok((cell.median_ns(NATIVE).unwrap_or(0.0), cell.speedup(preset)?))
        };
        self.calls += usage.calls;
        let own = times(summary.measured.get(&usage.cell));
        let share = f64::from(usage.cell.shape.ranks) / f64::from(summary.shape.ranks.max(1));
        let calls = usage.calls as f64 * share.min(1.0);
        let own_ns = |preset| summary.measured.get(&usage.cell)?.median_ns(preset);
        match own.or_else(|_| times(stored)) {
            Ok((call_ns, speedup)) => {
                let native_ns = call_ns * calls;
                self.native_ns += native_ns;
                self.tuned_ns += native_ns / speedup.ratio;
                self.least_ns += native_ns / speedup.high;
                self.most_ns += native_ns / speedup.low;
                self.has_own_times |= preset != NATIVE && own.is_ok();
                self.has_stored_times |= preset != NATIVE && own.is_err();
            }
            Err(_) if preset == NATIVE => {}
            // A loser is dropped after a few trials, which have cost their time all the same.
            Err(_)
                if usage.source == Source::Tuning
                    && stored.is_some_and(|cell| cell.winner.as_deref().is_some_and(|winner| winner != preset)) =>
            {
                self.trials_ns +=
                    own_ns(preset).zip(own_ns(NATIVE)).map_or(0.0, |(ns, native_ns)| (ns - native_ns).max(0.0)) * calls;
            }
            Err(reason) => *self.unknown.entry(reason).or_default() += usage.calls,
        }
    }

    /// Whose times the figures rest on, if any gain is known.
    fn basis(&self) -> Option<&'static str> {
        match (self.has_own_times, self.has_stored_times) {
            (true, false) => Some("measured in this run"),
            (true, true) => Some("partly by stored times"),
            (false, true) => Some("by stored times"),
            (false, false) => None,
        }
    }

    fn commonest_unknown(&self) -> Option<UnknownGain> {
        self.unknown.iter().max_by_key(|(_, calls)| **calls).map(|(reason, _)| *reason)
    }

    /// `; not known for 12% of the calls`, or nothing.
    fn unknown_part(&self) -> String {
        match self.unknown.values().sum::<u64>() {
            0 => String::new(),
            calls => format!("; not known for {} of the calls", units::share(calls as f64 / self.calls as f64)),
        }
    }

    fn headline(&self, summary: &RunSummary) -> Option<String> {
        if !matches!(summary.mode, Mode::Tuning | Mode::File) {
            return None;
        }
        let run = units::nanoseconds(summary.wall_ns as f64);
        let Some(basis) = self.basis() else {
            return Some(format!("the time saved in this run of {run} is not known: {}", self.commonest_unknown()?));
        };
        let saved = [self.tuned_ns, self.most_ns, self.least_ns]
            .map(|tuned_ns| summary.net_saving_ns(self.native_ns - tuned_ns, self.tuned_ns) - self.trials_ns);
        let alone = units::nanoseconds((summary.wall_ns as f64 + saved[0]).max(0.0));
        let (verb, saved) = if saved[0] < 0.0 { ("cost", [-saved[0], -saved[2], -saved[1]]) } else { ("saved", saved) };
        let [about, low, high] = saved.map(units::nanoseconds);
        let check = if self.has_own_times { "" } else { "; `colltune verify` measures it" };
        Some(format!(
            "{verb} about {about} ({low} to {high}) net in collectives, where the host's run would take about {alone}, \
             {basis}{}{check}",
            self.unknown_part()
        ))
    }
}

impl CollectiveSummary<'_> {
    fn verdict(&self, collective: Collective, mode: Mode) -> String {
        let mut by_preset = BTreeMap::<&str, u64>::new();
        for (&(preset, _), calls) in &self.choices {
            *by_preset.entry(preset).or_default() += calls;
        }
        let notable =
            self.choices.iter().filter(|((preset, source), _)| *preset != NATIVE || *source == Source::Forced);
        let Some((&(preset, source), _)) = notable.max_by_key(|((preset, _), calls)| (by_preset[preset], **calls))
        else {
            return if self.undecided_calls * 2 > self.savings.calls { "too few to decide" } else { NATIVE }.into();
        };
        let mut verdict = preset.to_string();
        match source {
            Source::Forced => verdict += &format!(" (forced by {})", adjust::variable_name(collective)),
            Source::Nearest => verdict += " (the winner of the nearest size)",
            Source::Rule => verdict += " (by a rule)",
            Source::Borrowed(shape) => verdict += &format!(" (borrowed from {})", describe_shape(shape)),
            Source::CostModel => verdict += " (by the cost model)",
            Source::Tuning | Source::Winner | Source::Shuffled | Source::None => {}
        }
        // The few calls with which a winner is held against `native` are no choice.
        let is_other = |&(other, calls): &(&&str, &u64)| *other != preset && calls * 20 >= self.savings.calls;
        let others = by_preset.iter().filter(is_other).count();
        if others > 0 {
            verdict += &format!(" and {}", units::count(others, "other"));
        }
        let savings = &self.savings;
        match savings.basis() {
            _ if !matches!(mode, Mode::Tuning | Mode::File) => {}
            Some(basis) => {
                let ratio = units::ratio(savings.native_ns / savings.tuned_ns);
                let range =
                    units::ratio_range(savings.native_ns / savings.most_ns, savings.native_ns / savings.least_ns);
                verdict += &format!(", {ratio} as fast as native ({range}, {basis}{})", savings.unknown_part());
            }
            None if savings.unknown.is_empty() => {}
            None => verdict += ", gain not known",
        }
        verdict
    }
}

fn remarks(summary: &RunSummary) -> Vec<String> {
    let mut remarks = Vec::new();
    if summary.mode == Mode::Tuning && summary.usage.is_empty() && summary.coverage.is_empty() {
        remarks.push("no collective was tuned; `colltune profile` shows where the time goes".into());
    }
    if summary.async_progress {
        let core = if summary.spare_core { "had a spare core" } else { "had no spare core, and shared the ranks' own" };
        remarks.push(format!("asynchronous progress {core}"));
    }
    if summary.oversubscribed && summary.mode == Mode::Tuning {
        remarks.push("there were more ranks than cores, so these winners will serve only such jobs".into());
    }
    if !summary.loaded.is_empty() {
        let verb = if summary.mode == Mode::Tuning { "went on from" } else { "used" };
        remarks.push(format!("{verb} {}", summary.loaded.join(", ")));
    }
    match &summary.dumped {
        Some(file) => remarks.push(format!("wrote {file}; use it with --tune, or see it with `colltune inspect`")),
        None if summary.mode == Mode::Tuning => remarks.push("wrote no tuning file; --dump names one".into()),
        None => {}
    }
    remarks
}

#[cfg(test)]
mod tests;
