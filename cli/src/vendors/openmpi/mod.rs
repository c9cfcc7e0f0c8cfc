//! The rules of Open MPI's `coll/tuned` component: the classic stream of integers, and the JSON of 6.0.

mod classic;
mod han;
mod json;
mod numbers;
mod tuned;
mod write;

pub use classic::read_classic;
pub use json::read_json;
pub use write::write;
