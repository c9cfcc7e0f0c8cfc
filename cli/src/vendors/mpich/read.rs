//! Flattens the tree into rules. Leaves are met in the order in which MPICH tries them, so the first match still wins.

use super::{catalog, predicate::Test};
use crate::vendors::{
    diagnostics::{Diagnostic, Severity, excerpt},
    json::{Json, MAX_DEPTH},
    origin::MpichLeaf,
    reading::RuleCollector,
};
use colltune_algorithms::vendor::Lookup;
use colltune_tunefmt::{Collective, Kind, NATIVE, Rule};
use std::collections::{BTreeMap, BTreeSet};

/// Subtrees that call each other can multiply a small file without end.
const MAX_VISITS: usize = 500_000;

pub fn read(text: &str, reading: &mut RuleCollector) -> Result<(), Diagnostic> {
    let root = Json::parse(text, &mut reading.findings)?;
    let named = root.members()?.iter().filter_map(|(key, tree)| Some((key.trim().strip_prefix("name=")?.trim(), tree)));
    let subtrees: BTreeMap<_, _> = named.collect();
    let newer = !subtrees.is_empty() || text.contains("-intra\"") || text.contains("\"call=");
    if newer {
        reading.warn(None, "this is the newer dialect with named subtrees, on which MPICH up to 5.0.1 aborts");
    }
    let mut walk = Walk {
        reading,
        subtrees: subtrees.clone(),
        called: BTreeSet::new(),
        newer,
        visits: 0,
        covered: BTreeSet::new(),
        is_generic: false,
        falls_through: !newer && text.contains("MPIDI_") && !text.contains("MPIR_"),
    };
    // The collective is filled in by the key that names it.
    let start = Descent { rules: vec![Rule::new(Collective::blocking(Kind::Barrier), NATIVE)], ..Descent::default() };
    if subtrees.is_empty() {
        walk.node(&root, &start)?;
    } else {
        walk.named_subtrees(&root, &start)?;
    }

    let missing: Vec<_> = catalog::all_operations().filter(|operation| !walk.covered.contains(operation)).collect();
    if walk.is_generic && !newer && !missing.is_empty() {
        let (count, some) = (missing.len(), missing[..missing.len().min(4)].join(", "));
        let message = format!(
            "the file replaces MPICH's whole tree and lacks {count} of its operations, such as {some}: MPICH aborts on \
             a call to one"
        );
        reading.warn(None, message);
    }
    Ok(())
}

/// What is known on the way to a node.
#[derive(Clone, Default)]
struct Descent {
    operation: Option<String>,
    /// The calls that get here. None does, for colltune's purposes, if this is empty.
    rules: Vec<Rule>,
    facts: Vec<&'static str>,
    below_call_test: bool,
    depth: usize,
}

struct Walk<'a> {
    reading: &'a mut RuleCollector,
    subtrees: BTreeMap<&'a str, &'a Json>,
    called: BTreeSet<String>,
    newer: bool,
    visits: usize,
    covered: BTreeSet<String>,
    is_generic: bool,
    /// Whether it is the tree of one of the device's layers, which pass a call that they lack to the generic one.
    falls_through: bool,
}

impl Walk<'_> {
    fn fatal(&mut self, line: usize, message: String) {
        self.reading.findings.add(Severity::Fatal, line, message);
    }

    /// Without a `main`, each subtree takes the place of the built-in one of its name.
    fn named_subtrees(&mut self, root: &Json, start: &Descent) -> Result<(), Diagnostic> {
        if self.subtrees.contains_key("main") {
            self.call("main", root.line, start)?;
        } else {
            for (name, tree) in self.subtrees.clone() {
                if let Some(operation) = built_in_subtree(name) {
                    self.called.insert(name.into());
                    self.operation(operation, tree, start)?;
                }
            }
        }
        if self.called.is_empty() {
            let message = "no subtree is called `name=main`, or takes the place of one like `name=bcast-intra-auto`";
            return Err(Diagnostic::fatal(root.line, message));
        }
        for (key, tree) in root.members()? {
            if !key.trim().strip_prefix("name=").is_some_and(|name| self.called.contains(name.trim())) {
                self.reading.warn(tree.line, format!("nothing in this file calls {}: skipped", excerpt(key)));
            }
        }
        Ok(())
    }

    fn call(&mut self, name: &str, line: usize, path: &Descent) -> Result<(), Diagnostic> {
        self.called.insert(name.into());
        if let Some(tree) = self.subtrees.get(name) {
            return self.node(tree, path);
        }
        if built_in_subtree(name).is_none() || path.operation.is_none() {
            return Err(Diagnostic::fatal(line, format!("no subtree is called {}", excerpt(name))));
        }
        self.reading.note(line, format!("{} is MPICH's own choice, and becomes native", excerpt(name)));
        path.rules.iter().try_for_each(|rule| self.reading.push(rule.clone()))
    }

    fn node(&mut self, node: &Json, path: &Descent) -> Result<(), Diagnostic> {
        self.visits += 1 + path.rules.len();
        if path.depth > MAX_DEPTH || self.visits > MAX_VISITS {
            let limits = format!("{MAX_DEPTH} levels or {MAX_VISITS} nodes");
            return Err(Diagnostic::fatal(
                node.line,
                format!("the tree unfolds past the limit of {limits}; does a subtree call itself?"),
            ));
        }
        let path = Descent { depth: path.depth + 1, ..path.clone() };
        if let Some(name) = node.text().and_then(|text| text.strip_prefix("call=")) {
            return self.call(name.trim(), node.line, &path);
        }
        if node.members()?.is_empty() {
            self.fatal(node.line, "this branch is empty, and MPICH aborts while loading it".into());
        }
        self.chain(node.members()?, path)
    }

    /// `rest` holds the calls that no earlier key has taken.
    fn chain(&mut self, branches: &[(String, Json)], mut rest: Descent) -> Result<(), Diagnostic> {
        let mut earlier: Vec<Test> = Vec::new();
        for (index, (written, child)) in branches.iter().enumerate() {
            let (key, line) = (written.split_whitespace().collect::<String>(), child.line);
            if let Some(("algorithm" | "composition", name)) = key.split_once('=') {
                if branches.len() > 1 {
                    self.reading.error(line, format!("{} must be alone in its object", excerpt(written)));
                }
                return self.leaf(name, child, &rest);
            }
            if let Some(operation) = key.strip_prefix("collective=") {
                self.operation(operation, child, &rest)?;
                continue;
            }
            let lax_ranks = rest.below_call_test && !self.newer;
            let Some(test) = Test::parse(&key, line, lax_ranks, self.reading) else {
                // Each build of the newer dialect has its own list of conditions.
                match self.newer {
                    true => self.reading.error(
                        line,
                        format!(
                            "colltune does not know the condition {}, and leaves this branch out",
                            excerpt(written)
                        ),
                    ),
                    false => self.fatal(line, format!("unknown key {}: MPICH aborts while loading", excerpt(written))),
                }
                continue;
            };
            rest.below_call_test |= test.is_per_call() && (test != Test::Any || !key.starts_with("comm_"));
            let reachable = self.check(test, written, line, &earlier, &rest);
            if index + 1 == branches.len() {
                self.check_last(test, written, line, &earlier, &rest);
            }
            let mut inside = Descent { rules: Vec::new(), ..rest.clone() };
            for rule in rest.rules.iter().filter(|_| reachable) {
                inside.rules.extend(test.narrow(rule.clone(), line, self.reading));
            }
            inside.facts.extend(test.fact(true));
            self.node(child, &inside)?;

            rest.facts.extend(test.fact(false).filter(|fact| !rest.facts.contains(fact)));
            if test == Test::Any || test.assumed() == Some(true) {
                rest.rules.clear();
            }
            // Only the widest bound of a measure can hide a later one, so the list stays short.
            if reachable {
                earlier.retain(|&before| !hides(test, before) || test == Test::Any);
                earlier.truncate(MAX_DEPTH);
                earlier.push(test);
            }
        }
        Ok(())
    }

    /// Whether any call gets to this test.
    fn check(&mut self, test: Test, key: &str, line: usize, earlier: &[Test], path: &Descent) -> bool {
        let (key, subject) = (excerpt(key), test.subject());
        match &path.operation {
            None if test.is_per_call() && test != Test::Any => {
                self.fatal(line, format!("{key} stands outside any `collective=`"));
            }
            Some(operation) if !self.newer && !catalog::can_test(operation, subject) => {
                self.reading.error(line, format!("MPICH cannot test {key} for {operation}, and aborts at the call"));
                return false;
            }
            _ => {}
        }
        if test.assumed().is_some() && subject != "comm_type" && !path.rules.is_empty() {
            self.reading
                .note(None, format!("colltune cannot test {subject}, and follows the branch of an ordinary call"));
        }
        let hidden = earlier.iter().any(|&before| hides(before, test));
        if hidden && earlier.contains(&Test::Any) && !self.newer {
            self.fatal(line, format!("{key} follows an `any` key, which must be last: MPICH aborts while loading"));
        } else if hidden {
            self.reading.warn(line, format!("{key} is never reached: an earlier key takes all its calls"));
        }
        !hidden
    }

    fn check_last(&mut self, test: Test, key: &str, line: usize, earlier: &[Test], path: &Descent) {
        let (key, operation) = (excerpt(key), path.operation.as_deref().unwrap_or("the tree"));
        let completes =
            test.fact(true).is_some_and(|fact| earlier.iter().any(|before| before.fact(false) == Some(fact)));
        let problem = match test {
            Test::Any => return,
            Test::Bound { limit, below: true, .. } => {
                format!("{operation} has no branch above {}, after {key}", limit.saturating_sub(1))
            }
            _ => format!("{operation} has no branch for calls that fail {key}"),
        };
        if test.needs_sibling() && !self.newer {
            self.fatal(line, format!("{problem}: MPICH aborts while loading"));
        } else if !completes && !self.falls_through && test.subject() != "comm_type" {
            self.reading.warn(line, format!("{problem}: MPICH aborts on one"));
        }
    }

    fn operation(&mut self, name: &str, tree: &Json, path: &Descent) -> Result<(), Diagnostic> {
        let operation = name.trim_end_matches("-intra").trim_end_matches("-inter");
        if !catalog::all_operations().any(|known| known == operation) {
            self.fatal(tree.line, format!("unknown collective {}: MPICH aborts while loading", excerpt(name)));
            return Ok(());
        }
        self.covered.insert(operation.into());
        let collective = operation.parse().ok().filter(|_| !name.ends_with("-inter"));
        if collective.is_none() {
            self.reading.note(None, "operations that colltune does not tune are skipped");
        }
        let rules =
            path.rules.iter().filter_map(|rule| Some(Rule { collective: collective?, ..rule.clone() })).collect();
        self.node(tree, &Descent { operation: Some(operation.into()), rules, ..path.clone() })
    }

    fn leaf(&mut self, name: &str, parameters: &Json, path: &Descent) -> Result<(), Diagnostic> {
        let (line, quoted) = (parameters.line, excerpt(name));
        let Some(operation) = &path.operation else {
            return Err(Diagnostic::fatal(line, format!("{quoted} stands outside any `collective=`")));
        };
        if name.starts_with("MPIDI_") {
            let layer = if name.starts_with("MPIDI_POSIX") { "CH4_POSIX" } else { "CH4" };
            let variable = format!("MPIR_CVAR_{layer}_COLL_SELECTION_TUNING_JSON_FILE");
            self.reading.warn(line, format!("{quoted} belongs to {variable} and names no algorithm that colltune has"));
            return Ok(());
        }
        self.is_generic = true;
        let parts = name.strip_prefix(&catalog::function_prefix(operation)).and_then(|rest| rest.split_once('_'));
        let known = match parts {
            Some(("inter", _)) => return Ok(()),
            Some(("intra" | "allcomm", algorithm)) => catalog::introduced(operation, algorithm).map(|r| (algorithm, r)),
            _ => None,
        };
        match known {
            Some((algorithm, release)) => self.check_use(operation, algorithm, release, line, path),
            None if self.newer => {}
            None => {
                self.fatal(line, format!("unknown algorithm {quoted} for {operation}: MPICH aborts while loading"));
                return Ok(());
            }
        }
        let keys = parameters.members()?;
        for (key, value) in keys.iter().filter(|(key, _)| !key.contains('=')) {
            self.reading
                .warn(value.line, format!("{} sets nothing: a parameter is written `\"k=2\": {{}}`", excerpt(key)));
        }
        for rule in &path.rules {
            let leaf = MpichLeaf::new(rule.collective, name, keys.iter().map(|(key, _)| key.as_str()));
            let described = leaf.to_string();
            let found = match leaf.lookup(rule.collective.kind) {
                Lookup::NoSuchAlgorithm if known.is_some() => Lookup::NoCounterpart,
                found => found,
            };
            let preset = self.reading.preset(line, &described, found).into();
            self.reading.push(Rule { preset, origin: Some(described), ..rule.clone() })?;
        }
        Ok(())
    }

    fn check_use(&mut self, operation: &str, algorithm: &str, (major, minor): (u32, u32), line: usize, path: &Descent) {
        if (major, minor) > catalog::OLDEST && !self.newer {
            self.reading
                .note(line, format!("{operation} {algorithm} needs MPICH {major}.{minor}; older releases abort"));
        } else if algorithm == "dissemination" {
            self.reading.note(line, "from MPICH 4.1 this barrier is called k_dissemination, and the old name aborts");
        }
        // The algorithm returns at once from a call with no data.
        if !path.rules.is_empty() && path.rules.iter().all(|rule| rule.max_bytes == 0) {
            return;
        }
        const IMPLIED: [(&str, &str); 2] =
            [("is_op_built_in=yes", "is_commutative=yes"), ("is_node_consecutive=yes", "comm_hierarchy=parent")];
        let holds = |guard: &&str| path.facts.iter().any(|fact| fact == guard || IMPLIED.contains(&(fact, guard)));
        if let Some(guard) = catalog::guards(operation, algorithm).iter().find(|guard| !holds(guard)) {
            let needed = if *guard == "count=any" { "after `count<pow2`".into() } else { format!("under `{guard}`") };
            self.reading.warn(line, format!("{operation} {algorithm} is safe only {needed}, and MPICH does not check"));
        }
    }
}

/// The operation that a built-in subtree serves: `bcast-intra` for `bcast-intra-auto`.
fn built_in_subtree(name: &str) -> Option<&str> {
    let served = name.strip_suffix("-auto").unwrap_or(name);
    let operation = served.strip_suffix("-intra").or(served.strip_suffix("-inter")).unwrap_or(served);
    catalog::all_operations().any(|known| known == operation).then_some(served)
}

/// Whether every call that would pass `later` has passed `earlier`.
fn hides(earlier: Test, later: Test) -> bool {
    match (earlier, later) {
        (Test::Any, _) => true,
        (Test::Bound { measure, limit, below: true }, Test::Bound { measure: same, limit: within, below: true }) => {
            measure == same && within <= limit
        }
        _ => earlier == later,
    }
}
