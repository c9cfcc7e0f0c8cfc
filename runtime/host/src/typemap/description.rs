//! What the rest of the library gets to know about a datatype.

use colltune_shm::Layout;
use std::sync::Arc;

#[derive(Clone)]
pub struct Description {
    /// The bytes that one element packs to.
    pub size: u64,
    pub extent: i64,
    pub placement: Placement,
    /// Whether the host may be given the type for a message whose other end names plain bytes.
    pub matches_bytes: bool,
    /// Whether an opaque one's elements must be packed all at once, and not message by message.
    pub is_packed_whole: bool,
}

#[derive(Clone)]
pub enum Placement {
    /// Any number of elements is one run from the buffer's address plus this offset.
    Dense { offset: i64 },
    /// Needs no MPI and outlives the handle; any thread may use it.
    Described(Arc<dyn Layout>),
    /// Packs through the host, in pieces of bounded size where the elements allow, from the application's thread only;
    /// it keeps its own reference to the type, so dropping it calls MPI.
    ///
    /// A piece that holds part of an element costs as much as the whole element, so cut at multiples of the size.
    Opaque(Arc<dyn Layout>),
}
