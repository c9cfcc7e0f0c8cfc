//! The words, tables and charts of a report, in the order in which a reader needs them.

mod charts;
mod compared;
mod findings;
mod labels;
mod single;

pub use compared::comparison;
pub use single::report;
