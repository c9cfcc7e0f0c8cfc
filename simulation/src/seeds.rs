//! All chance in a simulated job comes from its seed.

const ONLY_SEED: &str = "SIMULATION_SEED";
const SEED_FACTOR: &str = "SIMULATION_SEED_FACTOR";

/// A random word that depends on nothing but these, so that all ranks can draw the same one.
pub fn mix(words: &[u64]) -> u64 {
    let mut mixed = 0;
    for word in words {
        mixed = fastrand::Rng::with_seed(mixed ^ word).u64(..);
    }
    mixed
}

fn number_in(variable: &str) -> Option<u64> {
    let text = std::env::var(variable).ok()?;
    Some(text.trim().parse().unwrap_or_else(|_| panic!("{variable}={text} is no whole number")))
}

struct ReplayHint(u64);

impl Drop for ReplayHint {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("to replay this failure, run the test with {ONLY_SEED}={}", self.0);
        }
    }
}

/// Runs `test` with the first `count` seeds, and names the seed of a failure. `SIMULATION_SEED_FACTOR` multiplies the
/// count, and `SIMULATION_SEED` gives the one seed to run instead.
pub fn for_seeds(count: u64, test: impl Fn(u64)) {
    let seeds = match number_in(ONLY_SEED) {
        Some(seed) => vec![seed],
        None => (0..count * number_in(SEED_FACTOR).unwrap_or(1).max(1)).collect(),
    };
    for seed in seeds {
        let _hint = ReplayHint(seed);
        test(seed);
    }
}
