//! A made-up machine on which races run as they do in the library.

use colltune_tunefmt::{Cell, Evidence, NATIVE, Query, Shape};
use colltune_tuner::{Experience, Forecast, NextBatch, Purpose, Race, RaceOptions, Score, Stakes};

/// Times with a few percent of jitter, a heavy tail, interruptions, cold first calls and a speed that varies by run.
pub struct MadeUpMachine {
    pub true_ns: Vec<f64>,
    /// How many of each preset's first calls in a run take three times as long.
    pub slow_start: Vec<u64>,
    /// What a cost model says of each preset.
    pub model_ns: Vec<Option<f64>>,
    /// What the counting trials of all runs have shown, as the library would store it.
    pub stored: Vec<Evidence>,
    /// Each preset's calls in this run.
    pub calls: Vec<u64>,
    jitter: f64,
    run_speed: f64,
    random: fastrand::Rng,
}

impl MadeUpMachine {
    pub fn new(true_ns: &[f64], seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self {
            true_ns: true_ns.to_vec(),
            slow_start: vec![0; true_ns.len()],
            model_ns: vec![None; true_ns.len()],
            stored: vec![Evidence::default(); true_ns.len()],
            calls: vec![0; true_ns.len()],
            jitter: 0.02 + 0.13 * random.f64(),
            run_speed: 1.0,
            random,
        }
    }

    /// Three to nine presets, the best taking 0.1 to 500 us and the others up to six times that, most of them less.
    pub fn random(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(!seed);
        let best_ns = 100.0 * 5000f64.powf(random.f64());
        let mut true_ns = vec![best_ns];
        true_ns.extend((0..random.usize(2..9)).map(|_| best_ns * 6f64.powf(random.f64().powi(2))));
        random.shuffle(&mut true_ns);
        Self::new(&true_ns, seed)
    }

    /// Like one node: `native` takes 2 to 4 times the best, and of the eight others about half are slower still.
    /// The cost model is off by a factor of two as often as not.
    pub fn with_a_slow_native(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(!seed);
        let best_ns = 150.0 * 1000f64.powf(random.f64());
        let mut true_ns = vec![best_ns * (2.0 + 2.0 * random.f64()), best_ns];
        true_ns.extend((0..7).map(|_| best_ns * 8f64.powf(random.f64())));
        random.shuffle(&mut true_ns[1..]);
        let mut machine = Self::new(&true_ns, seed);
        for (preset, ns) in true_ns.iter().enumerate().skip(1) {
            machine.model_ns[preset] = Some(ns * machine.normal().exp());
        }
        machine
    }

    /// Starts a run from the stored evidence.
    pub fn start(&mut self) -> Race {
        self.calls.fill(0);
        self.run_speed = (0.05 * self.normal()).exp();
        let best_model_ns = self.model_ns.iter().flatten().copied().fold(f64::INFINITY, f64::min);
        let (key, mut file) =
            (Query::new("bcast".parse().unwrap(), Shape::one_node(2), 8).cell(), Experience::default());
        file.insert(key, (0..).zip(&self.stored).filter_map(|(preset, times)| Score::new(preset, times)));
        let forecast = Forecast::new(&[&file], key);
        let prior = |(preset, ns): (u16, &Option<f64>)| forecast.expect(preset, ns.map(|ns| (ns / best_model_ns).ln()));
        let priors = (0..).zip(&self.model_ns).map(prior).collect();
        Race::new(priors, Purpose::LaterRuns, RaceOptions::default(), 1024, self.random.u64(..))
    }

    /// A run of at most `calls` calls.
    pub fn run(&mut self, calls: usize) -> Race {
        let (mut race, mut made) = (self.start(), 0);
        while made < calls {
            let stakes = Stakes { overhead_ns: 500.0, ..Stakes::default() };
            let NextBatch::Trials(candidates) = race.next_batch(stakes) else { break };
            assert!((1..=stakes.most_trials).contains(&candidates.len()));
            for candidate in candidates.into_iter().take(calls - made) {
                let ns = self.time(candidate);
                if race.record(candidate, Some(ns)) {
                    self.stored[candidate].record(ns);
                }
                made += 1;
            }
        }
        race
    }

    /// What a file of the stored evidence would run.
    pub fn file_winner(&self) -> usize {
        let name = |index: usize| if index == 0 { NATIVE.to_owned() } else { index.to_string() };
        let cell =
            Cell::from_evidence(self.stored.iter().enumerate().map(|(index, times)| (name(index), times.clone())));
        cell.preset().parse().unwrap_or(0)
    }

    fn time(&mut self, preset: usize) -> u64 {
        let mut ns = self.true_ns[preset] * self.run_speed * (self.jitter * self.normal()).exp();
        if self.random.f64() < 0.1 {
            ns /= 1.0 - self.random.f64();
        }
        if self.random.f64() < 0.02 {
            ns += 10_000.0 * 300f64.powf(self.random.f64());
        }
        match self.calls[preset] {
            0 => ns = 5.0 * ns + 20_000.0,
            call if call < self.slow_start[preset] => ns *= 3.0,
            _ => {}
        }
        self.calls[preset] += 1;
        ns as u64
    }

    fn normal(&mut self) -> f64 {
        (0..12).map(|_| self.random.f64()).sum::<f64>() - 6.0
    }
}
