//! What nearby cells say of a cell.

use colltune_tunefmt::{CellKey, Collective, Evidence, Kind, Shape, SizeClass};
use colltune_tuner::{Expectation, Experience, Forecast, Score};

fn key(shape: Shape, bytes: u64) -> CellKey {
    CellKey::new(Collective::blocking(Kind::Bcast), shape, SizeClass::of(bytes))
}

/// Cells on one node, each as its ranks, its size and its presets' times. Preset 0 is `native`.
fn experience(cells: &[(u32, u64, [u64; 3])]) -> Experience {
    let mut experience = Experience::default();
    for &(ranks, bytes, times) in cells {
        let scores =
            times.into_iter().zip(0..).map(|(ns, preset)| Score::new(preset, &Evidence::from_iter([ns; 9])).unwrap());
        experience.insert(key(Shape::one_node(ranks), bytes), scores);
    }
    experience
}

fn favourite(experience: &Experience, ranks: u32, bytes: u64) -> (u16, Expectation) {
    Forecast::new(&[experience], key(Shape::one_node(ranks), bytes)).ranking()[0]
}

#[test]
fn the_nearer_cells_weigh_more() {
    let known = experience(&[(4, 64, [900, 100, 500]), (4, 65536, [900, 500, 100]), (128, 64, [100, 500, 900])]);
    let favourites = [(8, 128), (8, 32768), (256, 64)].map(|(ranks, bytes)| favourite(&known, ranks, bytes).0);
    assert_eq!(favourites, [1, 2, 0]);
}

#[test]
fn doubt_grows_with_distance_and_with_discord() {
    let agreeing = experience(&[(4, 64, [900, 100, 500]), (16, 64, [900, 100, 500])]);
    let discordant = experience(&[(4, 64, [900, 100, 500]), (16, 64, [900, 400, 100])]);
    let near = favourite(&agreeing, 8, 64).1.doubt;
    assert!(favourite(&agreeing, 1024, 64).1.doubt > 1.5 * near && favourite(&discordant, 8, 64).1.doubt > 1.5 * near);
}

#[test]
fn one_node_says_nothing_of_several_and_the_cost_model_then_speaks_alone() {
    let (known, spread) =
        (experience(&[(4, 64, [900, 100, 500])]), key(Shape { ranks: 4, nodes: 2, ranks_per_node: 2 }, 64));
    let forecast = Forecast::new(&[&known], spread);
    assert!(forecast.ranking().is_empty() && known.lender(spread).is_none());
    assert!(forecast.expect(2, Some(0.0)).promise > 2.0 * forecast.expect(1, Some(2.0)).promise);
}

#[test]
fn only_a_preset_that_won_clearly_on_both_sides_is_agreed_on() {
    let agreed = |above, ranks, bytes| {
        experience(&[(4, 64, [900, 100, 500]), (8, 64, above)]).agreed(key(Shape::one_node(ranks), bytes), 0, |_| true)
    };
    assert_eq!([agreed([900, 100, 500], 6, 64), agreed([900, 880, 500], 6, 256)], [Some(1), Some(2)]);
    assert_eq!(
        [agreed([900, 880, 950], 6, 64), agreed([900, 100, 500], 12, 64), agreed([900, 100, 500], 6, 512)],
        [None; 3]
    );
}
