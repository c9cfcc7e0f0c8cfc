//! Tuning makes no rank wait for another.
