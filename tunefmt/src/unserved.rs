//! The notice for a tuning file that served none of a job's calls.

use crate::{Cores, Shape, TuningFile};
use std::collections::BTreeSet;

const MOST_SHAPES: usize = 4;

/// `file` is all that was loaded from `names`, and `job_shapes` are those of the communicators that made calls.
pub fn notice(names: &[String], file: &TuningFile, job_cores: Cores, job_shapes: &[Shape]) -> String {
    let job_shapes = BTreeSet::from_iter(job_shapes.iter().copied());
    let (mut serving, mut barred) = (BTreeSet::new(), BTreeSet::new());
    for (key, cell) in file.all_cells() {
        if cell.cores.serves(job_cores) { &mut serving } else { &mut barred }.insert(key.shape);
    }
    let mut holds = Vec::new();
    if !serving.is_empty() {
        let others = if serving.is_disjoint(&job_shapes) { "cells" } else { "no winner for those calls in its cells" };
        holds.push(format!("{others} for {}", list(&serving)));
    }
    if !barred.is_empty() {
        let cores = match job_cores {
            Cores::TooFew => "with a core for each rank, which this job lacks",
            _ => "with more ranks than cores, unlike this job",
        };
        holds.push(format!("cells for {} measured {cores}", list(&barred)));
    }
    if !file.rules.is_empty() {
        holds.push("rules that matched no call".into());
    }
    let holds = if holds.is_empty() { "nothing".into() } else { holds.join(", and ") };
    let called = if job_shapes.is_empty() { "no communicator that can be tuned".into() } else { list(&job_shapes) };
    format!(
        "{} served none of this job's calls. It has {holds}; the job made its calls on {called}. \
         To add them, tune this job with --tune and --dump",
        names.join(", ")
    )
}

fn list(shapes: &BTreeSet<Shape>) -> String {
    let mut words: Vec<_> = shapes.iter().take(MOST_SHAPES).map(|&shape| describe_shape(shape)).collect();
    if shapes.len() > MOST_SHAPES {
        words.push(format!("{} more", shapes.len() - MOST_SHAPES));
    }
    match words.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => words.concat(),
    }
}

/// `8 ranks on 2 nodes`, with the fullest node where the ranks are not spread evenly.
pub fn describe_shape(shape: Shape) -> String {
    let plural = |count| if count == 1 { "" } else { "s" };
    let (ranks, nodes) = (shape.ranks, shape.nodes);
    let is_even = ranks.div_ceil(nodes.max(1)) == shape.ranks_per_node;
    let fullest = if is_even { String::new() } else { format!(" (up to {} each)", shape.ranks_per_node) };
    format!("{ranks} rank{} on {nodes} node{}{fullest}", plural(ranks), plural(nodes))
}
