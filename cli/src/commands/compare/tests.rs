//! Contests among made-up jobs, whose variables say what they do.

use super::{
    answer::JobAnswer,
    outcome::Showing::{self, *},
    runner::{RunResult, RunsJobs, TimedRun},
    *,
};

/// A job takes 100 s, times the value of each variable. With `FAIL` it fails, and with `WRONG` it miscounts.
#[derive(Default)]
struct MadeUpJobs {
    order: Vec<String>,
    interrupt_at: Option<usize>,
}

impl RunsJobs for MadeUpJobs {
    fn run(&mut self, variant: &JobVariant, _: Duration) -> anyhow::Result<RunResult> {
        self.order.push(variant.variables.keys().map(String::as_str).collect());
        let has = |name| variant.variables.contains_key(name);
        if self.interrupt_at == Some(self.order.len()) {
            return Ok(RunResult::Interrupted);
        }
        if has("FAIL") || has("X") && has("Y") {
            return Ok(RunResult::Failed { cause: "it broke".into(), last_lines: Vec::new() });
        }
        let factor: f64 = variant.variables.values().map(|value| value.parse::<f64>().unwrap_or(1.0)).product();
        let noise = 1.0 + 0.01 * fastrand::Rng::with_seed(self.order.len() as u64).f64();
        let answer = JobAnswer(vec![format!("sum {}", if has("WRONG") { 41 } else { 42 })]);
        Ok(RunResult::Ended(TimedRun { seconds: 100.0 * factor * noise, memory: None }, answer))
    }
}

fn hold(tries: &str, jobs: &mut MadeUpJobs, journal: &mut Journal, budget: Option<Duration>) -> ContestOutcome {
    let variants = Vec::from_iter(tries.split(',').map(|text| JobVariant::parse(text).unwrap()));
    let deadline = budget.map(|budget| Instant::now() + budget);
    let rules = &ContestRules { runs: 6, deadline, limit: None, wants_answer: true, tolerance: 0.0 };
    let ending = Contest { rules, jobs, journal, after_round: &mut |_| (), longest_seconds: None }.hold(&variants);
    ContestOutcome::of(journal, &variants, ending.unwrap(), &["./app".into()])
}

fn compare(tries: &str) -> ContestOutcome {
    hold(tries, &mut MadeUpJobs::default(), &mut Journal::default(), None)
}

fn verdicts(outcomes: &[outcome::VariantOutcome]) -> Vec<Showing> {
    outcomes[1..].iter().map(|outcome| outcome.verdict).collect()
}

#[test]
fn each_variant_gets_its_verdict_and_the_winners_that_fit_are_tried_together() {
    let outcome = compare("A=0.9,A=0.8,B=0.9,C=1,D=1.2,FAIL=0.5,WRONG=0.5");
    assert_eq!(verdicts(&outcome.variants), [Faster, Faster, Faster, NoDifferenceShown, Slower, Dropped, Dropped]);
    assert_eq!(outcome.variants[7].cause.as_deref(), Some("it answered `sum 41`, not `sum 42`"));
    assert!((outcome.together[2].against_host.unwrap().ratio - 0.72).abs() < 0.01);
    assert_eq!(outcome.script, ["export A=0.8", "export B=0.9", "./app"]);
}

#[test]
fn winners_that_fail_together_leave_the_best_alone() {
    let outcome = compare("X=0.9,Y=0.8");
    assert_eq!(verdicts(&outcome.together), [Faster, Dropped]);
    assert_eq!(outcome.script, ["export Y=0.8", "./app"]);
}

#[test]
fn every_variant_takes_every_place_equally_often() {
    let mut jobs = MadeUpJobs::default();
    hold("A=1,B=1", &mut jobs, &mut Journal::default(), None);
    for place in 0..3 {
        let mut taken = Vec::from_iter(jobs.order[1 + place..].iter().step_by(3));
        taken.sort();
        assert_eq!(taken, ["", "", "A", "A", "B", "B"]);
    }
}

#[test]
fn a_stopped_contest_goes_on_from_its_last_whole_round() {
    let (mut jobs, mut journal) = (MadeUpJobs { interrupt_at: Some(7), order: Vec::new() }, Journal::default());
    let stopped = hold("A=0.9", &mut jobs, &mut journal, None);
    assert_eq!((stopped.is_complete, verdicts(&stopped.variants)), (false, vec![TooFewRuns]));
    let out_of_time = hold("A=0.9", &mut MadeUpJobs::default(), &mut journal, Some(Duration::from_secs(150)));
    assert_eq!((out_of_time.is_complete, journal.rounds()), (false, 2));

    let mut jobs = MadeUpJobs::default();
    assert!(hold("A=0.9", &mut jobs, &mut journal, None).is_complete);
    assert_eq!(jobs.order.len(), 1 + 4 * 2);
}

#[test]
fn a_variants_value_stays_text_in_every_format() {
    let outcome = compare("A=<b>|\x1b[2J");
    assert!(outcome.to_markdown().contains(r"| A='\<b\>\|\\u{1b}\[2J' | 6 |"), "{}", outcome.to_markdown());
    assert!(!outcome.to_text().contains("\x1b[2J") && !outcome.to_csv().unwrap().contains(&0x1b));
}
