//! Tells a GPU's memory from the CPU's. `drivers` asks about one address, and `sides` about a call's buffers.

mod drivers;
mod sides;

pub(crate) use sides::is_either_on_a_gpu;
