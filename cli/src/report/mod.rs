//! What a profile says. [`ProfileReport`] and [`Comparison`] are the JSON; [`layout`] turns either into a [`Document`], which
//! is written as text or HTML.

mod advice;
mod analysis;
mod backlog;
mod chart;
mod comparison;
mod document;
mod heat_map;
mod html;
mod lateness;
pub mod layout;
mod sites;
mod slowdown;
mod symbols;
#[cfg(test)]
mod tests;
mod totals;
mod trend;
mod words;

pub use analysis::ProfileReport;
pub use chart::{Axis, Chart, ChartLine};
pub use comparison::Comparison;
pub use document::{Document, PagePart, PageRow};
pub use symbols::name_sites;
pub use words::{percent, ratio};
