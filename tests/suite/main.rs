//! All integration tests, as one binary, so that they link once.

mod corpus;

mod adreno;
mod captures;
mod amd_features;
mod adreno_launch;
mod amd_isa;
mod amd_launch;

mod fuzz;

mod nir;

mod cli;

mod damaged;

mod families;

mod pipeline;

mod support;

mod verification;
