//! The five neighbourhood collectives.

pub mod direct;
