//! Finds the presets that take a place in races and win nowhere, neither in the study nor in the recorded timings.

use crate::{recorded, times::Times};
use anyhow::Result;
use colltune_algorithms::{Preset, PresetId, Transport, presets};
use std::collections::BTreeMap;

/// SimGrid's rounding can part two equal times by this much.
const TIE: f64 = 1.001;

#[derive(Default)]
struct Record {
    races: u32,
    /// Its least time over the best of a case.
    closest: Option<f64>,
}

#[derive(Default)]
struct Records(BTreeMap<PresetId, Record>);

impl Records {
    fn compare(&mut self, timed: &[(&Preset, f64)]) {
        let best = timed.iter().map(|&(_, time)| time).fold(f64::INFINITY, f64::min);
        for (preset, time) in timed {
            let closest = &mut self.0.entry(preset.id).or_default().closest;
            *closest = Some(closest.unwrap_or(f64::INFINITY).min(time / best));
        }
    }
}

/// The others are for one node, or cannot be simulated.
fn is_for_networks(preset: &Preset) -> bool {
    preset.transport == Transport::PointToPoint || preset.is_hierarchical()
}

/// A Markdown table.
pub fn report(times: &Times) -> Result<String> {
    let mut records = Records::default();
    for case in times.0.keys() {
        records.compare(&times.presets(case).collect::<Vec<_>>());
        for preset in case.candidates(&case.layout.topology()) {
            records.0.entry(preset.id).or_default().races += 1;
        }
    }
    for machine in ["leonardo", "lumi"] {
        for comparison in recorded::read(machine)? {
            records.compare(&comparison.median_ns);
        }
    }
    let mut text = String::from("| Collective | Preset | Races | Closest to the best |\n| --- | --- | --- | --- |\n");
    for preset in presets().iter().filter(|preset| is_for_networks(preset)) {
        let Some(&Record { races, closest }) = records.0.get(&preset.id) else { continue };
        if races > 0 && closest.is_none_or(|ratio| ratio > TIE) {
            let closest = closest.map_or("never timed".into(), |ratio| format!("{ratio:.2}"));
            text += &format!("| {} | `{}` | {races} | {closest} |\n", preset.kind.name(), preset.name);
        }
    }
    Ok(text)
}
