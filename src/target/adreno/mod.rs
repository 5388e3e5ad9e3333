//! The Adreno back end.
