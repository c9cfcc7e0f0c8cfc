//! Applies the rules of structure to this workspace.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::Command;

use colltune_structure::{SourceTree, circles, namesakes};
use serde_json::Value;

struct Target {
    root: PathBuf,
    /// Whether it is a library or a program, outside `tests/`, `benches/` and `simulation/`.
    is_product: bool,
}

fn targets() -> Vec<Target> {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let workspace = Path::new(metadata["workspace_root"].as_str().unwrap());
    let mut targets = Vec::new();
    for package in metadata["packages"].as_array().unwrap() {
        for target in package["targets"].as_array().unwrap() {
            let root = PathBuf::from(target["src_path"].as_str().unwrap());
            let mut folders = root.strip_prefix(workspace).unwrap().iter();
            let is_product = !folders.any(|folder| folder == "tests" || folder == "benches" || folder == "simulation");
            targets.push(Target { root, is_product });
        }
    }
    assert!(targets.iter().any(|target| target.is_product && target.root.ends_with("runtime/engine/src/lib.rs")));
    targets
}

fn assert_none(findings: &[impl Display]) {
    let lines: Vec<String> = findings.iter().map(ToString::to_string).collect();
    assert!(lines.is_empty(), "\n{}\n", lines.join("\n"));
}

#[test]
fn modules_depend_one_way() {
    let mut found = Vec::new();
    for target in targets() {
        found.extend(circles(&SourceTree::read(&target.root).unwrap()));
    }
    assert_none(&found);
}

#[test]
fn no_two_types_have_the_same_name() {
    let products = targets().into_iter().filter(|target| target.is_product);
    let crates: Vec<SourceTree> = products.map(|target| SourceTree::read(&target.root).unwrap()).collect();
    assert_none(&namesakes(&crates));
}
