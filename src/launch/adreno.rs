//! Launch state on Adreno.
