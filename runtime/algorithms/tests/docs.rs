//! The list at the end of `docs/presets.md` is the table of presets. `UPDATE_DOCS=1` rewrites it.

use colltune_algorithms::{Preset, presets_for};
use colltune_tunefmt::Kind;
use std::{env, fs};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/presets.md");
const HEADER: &str = "| Collective | Transport | Presets |\n| --- | --- | --- |\n";

fn entry(preset: &Preset) -> String {
    let mark = |applies, mark| if applies { mark } else { "" };
    let marks = [mark(preset.commutative_only, "†"), mark(preset.one_node_only, "‡"), mark(!preset.is_raced, "§")];
    format!("`{}`{}", preset.name, marks.concat())
}

/// A kind's presets by transport.
fn groups(kind: Kind) -> Vec<(&'static str, Vec<String>)> {
    let mut groups: Vec<(&str, Vec<String>)> = Vec::new();
    for preset in presets_for(kind).iter().filter(|preset| !preset.is_native()) {
        let transport = if preset.is_hierarchical() { "hierarchical" } else { preset.transport.name() };
        match groups.iter_mut().find(|(known, _)| *known == transport) {
            Some((_, entries)) => entries.push(entry(preset)),
            None => groups.push((transport, vec![entry(preset)])),
        }
    }
    groups
}

/// Kinds that have the same presets share their rows.
fn table() -> String {
    let mut text = String::new();
    for kind in Kind::ALL {
        let alike: Vec<Kind> = Kind::ALL.into_iter().filter(|&other| groups(other) == groups(kind)).collect();
        if alike[0] == kind {
            let mut label = alike.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", ");
            for (transport, entries) in groups(kind) {
                text += &format!("| {} | {transport} | {} |\n", std::mem::take(&mut label), entries.join(" "));
            }
        }
    }
    text
}

#[test]
fn the_manual_lists_every_preset_with_its_restrictions() {
    let page = fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let (prose, listed) = page.split_once(HEADER).unwrap_or((&page, ""));
    let table = table();
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, [prose, HEADER, &table].concat()).unwrap();
    } else {
        assert!(listed == table, "docs/presets.md is out of date: run this test with UPDATE_DOCS=1");
    }
}

#[test]
fn no_collective_has_two_presets_of_one_name() {
    for kind in Kind::ALL {
        let mut names: Vec<&str> = presets_for(kind).iter().map(|preset| preset.name).collect();
        names.sort_unstable();
        assert!(names.is_sorted_by(|a, b| a < b), "{}: {names:?}", kind.name());
    }
}
