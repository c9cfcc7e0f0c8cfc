//! The lines with which `colltune run` ends.

use crate::{
    output::{printable, units},
    selection::describe_shape,
};
use colltune_tunefmt::{
    CellKey, Cells, Collective, NATIVE, store,
    summary::{Mode, RunSummary},
};
use std::collections::BTreeMap;

const MOST_COLLECTIVES: usize = 6;

/// One collective over its cells, each weighed by its calls.
#[derive(Default)]
struct Totals<'a> {
    calls: u64,
    undecided_calls: u64,
    calls_by_winner: BTreeMap<&'a str, u64>,
    native_ns: f64,
    winner_ns: f64,
}

pub(super) fn render(summary: &RunSummary) -> String {
    let action = match summary.mode {
        Mode::Tuning => "tuned",
        Mode::Verify => "compared presets on",
        Mode::Shuffle => "shuffled presets on",
        Mode::File | Mode::Idle => "ran",
    };
    let calls = units::count(summary.usage.iter().map(|usage| usage.calls).sum::<u64>(), "collective call");
    let calls = if summary.usage.is_empty() { String::new() } else { format!(", {calls}") };
    let (shape, platform) = (describe_shape(summary.shape), &summary.platform);
    let mut lines = vec![format!("colltune {action} {shape} with {} {}{calls}", platform.host, platform.host_version)];
    lines.extend(collectives(summary));
    lines.extend(remarks(summary));
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n  ") + "\n"
}

fn collectives(summary: &RunSummary) -> Vec<String> {
    let loaded: Cells;
    let cells = if summary.result.is_empty() {
        let files = summary.loaded.iter().filter_map(|path| store::open(path).ok());
        loaded = files.flat_map(|(file, _)| file.cells).collect();
        &loaded
    } else {
        &summary.result
    };
    let mut totals: Vec<_> = totals(summary, cells).into_iter().collect();
    totals.sort_by(|(_, a), (_, b)| b.native_ns.total_cmp(&a.native_ns).then(b.calls.cmp(&a.calls)));
    let shown = &totals[..totals.len().min(MOST_COLLECTIVES)];
    let width = shown.iter().map(|(collective, _)| collective.to_string().len()).max().unwrap_or(0);
    let line = |(collective, totals): &(Collective, Totals)| {
        format!("{collective:width$}  {}: {}", units::count(totals.calls, "call"), totals.verdict())
    };
    let more = Some(totals.len() - shown.len()).filter(|&more| more > 0);
    shown.iter().map(line).chain(more.map(|more| format!("and {}", units::count(more, "more collective")))).collect()
}

fn totals<'a>(summary: &'a RunSummary, cells: &'a Cells) -> BTreeMap<Collective, Totals<'a>> {
    let mut totals = BTreeMap::<_, Totals>::new();
    for usage in &summary.usage {
        let key: &CellKey = &usage.cell;
        let (total, cell) = (totals.entry(key.collective).or_default(), cells.get(key));
        // While tuning, what ran is the race and not its result.
        let winner = match summary.mode {
            Mode::Tuning => cell.and_then(|cell| cell.winner.as_deref()),
            _ => Some(usage.preset.as_str()),
        };
        total.calls += usage.calls;
        match winner {
            Some(winner) => *total.calls_by_winner.entry(winner).or_default() += usage.calls,
            None => total.undecided_calls += usage.calls,
        }
        let times = cell.and_then(|cell| cell.median_ns(NATIVE).zip(cell.median_ns(winner.unwrap_or(NATIVE))));
        if let Some((native_ns, winner_ns)) = times {
            total.native_ns += native_ns * usage.calls as f64;
            total.winner_ns += winner_ns * usage.calls as f64;
        }
    }
    totals
}

impl Totals<'_> {
    fn verdict(&self) -> String {
        let challengers = || self.calls_by_winner.iter().filter(|(preset, _)| **preset != NATIVE);
        let Some((preset, _)) = challengers().max_by_key(|(_, calls)| **calls) else {
            return if self.undecided_calls * 2 > self.calls { "too few to decide" } else { NATIVE }.into();
        };
        let mut verdict = preset.to_string();
        if self.calls_by_winner.len() > 1 {
            verdict += &format!(" and {}", units::count(self.calls_by_winner.len() - 1, "other"));
        }
        if self.winner_ns > 0.0 {
            verdict += &format!(", {} as fast as native", units::ratio(self.native_ns / self.winner_ns));
        }
        verdict
    }
}

fn remarks(summary: &RunSummary) -> Vec<String> {
    let mut remarks = Vec::new();
    if summary.mode == Mode::Tuning && summary.usage.is_empty() {
        remarks.push("no collective was tuned; `colltune profile` shows where the time goes".into());
    }
    if summary.async_progress {
        let core = if summary.spare_core { "had a spare core" } else { "had no spare core, and shared the ranks' own" };
        remarks.push(format!("asynchronous progress {core}"));
    }
    if summary.oversubscribed && summary.mode == Mode::Tuning {
        remarks.push("there were more ranks than cores, so these winners may not suit a normal run".into());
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
mod tests {
    use super::*;
    use colltune_tunefmt::{Cell, Kind, Shape, SizeClass, summary::Usage};

    #[test]
    fn the_gain_weighs_each_cell_by_its_calls() {
        let mut summary = RunSummary { mode: Mode::Tuning, async_progress: true, ..RunSummary::default() };
        for (bytes, calls, native_ns, ring_ns) in [(8, 300, 100, 20), (64, 100, 100, 120)] {
            let collective = Collective::blocking(Kind::Allreduce);
            let cell = CellKey { collective, shape: Shape::one_node(2), size: SizeClass::of(bytes) };
            let times = [(NATIVE, native_ns), ("ring", ring_ns)]
                .map(|(name, ns)| (name.into(), [ns; 20].into_iter().collect()));
            summary.result.insert(cell, Cell::from_evidence(times));
            summary.usage.push(Usage { cell, preset: NATIVE.into(), calls, source: Default::default() });
        }
        let text = render(&summary);
        assert!(text.contains("allreduce  400 calls: ring and 1 other, 2.50x as fast as native"), "{text}");
        assert!(text.contains("no spare core"), "{text}");
    }
}
