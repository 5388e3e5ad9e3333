//! The table of pure operations.
