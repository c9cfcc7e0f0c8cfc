//! The presets' colours. Each follows from its name, unless that is too like another in the same chart.

use super::canvas::{NATIVE_COLOUR, all_colours};
use colltune_algorithms::presets;
use colltune_tunefmt::NATIVE;
use plotters::prelude::{Color, HSLColor, RGBColor};
use std::{collections::HashMap, sync::LazyLock};

/// Each name's place in the table, counting a name that several collectives have once.
static PLACES: LazyLock<HashMap<&str, usize>> = LazyLock::new(|| {
    let mut places = HashMap::new();
    for preset in presets() {
        let next = places.len();
        places.entry(preset.name).or_insert(next);
    }
    places
});

/// Colours nearer to each other than this are easily confused in a thin line.
const LEAST_DISTANCE: f64 = 130.0;

/// The colours of one chart's presets. Earlier ones keep their usual colour.
pub fn preset_colours<'a>(presets: impl IntoIterator<Item = &'a str>) -> Vec<RGBColor> {
    let mut colours = Vec::new();
    for preset in presets {
        let room = |colour| {
            colours.iter().chain([&NATIVE_COLOUR]).map(|&other| distance(colour, other)).fold(f64::MAX, f64::min)
        };
        let usual = usual_colour(preset);
        let farthest = || all_colours().fold(usual, |best, next| if room(next) > room(best) { next } else { best });
        let colour = if preset == NATIVE || room(usual) >= LEAST_DISTANCE { usual } else { farthest() };
        colours.push(colour);
    }
    colours
}

/// The eye tells greens apart best, and reds least.
fn distance(a: RGBColor, b: RGBColor) -> f64 {
    let parts = [(2.0, a.0, b.0), (4.0, a.1, b.1), (3.0, a.2, b.2)];
    parts.into_iter().map(|(weight, a, b)| weight * f64::from(a.abs_diff(b)).powi(2)).sum::<f64>().sqrt()
}

/// Neighbours in the table are close rivals, so hues go round by the golden angle, and shades take turns.
fn usual_colour(preset: &str) -> RGBColor {
    const GOLDEN_TURN: f64 = 0.381_966;
    const SHADES: [(f64, f64); 6] = [(0.8, 0.42), (0.55, 0.62), (0.85, 0.28), (0.45, 0.48), (0.9, 0.6), (0.45, 0.34)];
    if preset == NATIVE {
        return NATIVE_COLOUR;
    }
    let of_a_stranger = || PLACES.len() + preset.bytes().fold(0, |hash, byte| (hash * 31 + usize::from(byte)) % 9973);
    let place = PLACES.get(preset).copied().unwrap_or_else(of_a_stranger);
    let (saturation, lightness) = SHADES[place % SHADES.len()];
    let (red, green, blue) = HSLColor((place as f64 * GOLDEN_TURN).fract(), saturation, lightness).rgb();
    RGBColor(red, green, blue)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_presets_of_one_chart_lie_far_apart_whichever_they_are() {
        let (mut names, mut random) = (Vec::from_iter(PLACES.keys().copied()), fastrand::Rng::with_seed(1));
        names.sort();
        for _ in 0..200 {
            random.shuffle(&mut names);
            let colours = preset_colours(names[..8].iter().copied());
            for (later, &colour) in colours.iter().enumerate() {
                assert!(colours[..later].iter().all(|&other| distance(colour, other) > 100.0), "{:?}", &names[..8]);
            }
        }
    }
}
