//! Launch state on AMD.
