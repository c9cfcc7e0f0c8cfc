//! What needs polars: SQL and Parquet.

mod answer;
#[cfg(feature = "polars")]
mod with_polars;
#[cfg(not(feature = "polars"))]
mod without_polars;

pub use answer::Answer;
#[cfg(feature = "polars")]
pub use with_polars::{parquet, query};
#[cfg(not(feature = "polars"))]
pub use without_polars::{parquet, query};
