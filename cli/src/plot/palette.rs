//! A preset's colour, which follows from its name alone and so is the same in every chart of every file.

use super::canvas::NATIVE_COLOUR;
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

/// Neighbours in the table are close rivals, so hues go round by the golden angle, and shades take turns.
pub fn preset_colour(preset: &str) -> RGBColor {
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
    fn no_two_presets_share_a_colour() {
        let colours: std::collections::HashSet<_> = PLACES.keys().map(|name| preset_colour(name).rgb()).collect();
        assert_eq!(colours.len(), PLACES.len());
    }
}
