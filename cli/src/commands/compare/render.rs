//! A comparison as text, Markdown and CSV.

use super::outcome::{ContestOutcome, Showing, VariantOutcome};
use crate::output::{Csv, Table, Tone, printable, units};

const TITLES: [&str; 7] = ["variant", ">runs", ">time", ">against the host", "result", ">page faults", ">peak memory"];
const TOGETHER: &str = "The best variant and the winners together, in new runs:";

impl VariantOutcome {
    fn result(&self) -> String {
        match self.verdict {
            Showing::Baseline => String::new(),
            Showing::Faster => "faster".into(),
            Showing::Slower => "slower".into(),
            Showing::NoDifferenceShown => "no difference shown".into(),
            Showing::TooFewRuns => "too few runs".into(),
            Showing::Dropped => "dropped".into(),
        }
    }

    fn fields(&self) -> [String; TITLES.len()] {
        let change = |ratio: f64| format!("{:+.1}%", 100.0 * (ratio - 1.0));
        let against =
            self.against_host.map(|it| format!("{} ({} to {})", change(it.ratio), change(it.low), change(it.high)));
        [
            Some(self.name.clone()),
            Some(self.run_seconds.len().to_string()),
            self.seconds.map(|seconds| units::nanoseconds(1e9 * seconds)),
            against,
            Some(self.result()),
            self.page_faults.map(|faults| format!("{faults:.0}")),
            self.peak_bytes.map(|bytes| units::bytes(bytes as u64)),
        ]
        .map(Option::unwrap_or_default)
    }
}

impl ContestOutcome {
    fn remarks(&self) -> Vec<String> {
        let all = self.variants.iter().chain(&self.together);
        let dropped = all.filter_map(|each| Some(format!("{} was dropped: {}.", each.name, each.cause.as_ref()?)));
        let reading =
            "Times are medians, from launch to exit. A table's intervals all hold at once with 95% confidence.";
        let conclusion = match self.script[..] {
            [] => "Nothing is shown to beat the host alone.",
            _ => "For the job script:",
        };
        dropped.chain([reading.into()]).chain(self.warnings.iter().cloned()).chain([conclusion.into()]).collect()
    }

    /// Lays the parts out with a format's own tables, paragraphs and code.
    fn lay_out(&self, table: fn(&[VariantOutcome]) -> String, paragraph: fn(&str) -> String, gap: &str) -> String {
        let mut text = table(&self.variants) + "\n";
        if !self.together.is_empty() {
            text += &format!("{TOGETHER}\n\n{}\n", table(&self.together));
        }
        text += &Vec::from_iter(self.remarks().iter().map(|remark| paragraph(remark) + "\n")).join(gap);
        if !self.script.is_empty() {
            text.push('\n');
        }
        text + &self.script.iter().map(|line| format!("    {}\n", printable(line))).collect::<String>()
    }

    pub fn to_text(&self) -> String {
        let table = |outcomes: &[VariantOutcome]| {
            let mut table = Table::new(&TITLES);
            for outcome in outcomes {
                let tone = match outcome.verdict {
                    Showing::Faster => Tone::Good,
                    Showing::Slower | Showing::Dropped => Tone::Bad,
                    _ => Tone::Plain,
                };
                table.row(outcome.fields().map(|field| tone.on(field)));
            }
            table.to_string()
        };
        self.lay_out(table, |text| printable(text).into(), "")
    }

    pub fn to_markdown(&self) -> String {
        let table = |outcomes: &[VariantOutcome]| {
            let rule = TITLES.map(|title| if title.starts_with('>') { "---:" } else { "---" }.to_owned());
            let rows = outcomes.iter().map(|outcome| outcome.fields().map(|field| escaped(&field)));
            let rows = [TITLES.map(|title| title.trim_start_matches('>').to_owned()), rule].into_iter().chain(rows);
            rows.map(|row| format!("| {} |\n", row.join(" | "))).collect()
        };
        self.lay_out(table, escaped, "\n")
    }

    pub fn to_csv(&self) -> anyhow::Result<Vec<u8>> {
        let columns = [
            "stage",
            "variant",
            "runs",
            "result",
            "cause",
            "seconds",
            "ratio",
            "ratio_low",
            "ratio_high",
            "page_faults",
            "peak_bytes",
        ];
        let mut csv = Csv::new(&columns)?;
        for (stage, outcomes) in [("singly", &self.variants), ("together", &self.together)] {
            for each in outcomes {
                let words = [
                    stage.into(),
                    each.name.clone(),
                    each.run_seconds.len().to_string(),
                    each.result(),
                    each.cause.clone().unwrap_or_default(),
                ];
                let ratios = each.against_host.map_or([None; 3], |it| [it.ratio, it.low, it.high].map(Some));
                let numbers = [each.seconds].into_iter().chain(ratios).chain([each.page_faults, each.peak_bytes]);
                csv.row(
                    words
                        .into_iter()
                        .chain(numbers.map(|number| number.map_or(String::new(), |number| number.to_string()))),
                )?;
            }
        }
        csv.finish()
    }
}

/// Text in which Markdown finds no markup.
fn escaped(text: &str) -> String {
    let with_escape = |c: char| "\\`*_[]<>|&~$#".contains(c).then_some('\\').into_iter().chain([c]);
    printable(text).chars().flat_map(with_escape).collect()
}
