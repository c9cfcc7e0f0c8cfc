//! The gain by cell, by collective and for the whole run.

use super::{
    gain::{self, CONFIDENCE, Gain, SplitTimes},
    pool::PooledRuns,
};
use crate::{
    coverage::CoverageShares,
    output::{Table, Tone, printable, units},
    selection::{describe_setting, describe_shape, describe_sizes},
};
use colltune_tunefmt::{CellKey, Collective, NATIVE, Platform, Shape, summary::RunSummary, verdict::MARGIN};
use serde::Serialize;
use std::{collections::BTreeMap, path::Path};

/// Means of four times the medians are seldom the collectives' own doing.
const SUSPECT_TAIL_SHARE: f64 = 0.75;

#[derive(Serialize)]
pub struct Verification {
    file: String,
    platform: Platform,
    shape: Shape,
    confidence: f64,
    /// Calls are summed over these, and times are of the average one.
    runs: u32,
    oversubscribed: bool,
    /// The share of the compared time by which the means exceed the medians.
    tail_share: f64,
    run: Total,
    collectives: Vec<CollectiveRow>,
    cells: Vec<CellRow>,
    coverage: CoverageShares,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Proof {
    Faster,
    Slower,
    /// The interval includes zero.
    Unproven,
    TooFewCalls,
    /// The file runs `native` here.
    Unchanged,
}

/// What these calls would take a rank, had all of them run `native` or the file's choice.
#[derive(Serialize)]
struct Total {
    calls: u64,
    native_ns: f64,
    tuned_ns: f64,
    gain: Gain,
    verdict: Proof,
    /// What would settle an open verdict. `None` too where the difference is too small to prove.
    needed: Option<Needed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
struct Needed {
    more_runs: u64,
    /// In all, whether in one run or several.
    calls: u64,
}

#[derive(Serialize)]
struct CollectiveRow {
    collective: Collective,
    #[serde(flatten)]
    total: Total,
}

#[derive(Serialize)]
struct CellRow {
    #[serde(flatten)]
    cell: CellKey,
    preset: String,
    #[serde(flatten)]
    total: Total,
}

/// One cell's part in the run.
struct CellPart {
    cell: CellKey,
    preset: String,
    calls: u64,
    /// The calls of an average rank, since a small communicator holds up only its own members.
    weight: f64,
    /// For one call.
    comparison: SplitTimes,
    is_compared: bool,
    /// The timed calls of the half that has fewer.
    fewest_timed: u64,
    /// What a call took as the run went, with the halves mixed.
    actual_ns: f64,
    /// The same by the medians.
    median_ns: f64,
}

fn parts(summary: &RunSummary, runs: f64) -> Vec<CellPart> {
    let mut calls = BTreeMap::<CellKey, BTreeMap<&str, u64>>::new();
    for usage in &summary.usage {
        *calls.entry(usage.cell).or_default().entry(&usage.preset).or_default() += usage.calls;
    }
    for (key, cell) in &summary.measured {
        for (preset, times) in &cell.evidence {
            let counted = calls.entry(*key).or_default().entry(preset).or_default();
            *counted = times.calls().max(*counted);
        }
    }
    let part = |(cell, by_preset): (CellKey, BTreeMap<&str, u64>)| {
        let (native, tuned) = summary.measured.get(&cell).map(gain::halves).unwrap_or_default();
        let compared = SplitTimes::of(&native, &tuned);
        let typical_ns = native.median_ns().or(tuned.median_ns()).unwrap_or(0.0);
        let comparison = compared.unwrap_or(SplitTimes::unchanged(typical_ns));
        let calls: u64 = by_preset.values().sum();
        let native_share = by_preset.get(NATIVE).map_or(0.0, |&native| native as f64 / calls.max(1) as f64);
        let others = by_preset.iter().filter(|(preset, calls)| **preset != NATIVE && **calls > 0);
        CellPart {
            cell,
            preset: others.max_by_key(|(_, calls)| **calls).map_or(NATIVE, |(preset, _)| preset).into(),
            calls,
            weight: calls as f64 / runs
                * (f64::from(cell.shape.ranks) / f64::from(summary.shape.ranks.max(1))).min(1.0),
            comparison,
            is_compared: compared.is_some(),
            fewest_timed: native.calls().min(tuned.calls()),
            median_ns: native_share * typical_ns + (1.0 - native_share) * tuned.median_ns().unwrap_or(typical_ns),
            actual_ns: native_share * comparison.native_ns() + (1.0 - native_share) * comparison.tuned_ns(),
        }
    };
    calls.into_iter().map(part).collect()
}

impl Total {
    /// By the calls' own times.
    fn of(parts: &[CellPart], confidence: f64, runs: f64) -> Self {
        let comparison = parts.iter().map(|part| part.comparison.times(part.weight)).sum();
        let busiest = parts.iter().filter(|part| part.preset != NATIVE).map(|part| part.fewest_timed).max();
        Self::judge(parts, comparison, busiest.unwrap_or(0), confidence, runs)
    }

    /// By the wall clock.
    fn of_run(parts: &[CellPart], pool: &PooledRuns) -> Self {
        let (savings_ns, runs) = (&pool.summary.blocks.ns, f64::from(pool.timed_runs.max(1)));
        let wall_ns = pool.summary.wall_ns as f64 / f64::from(pool.runs.max(1));
        let comparison = SplitTimes::of_blocks(savings_ns, wall_ns, runs).unwrap_or(SplitTimes::unchanged(wall_ns));
        Self::judge(parts, comparison, savings_ns.len() as u64, CONFIDENCE, runs)
    }

    /// `timed` is the number of calls or blocks on each side.
    fn judge(parts: &[CellPart], comparison: SplitTimes, timed: u64, confidence: f64, runs: f64) -> Self {
        let gain = comparison.gain(confidence);
        let verdict = match gain {
            _ if parts.iter().all(|part| part.preset == NATIVE) => Proof::Unchanged,
            _ if timed < gain::MIN_CALLS => Proof::TooFewCalls,
            Gain { low, .. } if low > 0.0 => Proof::Faster,
            Gain { high, .. } if high < 0.0 => Proof::Slower,
            _ => Proof::Unproven,
        };
        let calls = parts.iter().map(|part| part.calls).sum();
        let factor = match verdict {
            Proof::Unproven => comparison.factor_to_prove(confidence),
            Proof::TooFewCalls => Some(gain::MIN_CALLS as f64 / (timed as f64).max(0.5)),
            _ => None,
        };
        let needed = factor.map(|factor| Needed {
            more_runs: (runs * (factor - 1.0)).ceil() as u64,
            calls: (calls as f64 * factor).ceil() as u64,
        });
        Self { calls, native_ns: comparison.native_ns(), tuned_ns: comparison.tuned_ns(), gain, verdict, needed }
    }

    fn is_compared(&self) -> bool {
        !matches!(self.verdict, Proof::Unchanged | Proof::TooFewCalls)
    }

    fn columns(&self) -> [crate::output::Styled; 6] {
        let (tone, verdict) = match self.verdict {
            Proof::Faster => (Tone::Good, format!("faster, {}", units::ratio(self.native_ns / self.tuned_ns))),
            Proof::Slower => (Tone::Bad, "slower".into()),
            Proof::Unproven => (Tone::Doubtful, "no proven difference".into()),
            Proof::TooFewCalls => (Tone::Doubtful, "too few calls".into()),
            Proof::Unchanged => (Tone::Plain, "the file keeps native".into()),
        };
        let more = self.needed.map(|needed| format!("; needs {}", units::count(needed.more_runs, "more run")));
        let verdict = verdict + &more.unwrap_or_default();
        let figures = [
            units::nanoseconds(self.native_ns),
            units::nanoseconds(self.tuned_ns),
            percent(self.gain.estimate),
            self.interval(),
        ];
        let [native, tuned, gain, interval] =
            figures.map(|text| if self.is_compared() { text } else { "-".into() }.into());
        [self.calls.to_string().into(), native, tuned, gain, interval, tone.on(verdict)]
    }

    fn interval(&self) -> String {
        format!("{} to {}", percent(self.gain.low), percent(self.gain.high))
    }
}

fn percent(share: f64) -> String {
    let decimals = if share.abs() < 0.01 { 2 } else { 1 };
    format!("{:+.decimals$}%", 100.0 * share)
}

impl Verification {
    pub fn new(file: &Path, pool: &PooledRuns) -> Self {
        let (summary, runs) = (&pool.summary, f64::from(pool.runs.max(1)));
        let parts = parts(summary, runs);
        let in_collectives_ns: f64 = parts.iter().map(|part| part.weight * part.actual_ns).sum();
        let by_medians_ns: f64 = parts.iter().map(|part| part.weight * part.median_ns).sum();
        let collectives = parts.chunk_by(|a, b| a.cell.collective == b.cell.collective);
        let mut collectives: Vec<_> = collectives
            .map(|parts| CollectiveRow {
                collective: parts[0].cell.collective,
                total: Total::of(parts, CONFIDENCE, runs),
            })
            .collect();
        collectives.sort_by(|a, b| b.total.native_ns.total_cmp(&a.total.native_ns));
        // The cells' intervals hold all at once, or among a hundred cells some would always look slower.
        let joint = 1.0 - (1.0 - CONFIDENCE) / parts.iter().filter(|part| part.is_compared).count().max(1) as f64;
        let cells = parts.chunks(1).map(|part| {
            let mut total = Total::of(part, joint, runs);
            if total.verdict == Proof::Slower && total.gain.estimate > -MARGIN {
                total.verdict = Proof::Unproven;
            }
            CellRow { cell: part[0].cell, preset: part[0].preset.clone(), total }
        });
        Self {
            file: file.to_string_lossy().into(),
            platform: summary.platform.clone(),
            shape: summary.shape,
            confidence: CONFIDENCE,
            runs: pool.runs,
            oversubscribed: summary.oversubscribed,
            tail_share: (in_collectives_ns - by_medians_ns).max(0.0) / in_collectives_ns.max(1.0),
            run: Total::of_run(&parts, pool),
            collectives,
            cells: cells.collect(),
            coverage: CoverageShares::new(&summary.coverage, runs * f64::from(summary.shape.ranks)),
        }
    }

    fn slower_cells(&self) -> impl Iterator<Item = &CellRow> {
        self.cells.iter().filter(|row| row.total.verdict == Proof::Slower)
    }

    pub fn has_slower_cells(&self) -> bool {
        self.slower_cells().next().is_some()
    }

    pub fn render(&self) -> String {
        let (file, shape) = (printable(&self.file), describe_setting(self.shape, self.oversubscribed));
        let runs = if self.runs > 1 { format!(", the average of {} runs", self.runs) } else { String::new() };
        let mut text = format!("{file} against native, {shape}, {}{runs}\n\n", self.platform);
        let mut coverage = String::new();
        if !self.coverage.untuned().is_empty() {
            coverage = format!("The file {}\n", self.coverage.lines().join("\n"));
        }
        if self.cells.is_empty() {
            let cause = if coverage.is_empty() {
                "the job called no collective that colltune tunes"
            } else {
                "nothing was compared"
            };
            return format!("{text}No gain: {cause}.\n{coverage}");
        }
        let interval = format!("{:.0}% interval", 100.0 * CONFIDENCE);
        let mut table = Table::new(&["collective", ">calls", ">native", ">tuned", ">gain", &interval, "verdict"]);
        let rows = self.collectives.iter().map(|row| (row.collective.to_string(), &row.total));
        for (name, total) in rows.chain([("whole run".into(), &self.run)]) {
            table.row([name.into()].into_iter().chain(total.columns()));
        }
        text += &format!("{table}\n{}\n", self.conclusion());
        if self.run.is_compared() {
            text += "The whole run is timed by the wall clock, and each collective by its own calls.\n";
        }
        for CellRow { cell, preset, total } in self.slower_cells() {
            let (sizes, shape) = (describe_sizes(cell.collective, cell.size, cell.size), describe_shape(cell.shape));
            let (collective, ratio) = (cell.collective, units::ratio(total.tuned_ns / total.native_ns));
            let preset = printable(preset);
            text += &format!("Slower: {collective}, {sizes}, {shape}: {preset} takes {ratio} as long as native.\n");
        }
        if self.has_slower_cells() {
            text += "Tune those cells on this program's own calls, with `colltune run --dump FILE`.\n";
        } else if self.run.is_compared() {
            text += "No cell is proven slower.\n";
        }
        if self.run.is_compared() && self.tail_share > SUSPECT_TAIL_SHARE {
            text += &format!(
                "Slow calls, far above the median, make up {} of these times. If the ranks lost their cores to other \
                 work, the figures hold only for such a machine; `colltune profile` tells.\n",
                units::share(self.tail_share)
            );
        }
        text + &coverage
    }

    fn conclusion(&self) -> String {
        let (run, interval) = (&self.run, self.run.interval());
        let (saved, share) = (units::nanoseconds((run.native_ns - run.tuned_ns).abs()), percent(run.gain.estimate));
        let advice = match run.needed {
            Some(Needed { more_runs, calls }) => format!(
                "\nThat needs about {}, or {} in all. Add runs up with --runs {}, or job by job with --pool FILE.",
                units::count(more_runs, "more run"),
                units::count(calls, "call"),
                more_runs + u64::from(self.runs),
            ),
            None => format!("\nThat is too small to prove, even with {} times the calls.", gain::MOST_REPEATS),
        };
        match run.verdict {
            Proof::Faster => format!("The file saves {saved}, a gain of {share} for the whole run ({interval})."),
            Proof::Slower => format!("No gain: the file costs {saved}, {share} for the whole run ({interval})."),
            Proof::Unproven => {
                format!("No gain is proven for the whole run ({interval}). The difference to prove is {share}.{advice}")
            }
            Proof::TooFewCalls => {
                format!("No gain is proven: that needs {} blocks of calls of each choice.{advice}", gain::MIN_CALLS)
            }
            Proof::Unchanged => "No gain: the file picks native for every call of this job.".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use colltune_tunefmt::{Cell, SizeClass};

    type Times<'a> = &'a [(&'a str, u64)];

    /// A run of 1 ms with 100 calls of each preset in each cell, which is a collective, a size and the presets' times.
    fn report(cells: &[(&str, u64, Times<'_>)]) -> Verification {
        pooled(1, &run(100, cells))
    }

    fn pooled(runs: u64, run: &RunSummary) -> Verification {
        let mut pool = PooledRuns::new(Path::new("store"), &[]).unwrap();
        for _ in 0..runs {
            pool.add(run.clone()).unwrap();
        }
        Verification::new("tuning.dat".as_ref(), &pool)
    }

    fn run(calls: usize, cells: &[(&str, u64, Times<'_>)]) -> RunSummary {
        let mut summary = RunSummary { shape: Shape::one_node(2), wall_ns: 1_000_000, ..RunSummary::default() };
        for &(name, bytes, presets) in cells {
            let key = CellKey::new(name.parse().unwrap(), summary.shape, SizeClass::of(bytes));
            let times = presets.iter().map(|&(preset, ns)| (preset.into(), vec![ns; calls].into_iter().collect()));
            summary.measured.insert(key, Cell::from_evidence(times));
        }
        let saved_ns = |(_, _, presets): &(_, _, Times<'_>)| presets[0].1 as i64 - presets[presets.len() - 1].1 as i64;
        summary.blocks.ns = vec![cells.iter().map(saved_ns).sum(); calls];
        summary
    }

    #[test]
    fn the_runs_that_an_open_verdict_asks_for_settle_it() {
        let few = run(2, &[("alltoallw", 0, &[(NATIVE, 120), ("ring", 20)])]);
        let mut noisy = run(10, &[("allreduce", 8, &[(NATIVE, 100), ("ring", 90)])]);
        for (preset, ns) in [(NATIVE, 300), ("ring", 270)] {
            noisy.measured.values_mut().next().unwrap().evidence.get_mut(preset).unwrap().record_many(ns, 10);
        }
        noisy.blocks.ns = [100, -60].repeat(10);
        for (run, verdict) in [(few, Proof::TooFewCalls), (noisy, Proof::Unproven)] {
            let one = pooled(1, &run);
            let more_runs = one.run.needed.unwrap().more_runs;
            assert_eq!(one.run.verdict, verdict);
            assert!(one.render().contains(&format!("--runs {}", more_runs + 1)), "{}", one.render());
            let all = pooled(1 + more_runs, &run).run;
            assert_eq!((all.verdict, all.needed), (Proof::Faster, None));
            assert!((all.native_ns / 1e6 - 1.0).abs() < 0.01, "times are of one run");
        }
    }

    #[test]
    fn the_whole_run_counts_the_calls_that_ran_native_only_for_comparison() {
        let report = report(&[("allreduce", 8, &[(NATIVE, 120), ("ring", 20)])]);
        // All 200 calls would save 100 ns, of a run that would have taken 10 us longer.
        assert!((report.run.gain.estimate - 20_000.0 / 1_010_000.0).abs() < 1e-9);
        assert_eq!([report.run.verdict, report.collectives[0].total.verdict], [Proof::Faster; 2]);
    }

    #[test]
    fn quick_calls_that_slow_the_program_are_no_gain() {
        let mut slowed = run(100, &[("allreduce", 8, &[(NATIVE, 120), ("ring", 20)])]);
        slowed.blocks.ns.fill(-500);
        let report = pooled(1, &slowed);
        assert_eq!([report.run.verdict, report.collectives[0].total.verdict], [Proof::Slower, Proof::Faster]);
    }

    #[test]
    fn a_gain_that_comes_of_stalls_draws_a_caution() {
        let mut stalled = run(100, &[("allreduce", 8, &[(NATIVE, 120), ("ring", 100)])]);
        assert!(!pooled(1, &stalled).render().contains("Slow calls"));
        stalled.measured.values_mut().next().unwrap().evidence.get_mut(NATIVE).unwrap().record_many(40_000, 10);
        assert!(pooled(1, &stalled).render().contains("Slow calls, far above the median, make up 9"));
    }

    #[test]
    fn a_file_of_native_winners_gains_nothing() {
        let report = report(&[("allreduce", 8, &[(NATIVE, 120)]), ("bcast", 8, &[(NATIVE, 90)])]);
        assert_eq!(report.run.gain, Gain { estimate: 0.0, low: 0.0, high: 0.0 });
        assert!(report.render().contains("No gain") && !report.render().contains("faster"));
    }

    #[test]
    fn a_slower_cell_is_named_even_when_its_collective_gains() {
        let (good, bad) = ([(NATIVE, 120), ("ring", 20)], [(NATIVE, 40), ("tree", 60)]);
        let report = report(&[("allreduce", 8, &good), ("allreduce", 4096, &bad)]);
        assert_eq!(report.collectives[0].total.verdict, Proof::Faster);
        let text = report.render();
        assert!(text.contains("Slower: allreduce, 4 KiB to <8 KiB, 2 ranks on 1 node: tree takes 1.50x"), "{text}");
    }
}
