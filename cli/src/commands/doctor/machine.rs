//! Judges what the ranks found.

use super::findings::Checkup;
use crate::{driver::RankProcess, launch::Launcher, output::units, selection::describe_shape};
use colltune_tunefmt::summary::RunSummary;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

const MOST_NODES_NAMED: usize = 4;

/// Whether every rank has the library. A probe that `replaces_a_script` cannot see what that script would start.
pub fn check_reach(
    processes: &[RankProcess],
    library: Option<&Path>,
    replaces_a_script: bool,
    findings: &mut Checkup,
) -> bool {
    let without: Vec<_> = processes.iter().filter(|process| !process.is_preloaded).collect();
    let (ranks, library) = (units::count(processes.len(), "rank"), library.unwrap_or(Path::new("")).display());
    if without.is_empty() {
        let reached = if replaces_a_script { "the script of each rank" } else { "every rank" };
        findings.ok("library", format!("{library} reaches {reached} ({ranks})"));
        return true;
    }
    let nodes = BTreeSet::from_iter(without.iter().map(|process| process.node.as_str()));
    let more = if nodes.len() > MOST_NODES_NAMED { " and others" } else { "" };
    let nodes = nodes.into_iter().take(MOST_NODES_NAMED).collect::<Vec<_>>().join(", ");
    findings.problem(
        "library",
        format!(
            "it is missing in {} of {ranks}, on {nodes}{more}; a job in which only some have it cannot start",
            without.len()
        ),
        format!("make sure that these nodes see {library}, and that no wrapper on the line replaces LD_PRELOAD"),
    );
    false
}

pub fn check_host(summary: &RunSummary, processes: &[RankProcess], findings: &mut Checkup) {
    let libmpi = BTreeSet::from_iter(processes.iter().filter_map(|process| process.libmpi.as_deref()));
    let (platform, libmpi) = (&summary.platform, Vec::from_iter(libmpi).join(", "));
    findings.ok(
        "host",
        format!("{} {} ({libmpi}), {}", platform.host, platform.host_version, describe_shape(summary.shape)),
    );
    if summary.gpu {
        findings.warning(
            "GPU",
            "the host accepts buffers of a GPU whose driver colltune cannot ask, so only barriers are tuned",
            "if the program passes no GPU memory to collectives, set COLLTUNE_HOST_BUFFERS=1",
        );
    }
    if summary.ranks_with_other_settings > 0 {
        findings.warning(
            "variables",
            format!(
                "{} saw other settings than rank 0, whose values all use",
                units::count(summary.ranks_with_other_settings, "rank")
            ),
            "set each variable once, for the whole job",
        );
    }
    if summary.shape.ranks_per_node < 2 {
        findings.ok("shared memory", "not needed, with one rank on each node");
    } else if !summary.gpu {
        check_transports(summary, findings);
    }
}

fn check_transports(summary: &RunSummary, findings: &mut Checkup) {
    if summary.shared_memory {
        findings.ok("shared memory", "the ranks of a node share a segment");
    } else {
        findings.warning(
            "shared memory",
            "the ranks could not share a segment, so the fastest presets are out",
            "run the ranks of a node as one user, in containers that share the node's network, with 4 MiB free for each",
        );
    }
    if summary.single_copy {
        return findings.ok("single copy", "ranks may read each other's memory");
    }
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let advice = match scope.trim() {
        "" | "0" => {
            "in a container, allow process_vm_readv and share the PID namespace (Docker: --cap-add SYS_PTRACE)".into()
        }
        scope => format!("ask for the sysctl kernel.yama.ptrace_scope=0; on this node it is {scope}"),
    };
    findings.warning(
        "single copy",
        "ranks may not read each other's memory, which slows messages from 256 KiB up",
        advice,
    );
}

fn cpus(process: &RankProcess) -> BTreeSet<usize> {
    (0..32 * process.cpus.len()).filter(|cpu| process.cpus[cpu / 32] >> (cpu % 32) & 1 == 1).collect()
}

pub fn check_cores(
    summary: &RunSummary,
    processes: &[RankProcess],
    launcher: Option<Launcher>,
    threads: usize,
    findings: &mut Checkup,
) {
    let mut nodes = BTreeMap::<&str, Vec<_>>::new();
    for process in processes {
        nodes.entry(&process.node).or_default().push(cpus(process));
    }
    let union = |ranks: &[BTreeSet<usize>]| BTreeSet::from_iter(ranks.iter().flatten()).len();
    let loads = nodes.iter().map(|(node, ranks)| (*node, ranks.len(), union(ranks)));
    let Some((node, ranks, cpus)) = loads.max_by_key(|&(_, ranks, cpus)| 1024 * ranks / cpus.max(1)) else { return };
    let load = format!("{} on {} of {node}", units::count(ranks, "rank"), units::count(cpus, "CPU"));
    let is_crowded = ranks > cpus || summary.oversubscribed;
    if is_crowded {
        let found = format!("{load}; times taken so do not hold for a normal run");
        findings.warning("oversubscription", found, "start fewer ranks on each node, or give the job more cores");
    } else if ranks.saturating_mul(threads) > cpus {
        let found = format!("{load}, each with OMP_NUM_THREADS={threads}");
        findings.warning(
            "oversubscription",
            found,
            format!("set OMP_NUM_THREADS={}, or start fewer ranks", cpus / ranks),
        );
    } else {
        findings.ok("oversubscription", format!("none: at most {load}"));
    }

    let overlaps = |ranks: &Vec<BTreeSet<usize>>| ranks.iter().map(BTreeSet::len).sum::<usize>() > union(ranks);
    if !nodes.values().any(overlaps) {
        findings.ok("binding", "each rank has CPUs of its own");
    } else if !is_crowded {
        let advice = match launcher {
            _ if summary.platform.host.starts_with("Intel") => "set I_MPI_PIN=1",
            Some(Launcher::Hydra) => "add -bind-to core",
            Some(Launcher::OpenMpi) => "add --bind-to core",
            Some(Launcher::Microsoft) => "add -affinity",
            Some(Launcher::Srun) => "add --cpu-bind=cores",
            None => "have the launcher bind each rank to a core",
        };
        findings.warning("binding", "ranks can move between CPUs, and the best preset moves with them", advice);
    }
    if summary.async_progress && !summary.spare_core {
        findings.warning(
            "progress thread",
            "no core is spare, so it runs only while a rank sleeps or by taking time from one",
            "leave a core free on each node and name it in I_MPI_ASYNC_PROGRESS_PIN, or unset I_MPI_ASYNC_PROGRESS",
        );
    }
}

#[cfg(test)]
mod tests {
    use super::{super::findings::Level, *};

    fn warnings(masks: &[u32], threads: usize) -> Vec<String> {
        let process = |&mask: &u32| RankProcess { node: "n".into(), cpus: vec![0, mask], ..RankProcess::default() };
        let (processes, mut findings) = (Vec::from_iter(masks.iter().map(process)), Checkup::default());
        check_cores(&RunSummary::default(), &processes, None, threads, &mut findings);
        findings
            .findings
            .into_iter()
            .filter(|finding| finding.level != Level::Ok)
            .map(|finding| finding.check)
            .collect()
    }

    #[test]
    fn cores_are_judged_by_what_the_ranks_may_really_use() {
        assert!(warnings(&[0b0011, 0b1100], 2).is_empty());
        assert_eq!(warnings(&[0b11, 0b11], 1), ["binding"]);
        assert_eq!(warnings(&[0b01, 0b01], 1), ["oversubscription"]);
        assert_eq!(warnings(&[0b01, 0b10], 4), ["oversubscription"]);
    }
}
