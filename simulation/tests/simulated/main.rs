//! Tests of the engine and the tuner in simulated jobs. They need no MPI.

mod agreement;
mod disagreement;
mod presets;
mod progress;
mod random_program;
mod replay;
mod winners;
