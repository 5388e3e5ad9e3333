//! The names that the NIR has for values and classes.

use std::collections::BTreeMap;

use crate::egraph::{Class, Graph};
use crate::ir::{Kind, Program, ValueId};
use crate::{Error, Map, Result, kernel, nir, text};

/// NIR's letters for the components of a vector of up to four, and of a longer one.
const COMPONENTS: [&str; 2] = ["xyzw", "abcdefghijklmnop"];

/// A name for each value that is no constant: `%12`, `%12.y` for a component, or `%12_0` for a piece of an instruction.
pub(super) struct ValueNames {
    /// With whether the NIR itself can name the value.
    of_value: Map<ValueId, (String, bool)>,
    /// The value that stands for each class: the first that the NIR can name.
    of_class: Map<Class, ValueId>,
    lines: Map<ValueId, u32>,
    /// A kernel has no lines that its author has seen.
    pub has_lines: bool,
}

impl ValueNames {
    /// Names the values of a program after the lines of the NIR that it was read from.
    pub fn new(shader: &nir::Shader, program: &Program, graph: &Graph) -> Self {
        let definitions: Map<u32, nir::Def> =
            shader.instrs().filter_map(|instr| Some((instr.line, instr.def?))).collect();
        let mut by_line: BTreeMap<u32, Vec<ValueId>> = BTreeMap::new();
        for (id, _) in program.values.entries().filter(|(_, value)| !matches!(value.kind, Kind::Const(_))) {
            by_line.entry(program.origins[id].line).or_default().push(id);
        }
        let written: Vec<&str> = shader.info(kernel::NAMES).unwrap_or_default().split_whitespace().collect();
        let written: Map<&str, &str> = written.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect();
        let mut of_value = Map::default();
        for (line, values) in &by_line {
            let def = definitions.get(line);
            let stem = def.map_or_else(|| format!("line{line}"), |def| def.id.to_string());
            let stem = written.get(stem.as_str()).map_or(stem, |&name| name.into());
            let is_read = |id: &ValueId| values.iter().any(|&other| program.values[other].args.contains(id));
            let results: Vec<ValueId> = values.iter().copied().filter(|id| !is_read(id)).collect();
            let whole = def.is_some_and(|def| usize::from(def.components) == results.len());
            for (piece, &id) in values.iter().enumerate() {
                let name = match results.iter().position(|&result| result == id) {
                    Some(_) if results.len() == 1 && (whole || def.is_none()) => (stem.clone(), true),
                    Some(at) if whole => {
                        (format!("{stem}.{}", &COMPONENTS[usize::from(results.len() > 4)][at..=at]), true)
                    }
                    _ => (format!("{stem}_{piece}"), !matches!(program.values[id].kind, Kind::Alu(..))),
                };
                of_value.insert(id, name);
            }
        }
        let mut live: Vec<ValueId> = by_line.into_values().flatten().filter(|&id| graph.is_live(id)).collect();
        live.sort_by_key(|id| std::cmp::Reverse((!of_value[id].1, *id)));
        let of_class = live.iter().map(|&id| (graph.class_of(id), id)).collect();
        let lines = live.iter().map(|&id| (id, program.origins[id].line)).collect();
        Self { of_value, of_class, lines, has_lines: shader.info(kernel::NAMES).is_none() }
    }

    /// The name of a value, unless it is a constant.
    pub fn value(&self, value: ValueId) -> Option<&str> {
        self.of_value.get(&value).map(|name| name.0.as_str())
    }

    /// The value that stands for a class.
    pub fn first(&self, class: Class) -> Option<ValueId> {
        self.of_class.get(&class).copied()
    }

    /// Whether a reader can find a value in the NIR by its name, or has nothing better.
    pub fn is_plain(&self, value: ValueId) -> bool {
        self.of_value.get(&value).is_some_and(|name| name.1)
    }

    /// The name of any class.
    pub fn class(&self, class: Class) -> String {
        self.first(class).and_then(|value| self.value(value)).map_or_else(|| format!("e{class}"), String::from)
    }

    /// The line that computes a class.
    pub fn line(&self, class: Class) -> Option<u32> {
        self.first(class).filter(|_| self.has_lines).map(|value| self.lines[&value])
    }

    /// The classes that a user means by a name, or by the number of a line.
    pub fn find(&self, graph: &Graph, wanted: &str) -> Result<Vec<Class>> {
        let is_exact = self.lines.keys().any(|id| self.of_value[id].0 == wanted);
        let fits = |(id, line): &(&ValueId, &u32)| {
            let rest = self.of_value[*id].0.strip_prefix(wanted);
            wanted.parse() == Ok(**line)
                || rest.is_some_and(|rest| rest.is_empty() || (!is_exact && rest.starts_with(['.', '_'])))
        };
        let mut classes: Vec<Class> = self.lines.iter().filter(fits).map(|(&id, _)| graph.class_of(id)).collect();
        let number = wanted.strip_prefix('e').and_then(|number| number.parse::<usize>().ok());
        classes.extend(number.filter(|&number| number < graph.size()).map(|number| graph.find(number.into())));
        classes.sort_unstable();
        classes.dedup();
        if classes.is_empty() {
            let wanted = text::excerpt(wanted);
            return Err(Error::new(format!(
                "`{wanted}` is not the name or the line of a value in use: a constant, a copy or a repeat has none"
            )));
        }
        Ok(classes)
    }
}
