//! Finds modules that depend on each other.
//!
//! Each module is judged by itself. Its parts are its submodules, each with all that lies below it, and its own file.
//! No chain of dependencies may lead from a part back to that part.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;

use crate::contents::Segments;
use crate::resolve::dependencies;
use crate::tree::SourceTree;

/// Modules of which each uses the next, and the last uses the first.
#[derive(Debug)]
pub struct Circle {
    /// Their paths, such as `crate::tuning::cell`.
    pub modules: Vec<String>,
    /// For each of them, a file and a path in it by which it uses the next.
    pub evidence: Vec<String>,
}

impl fmt::Display for Circle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "a circle: {} -> {}", self.modules.join(" -> "), self.modules[0])?;
        for line in &self.evidence {
            write!(out, "\n    {line}")?;
        }
        Ok(())
    }
}

/// For each part of one module, the parts that it uses, with the evidence.
type Graph = BTreeMap<String, BTreeMap<String, String>>;

/// The shortest circle through every module that lies on one.
pub fn circles(tree: &SourceTree) -> Vec<Circle> {
    let mut found = Vec::new();
    for graph in graphs(tree).values() {
        let mut reported = BTreeSet::new();
        for start in graph.keys() {
            let Some(modules) = shortest_circle(graph, start) else { continue };
            if !reported.insert(BTreeSet::from_iter(modules.clone())) {
                continue;
            }
            let successors = modules.iter().cycle().skip(1);
            let evidence = modules.iter().zip(successors).map(|(user, used)| graph[user][used].clone()).collect();
            found.push(Circle { modules, evidence });
        }
    }
    found
}

/// Enters each dependency in the graph of the innermost module that holds both of its ends.
fn graphs(tree: &SourceTree) -> BTreeMap<Segments, Graph> {
    let mut graphs: BTreeMap<Segments, Graph> = BTreeMap::new();
    for (user, module) in &tree.modules {
        for (used, path) in dependencies(tree, user) {
            let depth = user.iter().zip(&used).take_while(|(left, right)| left == right).count();
            let graph = graphs.entry(user[..depth].to_vec()).or_default();
            let uses = graph.entry(part_name(user, depth)).or_default();
            let evidence = format!("{} uses {}", module.file.display(), path.join("::"));
            uses.entry(part_name(&used, depth)).or_insert(evidence);
        }
    }
    graphs
}

/// The part in which `module` lies, of the module that encloses it at `depth`.
fn part_name(module: &[String], depth: usize) -> String {
    let mut segments = vec!["crate"];
    segments.extend(module.iter().take(depth + 1).map(String::as_str));
    segments.join("::")
}

fn shortest_circle(graph: &Graph, start: &String) -> Option<Vec<String>> {
    let mut reached = BTreeSet::new();
    let mut chains = VecDeque::from([vec![start.clone()]]);
    while let Some(chain) = chains.pop_front() {
        let Some(uses) = graph.get(&chain[chain.len() - 1]) else { continue };
        if uses.contains_key(start) {
            return Some(chain);
        }
        for next in uses.keys() {
            if reached.insert(next) {
                chains.push_back([&chain[..], std::slice::from_ref(next)].concat());
            }
        }
    }
    None
}
