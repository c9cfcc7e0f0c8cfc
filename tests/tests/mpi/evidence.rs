//! Evidence that jobs leave in files and stores.
