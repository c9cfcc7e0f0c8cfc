//! Programs that lean on what their host does, where the standard promises less.
