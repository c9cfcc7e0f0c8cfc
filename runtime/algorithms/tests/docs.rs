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

fn rows(kind: Kind) -> String {
    let mut groups: Vec<(&str, Vec<String>)> = Vec::new();
    for preset in presets_for(kind).iter().filter(|preset| !preset.is_native()) {
        let transport = if preset.is_hierarchical() { "hierarchical" } else { preset.transport.name() };
        match groups.iter_mut().find(|(known, _)| *known == transport) {
            Some((_, entries)) => entries.push(entry(preset)),
            None => groups.push((transport, vec![entry(preset)])),
        }
    }
    let labels = std::iter::once(kind.name()).chain(std::iter::repeat(""));
    let row = |(label, (transport, entries)): (&str, (&str, Vec<String>))| {
        format!("| {label} | {transport} | {} |\n", entries.join(" "))
    };
    labels.zip(groups).map(row).collect()
}

#[test]
fn the_manual_lists_every_preset_with_its_restrictions() {
    let page = fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let (prose, listed) = page.split_once(HEADER).unwrap_or((&page, ""));
    let table = Kind::ALL.map(rows).concat();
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
