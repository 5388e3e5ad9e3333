//! The AMD back end.
