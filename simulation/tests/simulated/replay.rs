//! A job is a function of its seed.

use crate::random_program::RandomProgram;
use colltune_simulation::{JobSpec, for_seeds};

#[test]
fn the_same_seed_gives_the_same_trace_and_another_seed_does_not() {
    for_seeds(2, |seed| {
        let job = JobSpec::new([&[5][..], &[4, 3, 1]][seed as usize % 2], seed).tuning();
        let program = RandomProgram::with_habits(300, 3, 64 << 10, seed);
        let [first, again, other] =
            [seed, seed, !seed].map(|seed| program.clone().run_in(JobSpec { seed, ..job.clone() }));
        assert!(first.calls == again.calls && first.findings.measured == again.findings.measured);
        assert_eq!(first.end_ns, again.end_ns);
        assert!(first.calls != other.calls);
    });
}
