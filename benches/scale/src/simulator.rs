//! One SimGrid process, which times one call after another.

use crate::{
    cases::{Case, IRREGULAR, Layout},
    messages::Event,
    platform::{self, EAGER_BYTES, LINK_SECONDS, Platform, REDUCE_SECONDS_PER_BYTE, SLOT_SECONDS},
};
use anyhow::{Context, Result, bail, ensure};
use colltune_tunefmt::Kind::{self, *};
use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Child, ChildStdout, Command, Stdio},
};
use tempfile::TempDir;

const SOURCE: &str = include_str!("../simulated/job.c");
/// In the order of `enum collective` in that program.
const COLLECTIVES: [Kind; 9] = [Allgather, Allreduce, Alltoall, Barrier, Bcast, Gather, Reduce, ReduceScatter, Scatter];
const CALL: u64 = 0;
const SCHEDULES: u64 = 1;
const COUNTS: u64 = 2;

/// The simulated program, compiled.
pub struct Job(TempDir);

impl Job {
    pub fn compile() -> Result<Self> {
        let folder = TempDir::new()?;
        fs::write(folder.path().join("job.c"), SOURCE)?;
        let flags = ["-O2", "-Wall", "-Wextra", "-Werror", "job.c", "-o", "job"];
        let status = Command::new("smpicc").args(flags).current_dir(&folder).stdout(Stdio::null()).status();
        ensure!(status.context("cannot run smpicc, which is part of SimGrid")?.success(), "smpicc failed");
        Ok(Self(folder))
    }
}

pub struct Simulator {
    process: Child,
    answers: BufReader<ChildStdout>,
    log: PathBuf,
    warmed_up: Vec<Kind>,
}

impl Simulator {
    pub fn start(job: &Job, platform: Platform, layout: Layout, selector: &str) -> Result<Self> {
        let (folder, log) = (job.0.path(), job.0.path().join("log"));
        fs::write(folder.join("platform.xml"), platform.xml(layout.nodes))?;
        let hosts: Vec<String> = (0..layout.ranks).map(|rank| format!("node{}\n", layout.node_of(rank))).collect();
        fs::write(folder.join("hosts"), hosts.concat())?;
        let mut process = Command::new("smpirun")
            .args([
                "-no-privatize",
                "-np",
                &layout.ranks.to_string(),
                "-hostfile",
                "hosts",
                "-platform",
                "platform.xml",
            ])
            .args(platform::settings().iter().map(|setting| format!("--cfg={setting}")))
            .args([&format!("--cfg=smpi/coll-selector:{selector}"), "--log=root.thres:warning", "./job"])
            .args([REDUCE_SECONDS_PER_BYTE.to_string(), EAGER_BYTES.to_string(), SLOT_SECONDS.to_string()])
            .current_dir(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(&log)?)
            .spawn()
            .context("cannot run smpirun, which is part of SimGrid")?;
        let answers = BufReader::new(process.stdout.take().expect("it is piped"));
        Ok(Self { process, answers, log, warmed_up: Vec::new() })
    }

    /// The seconds of the selector's collective. What it sets up in its first call is not counted.
    pub fn time_call(&mut self, case: &Case) -> Result<f64> {
        let number = |kind| COLLECTIVES.iter().position(|&known| known == kind).context("no such collective");
        // The irregular collectives set up nothing of their own, and a call of theirs can take minutes to simulate.
        let first = if case.is_irregular() { Bcast } else { case.kind };
        if !self.warmed_up.contains(&first) {
            self.ask(&[CALL, number(first)? as u64, 8])?;
            self.warmed_up.push(first);
        }
        let seconds = match IRREGULAR.iter().position(|&known| known == case.kind) {
            None => self.ask(&[CALL, number(case.kind)? as u64, case.bytes])?,
            Some(collective) => {
                let ranks = case.layout.ranks;
                let blocks = (0..ranks * ranks).map(|pair| case.block(pair / ranks, pair % ranks));
                let request = [COUNTS, u64::from(ranks * ranks), collective as u64];
                self.ask(&request.into_iter().chain(blocks).collect::<Vec<_>>())?
            }
        };
        ensure!(seconds >= LINK_SECONDS, "SimGrid's selector returned without sending anything");
        Ok(seconds)
    }

    /// Infinity if they take over `limit` seconds, which also ends the simulator.
    pub fn time_schedules(&mut self, events: &[Vec<Event>], limit: f64) -> Result<f64> {
        let mut words = vec![SCHEDULES, 0, (limit * 1e9) as u64];
        let mut length = events.len() as u64;
        for of_a_rank in events {
            words.push(length);
            length += 3 * of_a_rank.len() as u64;
        }
        words[1] = length;
        words.extend(events.iter().flatten().flat_map(|event| [event.action as u64, event.peer.into(), event.bytes]));
        self.ask(&words)
    }

    fn ask(&mut self, words: &[u64]) -> Result<f64> {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
        let mut answer = String::new();
        if self.process.stdin.as_mut().expect("it is piped").write_all(&bytes).is_ok() {
            self.answers.read_line(&mut answer)?;
        }
        match answer.trim().parse() {
            Ok(seconds) => Ok(seconds),
            Err(_) => {
                bail!("SimGrid failed: {}", fs::read_to_string(&self.log)?.lines().next().unwrap_or("no message"))
            }
        }
    }
}

impl Drop for Simulator {
    /// The program ends when its input does, which `wait` sees to.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
