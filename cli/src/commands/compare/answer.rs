//! The lines of a job's output that every run must repeat.

use serde::{Deserialize, Serialize};

/// An answer is a few lines. Past this, the text that marks it is surely too common.
pub const MOST_LINES: usize = 10_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobAnswer(pub Vec<String>);

impl JobAnswer {
    /// How another run's answer differs, if it does. Numbers may differ by `tolerance` times the larger.
    pub fn difference(&self, other: &Self, tolerance: f64) -> Option<String> {
        if self.0.len() != other.0.len() {
            return Some(format!("the lines of its answer number {}, not {}", other.0.len(), self.0.len()));
        }
        let first_difference = |ours: &[String], theirs: &[String]| {
            let (ours, theirs) = ours.iter().zip(theirs).find(|(ours, theirs)| !agree(ours, theirs, tolerance))?;
            Some(format!("it answered `{}`, not `{}`", theirs.trim(), ours.trim()))
        };
        let as_printed = first_difference(&self.0, &other.0)?;
        // Several ranks print in any order.
        let [mut ours, mut theirs] = [self.0.clone(), other.0.clone()];
        ours.sort();
        theirs.sort();
        first_difference(&ours, &theirs).map(|_| as_printed)
    }
}

fn agree(ours: &str, theirs: &str, tolerance: f64) -> bool {
    let words = |line| {
        Vec::from_iter(
            str::split(line, |c: char| !c.is_alphanumeric() && !"+-.".contains(c)).filter(|word| !word.is_empty()),
        )
    };
    // Fortran writes D before the exponent of a double.
    let number = |word: &str| {
        word.trim_end_matches('.').replace(['D', 'd'], "e").parse::<f64>().ok().filter(|number| number.is_finite())
    };
    let are_close = |(ours, theirs): (&&str, &&str)| {
        ours == theirs
            || number(ours).zip(number(theirs)).is_some_and(|(a, b)| (a - b).abs() <= tolerance * a.abs().max(b.abs()))
    };
    let (ours, theirs) = (words(ours), words(theirs));
    ours.len() == theirs.len() && ours.iter().zip(&theirs).all(are_close)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_agree_up_to_rounding_spacing_and_the_order_of_lines() {
        let differs = |ours: &str, theirs: &str| {
            let [ours, theirs] = [ours, theirs].map(|text| JobAnswer(text.lines().map(String::from).collect()));
            ours.difference(&theirs, 1e-8).is_some()
        };
        assert!(!differs("E=-3.18952910171, 4 steps.", "E = -0.318952910174D+01,\t4 steps.\r"));
        assert!(!differs("rank 0: 1.5\nrank 1: 2", "rank 1: 2\nrank 0: 1.5"));
        for other in ["E -3.1896", "E 3.1895", "E NaN", "E inf", "F -3.1895", "E", "", "E -3.1895\nE -3.1895"] {
            assert!(differs("E -3.1895", other), "{other}");
        }
    }
}
