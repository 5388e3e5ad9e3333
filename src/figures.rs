//! The statistics of a finished program: which targets have each, what reports call it, and which way is better.

use crate::capture::Family::{self, Adreno, Amd};

/// One statistic.
#[derive(Clone, Copy, Debug)]
pub struct Figure {
    /// Its key in JSON, in CSV and under `[objective]`.
    pub name: &'static str,
    /// What a report calls it. Where Mesa has the same statistic, this is Mesa's word.
    pub label: &'static str,
    /// The only family that has it, if not all do.
    pub family: Option<Family>,
    /// Whether more is better.
    pub rises: bool,
    /// Whether it gets a column where there is no room for all.
    pub main: bool,
}

const fn minor(name: &'static str, label: &'static str, family: Option<Family>) -> Figure {
    Figure { name, label, family, rises: false, main: false }
}

const fn main(name: &'static str, label: &'static str, family: Option<Family>) -> Figure {
    Figure { main: true, ..minor(name, label, family) }
}

/// Every figure, in the order of a report.
pub const FIGURES: &[Figure] = &[
    main("instructions", "Instrs", None),
    Figure { rises: true, ..main("occupancy", "Occupancy", None) },
    Figure { rises: true, ..minor("waves", "MaxWaves", None) },
    main("code_size", "CodeSize", None),
    main("vgprs", "VGPRs", Some(Amd)),
    minor("sgprs", "SGPRs", Some(Amd)),
    main("latency", "Latency", Some(Amd)),
    main("inverse_throughput", "InvThroughput", Some(Amd)),
    minor("vmem_clauses", "VClause", Some(Amd)),
    minor("smem_clauses", "SClause", Some(Amd)),
    // Mesa's Copies counts what its register allocator asked for, which a binary does not show.
    minor("copies", "PlainMoves", Some(Amd)),
    minor("branches", "Branches", Some(Amd)),
    minor("valu", "VALU", Some(Amd)),
    minor("salu", "SALU", Some(Amd)),
    minor("vmem", "VMEM", Some(Amd)),
    minor("smem", "SMEM", Some(Amd)),
    main("nops", "NOPs", Some(Adreno)),
    main("movs", "MOV", Some(Adreno)),
    minor("covs", "COV", Some(Adreno)),
    minor("registers", "Registers", Some(Adreno)),
    minor("ss", "(ss)", Some(Adreno)),
    minor("sy", "(sy)", Some(Adreno)),
    main("ss_stall", "(ss)-stall", Some(Adreno)),
    main("sy_stall", "(sy)-stall", Some(Adreno)),
    minor("preamble", "Preamble inst", Some(Adreno)),
    Figure { rises: true, ..minor("markers", "Markers", Some(Adreno)) },
    minor("vacancy", "Vacancy", Some(Adreno)),
    minor("exposure", "Exposure", None),
    minor("cat0", "cat0", Some(Adreno)),
    minor("cat1", "cat1", Some(Adreno)),
    minor("cat2", "cat2", Some(Adreno)),
    minor("cat3", "cat3", Some(Adreno)),
    minor("cat4", "cat4", Some(Adreno)),
    minor("cat5", "cat5", Some(Adreno)),
    minor("cat6", "cat6", Some(Adreno)),
    minor("cat7", "cat7", Some(Adreno)),
];

impl Figure {
    /// The figure of a name, if there is one.
    pub fn named(name: &str) -> Option<Self> {
        FIGURES.iter().find(|figure| figure.name == name).copied()
    }

    /// The figures that a family has.
    pub fn of(family: Family) -> impl Iterator<Item = Self> {
        FIGURES.iter().copied().filter(move |figure| figure.family.is_none_or(|only| only == family))
    }
}
