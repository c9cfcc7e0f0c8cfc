//! Finds the modules that a module depends on, by following its paths through imports and re-exports.

use std::collections::{BTreeMap, BTreeSet};

use crate::contents::Segments;
use crate::tree::SourceTree;

/// The modules that `user` depends on, each with one of the paths that lead there.
pub fn dependencies(tree: &SourceTree, user: &Segments) -> BTreeMap<Segments, Segments> {
    let contents = &tree.modules[user].contents;
    let imports = contents.imports.iter().map(|(_, path)| path).chain(&contents.globs);
    // A single word may be a variable that has a submodule's name. If it comes from elsewhere, it does so by an import,
    // which is counted already, or by a glob.
    let mentions = contents.mentions.iter().filter(|path| {
        path.len() > 1 || (!contents.globs.is_empty() && !tree.modules.contains_key(&[&user[..], path].concat()))
    });
    let mut found = BTreeMap::new();
    for path in imports.chain(mentions) {
        let mut search = Search { tree, user, pending: BTreeSet::new(), ends: BTreeSet::new() };
        search.follow(user, path);
        for module in search.ends {
            found.entry(module).or_insert_with(|| path.clone());
        }
    }
    found.remove(user);
    found
}

struct Search<'a> {
    tree: &'a SourceTree,
    user: &'a Segments,
    /// The names that are being looked up, each in its module. Globs may import each other, and `use name::name`
    /// imports a name that begins its own path.
    pending: BTreeSet<(Segments, String)>,
    ends: BTreeSet<Segments>,
}

impl Search<'_> {
    /// Follows `path`, as it is written in `module`. A path into another crate leads nowhere.
    fn follow(&mut self, module: &[String], path: &[String]) {
        // A module that encloses the user counts only if it defines the name, and not if it merely passes it on.
        if !self.user.starts_with(module) {
            self.ends.insert(module.to_vec());
            return;
        }
        let Some((first, rest)) = path.split_first() else { return };
        match first.as_str() {
            "crate" => self.follow(&[], rest),
            "self" => self.follow(module, rest),
            "super" => self.follow(&module[..module.len().saturating_sub(1)], rest),
            _ => self.look_up(module, first, rest),
        }
    }

    fn look_up(&mut self, module: &[String], name: &String, rest: &[String]) {
        let contents = &self.tree.modules[module].contents;
        let submodule = [module, std::slice::from_ref(name)].concat();
        let is_submodule = self.tree.modules.contains_key(&submodule);
        if is_submodule {
            self.follow(&submodule, rest);
            // A function may have a submodule's name, but a path cannot go on through it.
            if !rest.is_empty() {
                return;
            }
        }
        if contents.defined.contains(name) {
            self.ends.insert(module.to_vec());
            return;
        }
        let question = (module.to_vec(), name.clone());
        if !self.pending.insert(question.clone()) {
            return;
        }
        let mut is_named = is_submodule;
        for (_, path) in contents.imports.iter().filter(|(imported, _)| imported == name) {
            is_named = true;
            self.follow(module, &[path, rest].concat());
        }
        if !is_named {
            for glob in &contents.globs {
                let earlier_ends = std::mem::take(&mut self.ends);
                self.follow(module, &[glob, std::slice::from_ref(name), rest].concat());
                self.ends.retain(|end| has_name(self.tree, end, name));
                self.ends.extend(earlier_ends);
            }
        }
        self.pending.remove(&question);
    }
}

/// Whether `name` is a module or an item anywhere inside `outer`, so that a glob can have taken it from there.
fn has_name(tree: &SourceTree, outer: &[String], name: &String) -> bool {
    let mut inside = tree.modules.iter().filter(|(path, _)| path.starts_with(outer));
    inside.any(|(path, module)| path.last() == Some(name) || module.contents.defined.contains(name))
}
