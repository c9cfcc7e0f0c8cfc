//! A vendor's number or name for an algorithm.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alias {
    Intel(u32),
    IntelNonblocking(u32),
    OpenMpi(u32),
    Mpich(&'static str),
}
