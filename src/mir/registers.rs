//! A target's register files, as the scheduler and the allocator see them.
//!
//! A file is a row of *units*, each as wide as its narrowest register.

use std::ops::Range;

use crate::index::{Table, index};

index!(
    /// A register file.
    FileId(u8), "file"
);
index!(
    /// A register class.
    ClassId(u8), "class"
);

/// A register file.
#[derive(Clone, Debug, Default)]
pub struct File {
    /// Its name in messages.
    pub name: &'static str,
    /// How many units it has.
    pub units: u16,
    /// Units that are never allocated.
    pub reserved: Vec<Range<u16>>,
    /// Whether each lane has its own, so that a write leaves inactive lanes alone.
    pub per_lane: bool,
    /// Whether it is a handful of flags or address registers that cannot be copied or spilled. Such a register lives
    /// within one block, and the scheduler never lets more be live than fit.
    pub scarce: bool,
    /// The most units that each level of occupancy allows, ascending. Empty if its use does not cost occupancy.
    pub steps: Vec<u16>,
    /// Whether to avoid reusing a register soon after its last read, where that costs no occupancy.
    pub rotate: bool,
}

impl File {
    /// The most units that can be used at the best occupancy that `units` allow.
    pub fn step_for(&self, units: u16) -> u16 {
        self.steps.iter().copied().find(|&step| step >= units).unwrap_or(self.units)
    }

    /// How many of its first `units` units can be allocated.
    pub fn usable(&self, units: u16) -> u16 {
        units - self.reserved.iter().map(|range| range.end.min(units).saturating_sub(range.start)).sum::<u16>()
    }
}

/// A kind of register within a file.
#[derive(Clone, Debug, Default)]
pub struct RegClass {
    /// Its name in dumps.
    pub name: &'static str,
    /// Its file.
    pub file: FileId,
    /// How many units one takes. Its first unit is a multiple of this.
    pub size: u8,
    /// The unit that it must end by.
    pub limit: u16,
    /// A unit to try first, as one that gives a shorter encoding.
    pub prefer: Option<u16>,
    /// Whether it is written in lanes that are otherwise inactive, and so shares its units with no other class.
    pub whole_wave: bool,
    /// The class that holds it, by way of copies, when its file runs out.
    pub spill: Option<ClassId>,
}

/// All register files and classes of a target.
#[derive(Clone, Debug, Default)]
pub struct Registers {
    /// The files. The first is the one that decides occupancy.
    pub files: Table<FileId, File>,
    /// The classes.
    pub classes: Table<ClassId, RegClass>,
}

impl Registers {
    /// The file of a class.
    pub fn file(&self, class: ClassId) -> &File {
        &self.files[self.classes[class].file]
    }
}
