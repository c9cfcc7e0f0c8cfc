//! The calls of several runs of one job with one tuning file, added up. `--pool` keeps them in a file.

use anyhow::ensure;
use colltune_tunefmt::{Cause, Envelope, TuningFile, summary::RunSummary};
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Serialize, Deserialize)]
pub struct PooledRuns {
    pub runs: u32,
    /// Those of them whose blocks were timed, which version 1 did not do.
    #[serde(default)]
    pub timed_runs: u32,
    /// Of the tuning file.
    checksum: u32,
    /// Its length, usage, coverage, blocks and times are sums over the runs.
    pub summary: RunSummary,
}

impl PooledRuns {
    const ENVELOPE: Envelope = Envelope { magic: *b"COLLRUNS", version: 2, name: "pool of runs" };

    /// `platforms` are what `path` holds. A file's own checksum serves, as it does not change from release to release.
    pub fn new(path: &Path, platforms: &[TuningFile]) -> anyhow::Result<Self> {
        let checksum_of = |bytes: Vec<u8>| bytes.last_chunk().copied().map_or(0, u32::from_le_bytes);
        let checksum = match path.is_file() {
            true => checksum_of(std::fs::read(path)?),
            false => platforms.iter().fold(0, |all, file| all ^ checksum_of(file.to_bytes())),
        };
        Ok(Self { runs: 0, timed_runs: 0, checksum, summary: RunSummary::default() })
    }

    /// A missing or empty file starts a pool.
    pub fn go_on_from(self, path: &Path) -> anyhow::Result<Self> {
        let pool: Self = match Self::ENVELOPE.read(path) {
            Err(error) if matches!(error.cause, Cause::Missing | Cause::Empty) => return Ok(self),
            read => read?,
        };
        let name = path.display();
        ensure!(pool.checksum == self.checksum, "{name}: its runs were of another tuning file; name a new pool");
        Ok(pool)
    }

    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        Ok(Self::ENVELOPE.write(path, self)?)
    }

    pub fn add(&mut self, run: RunSummary) -> anyhow::Result<()> {
        let sum = &mut self.summary;
        if self.runs == 0 {
            let RunSummary { shape, oversubscribed, .. } = run;
            *sum = RunSummary { platform: run.platform.clone(), shape, oversubscribed, ..RunSummary::default() };
        }
        ensure!(
            (&sum.platform, sum.shape, sum.oversubscribed) == (&run.platform, run.shape, run.oversubscribed),
            "this run differs from the earlier ones in its MPI, CPU, ranks or cores, and cannot be pooled with them"
        );
        (self.runs, self.timed_runs) = (self.runs.saturating_add(1), self.timed_runs.saturating_add(1));
        sum.blocks.ns.extend(run.blocks.ns);
        sum.wall_ns = sum.wall_ns.saturating_add(run.wall_ns);
        sum.usage.extend(run.usage);
        sum.coverage.extend(run.coverage);
        for (key, cell) in &run.measured {
            sum.measured.entry(*key).or_default().absorb(cell);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use colltune_tunefmt::Shape;

    #[test]
    fn the_sample_pool_goes_on_only_with_its_own_file_and_job() {
        let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../datasets/formats");
        let open = |file| PooledRuns::new(&samples.join(file), &[]).unwrap().go_on_from(&samples.join("pool-v1.dat"));
        assert!(open("tuning-v2.dat").is_err_and(|error| error.to_string().contains("another tuning file")));
        let mut pool = open("tuning-v1.dat").unwrap();
        let (run, calls) = (pool.summary.clone(), pool.summary.measured.values().next().unwrap().calls());
        assert!(pool.add(RunSummary { shape: Shape::one_node(64), ..run.clone() }).is_err());
        pool.add(run).unwrap();
        assert_eq!((pool.runs, pool.summary.measured.values().next().unwrap().calls()), (3, 2 * calls));
    }
}
