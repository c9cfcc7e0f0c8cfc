//! The font, colours and text that all charts share.

use crate::{
    output::printable,
    selection::{Series, describe_shape, describe_sizes},
};
use plotters::{
    coord::Shift,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

pub type Area<B> = DrawingArea<B, Shift>;
pub type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

/// In pixels: a page's width at some 250 dots per inch.
pub const WIDTH: u32 = 1800;
pub const MARGIN: i32 = 40;

pub const INK: RGBColor = RGBColor(0x22, 0x22, 0x22);
pub const FAINT_INK: RGBColor = RGBColor(0x66, 0x66, 0x66);
pub const RULING: RGBColor = RGBColor(0xe6, 0xe6, 0xe6);
pub const NATIVE_COLOUR: RGBColor = RGBColor(0x44, 0x44, 0x44);
pub const OTHER_COLOUR: RGBColor = RGBColor(0xc4, 0xc4, 0xc4);

/// Strong hues first, then lighter ones.
#[rustfmt::skip]
const COLOURS: [u32; 16] = [
    0x1b6ca8, 0xe8801a, 0x2a9d6f, 0xc8373d, 0x8559b5, 0x8c5a3c, 0xdb6fb0, 0x9aa020,
    0x22b0c6, 0x1d2f78, 0xf2c12e, 0x86cf7a, 0xf59c94, 0xbfa8e0, 0x0b5d4e, 0x94c1ea,
];

const FAMILY: &str = "sans-serif";

/// The font is built in, so that text is drawn on a machine that has none.
pub fn load_font() -> anyhow::Result<()> {
    plotters::style::register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular())
        .map_err(|_| anyhow::anyhow!("the built-in font is damaged"))
}

pub fn font(size: u32, colour: RGBColor) -> TextStyle<'static> {
    (FAMILY, size).into_font().color(&colour)
}

/// Text that starts at `at` and is centred on its height.
pub fn label<B: DrawingBackend>(area: &Area<B>, text: &str, at: (i32, i32), size: u32, colour: RGBColor) -> Drawn<B> {
    area.draw_text(text, &font(size, colour).pos(Pos::new(HPos::Left, VPos::Center)), at)
}

pub fn centred<B: DrawingBackend>(area: &Area<B>, text: &str, at: (i32, i32), size: u32, colour: RGBColor) -> Drawn<B> {
    area.draw_text(text, &font(size, colour).pos(Pos::new(HPos::Center, VPos::Center)), at)
}

/// Text from a file, made legal in XML and cut to fit.
pub fn shortened(text: &str, most_characters: usize) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    match text.chars().count() > most_characters {
        true => text.chars().take(most_characters - 1).chain(['…']).collect(),
        false => text,
    }
}

/// The parts that tell a series from its neighbours come before any that is cut off.
pub fn series_label(series: &Series) -> String {
    let (collective, shape) = (series.collective, describe_shape(series.shape));
    let mark =
        format!("{}{}", series.variant.suffix(), if series.is_oversubscribed { " (oversubscribed)" } else { "" });
    match series.cells[..] {
        [(class, _)] if collective.kind.is_neighborhood() => {
            format!("{collective}{mark}, {}, {shape}", describe_sizes(collective, class, class))
        }
        _ => format!("{collective}{mark}, {shape}"),
    }
}

pub fn nth_colour(index: usize) -> RGBColor {
    let [_, red, green, blue] = COLOURS[index % COLOURS.len()].to_be_bytes();
    RGBColor(red, green, blue)
}

pub fn all_colours() -> impl Iterator<Item = RGBColor> {
    (0..COLOURS.len()).map(nth_colour)
}
