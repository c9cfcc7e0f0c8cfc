//! The Slurm allocation in which `bench` runs, as its variables describe it.

use std::{collections::BTreeSet, fs};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlurmAllocation {
    pub nodes: u32,
    /// What the job asked for, or else one for each core.
    pub ranks_per_node: u32,
}

impl SlurmAllocation {
    /// `cores` are those of a node. Slurm's CPUs may be their hardware threads.
    pub fn from_variables(get: impl Fn(&str) -> Option<String>, cores: Option<u32>) -> Option<Self> {
        // Such as `64(x2),48`.
        let counts = |name: &str| -> Option<Vec<u32>> {
            get(name)?.split(',').map(|item| item.split('(').next()?.trim().parse().ok().filter(|&n| n > 0)).collect()
        };
        let least = |name: &str| counts(name)?.into_iter().min();
        get("SLURM_JOB_ID")?;
        let nodes = least("SLURM_JOB_NUM_NODES")?;
        let asked = least("SLURM_NTASKS_PER_NODE").or_else(|| least("SLURM_NTASKS").and(least("SLURM_TASKS_PER_NODE")));
        let ranks_per_node = match asked {
            Some(count) => count,
            None => {
                let fitting = least("SLURM_JOB_CPUS_PER_NODE")? / least("SLURM_CPUS_PER_TASK").unwrap_or(1);
                fitting.min(cores.unwrap_or(u32::MAX)).max(1)
            }
        };
        Some(Self { nodes, ranks_per_node })
    }
}

/// This node's cores, each counted once however many hardware threads it has.
pub fn local_cores() -> Option<u32> {
    let cpus = fs::read_dir("/sys/devices/system/cpu").ok()?.flatten();
    let siblings = cpus.filter_map(|cpu| fs::read(cpu.path().join("topology/thread_siblings_list")).ok());
    u32::try_from(BTreeSet::from_iter(siblings).len()).ok().filter(|&cores| cores > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranks_per_node(variables: &str, cores: u32) -> Option<u32> {
        let all = format!("JOB_ID=7 JOB_NUM_NODES=3 JOB_CPUS_PER_NODE=128(x2),96 {variables}");
        let get = |name: &str| {
            let name = format!("{}=", name.strip_prefix("SLURM_")?);
            all.split(' ').find_map(|item| item.strip_prefix(&name).map(String::from))
        };
        SlurmAllocation::from_variables(get, Some(cores)).map(|allocation| allocation.ranks_per_node)
    }

    #[test]
    fn a_node_gets_the_ranks_that_the_job_asked_for_or_one_for_each_core() {
        assert_eq!(ranks_per_node("NTASKS_PER_NODE=8 NTASKS=24", 64), Some(8));
        assert_eq!(ranks_per_node("NTASKS=10 TASKS_PER_NODE=4,3(x2)", 64), Some(3));
        assert_eq!(ranks_per_node("TASKS_PER_NODE=128(x2),96", 64), Some(64));
        assert_eq!(ranks_per_node("CPUS_PER_TASK=4", 128), Some(24));
        assert_eq!(SlurmAllocation::from_variables(|_| None, None), None);
    }
}
