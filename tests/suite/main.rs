//! All integration tests, as one binary, so that they link once.

mod adreno;
mod adreno_launch;
mod amd_features;
mod amd_isa;
mod amd_launch;
mod captures;
mod cli;
mod corpus;
mod cost_models;
mod damaged;
mod explain;
mod families;
mod folder;
mod fuzz;
mod nir;
mod pipeline;
mod proofs;
mod reports;
mod runs;
mod search;
mod studies;
mod support;
mod sweeps;
mod tutorial;
mod verification;
