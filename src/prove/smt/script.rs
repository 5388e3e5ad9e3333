//! One question for the solver, as SMT-LIB. No text of a user's is in it: names are numbers, and so are constants.

use std::fmt;

use crate::Map;
use crate::ops::Op;

/// A formula of any sort, which prints as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Formula(usize);

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "t{}", self.0)
    }
}

/// Names a formula that is written as for `format!`.
macro_rules! smt {
    ($script:expr, $($text:tt)*) => {{
        let text = format!($($text)*);
        $script.name(text)
    }};
}
pub(super) use smt;

/// How arithmetic is put to the solver. What is proven in one way is true, and they are tried in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    /// A left shift is a product, so that multiplying out settles an identity of the ring.
    Ring,
    /// Products and float sums are unknown functions with a few of their properties.
    Loose,
    /// Everything is what it is.
    #[default]
    Exact,
}

/// A use of an unknown function.
pub struct Use {
    /// The operands.
    pub args: Vec<Formula>,
    /// The result.
    pub result: Formula,
}

/// A question under construction.
#[derive(Default)]
pub struct Script {
    /// How arithmetic is written.
    pub style: Style,
    /// Whether the style has made a difference.
    pub styled: bool,
    /// An operation that stands as an unknown function in every style.
    pub unknown: Option<Op>,
    /// The unknowns, with their sorts.
    pub unknowns: Vec<(Formula, String)>,
    names: Map<String, Formula>,
    definitions: Vec<(Formula, String)>,
    facts: Vec<Formula>,
    uses: Map<String, Vec<Use>>,
}

impl Script {
    /// An empty question.
    pub fn new(style: Style) -> Self {
        Self { style, ..Self::default() }
    }

    fn next(&self) -> Formula {
        Formula(self.unknowns.len() + self.definitions.len())
    }

    /// The name of a text, which is the same for the same text.
    pub fn name(&mut self, text: String) -> Formula {
        let next = self.next();
        *self.names.entry(text).or_insert_with_key(|text| {
            self.definitions.push((next, text.clone()));
            next
        })
    }

    /// A new unknown.
    pub fn declare(&mut self, sort: &str) -> Formula {
        let next = self.next();
        self.unknowns.push((next, sort.into()));
        next
    }

    /// Takes a boolean to be true.
    pub fn assume(&mut self, fact: Formula) {
        self.facts.push(fact);
    }

    /// Whether this is the style, in which case it has made a difference.
    pub fn takes(&mut self, style: Style) -> bool {
        self.styled |= self.style == style;
        self.style == style
    }

    /// The result of an unknown function. `relate` says in SMT-LIB what holds between this use and an earlier one.
    pub fn call(&mut self, name: &str, sort: &str, args: &[Formula], relate: impl Fn(&Use, &Use) -> String) -> Formula {
        let name = format!("{name} {sort}");
        if let Some(earlier) = self.uses.get(&name).into_iter().flatten().find(|earlier| earlier.args == args) {
            return earlier.result;
        }
        let new = Use { args: args.into(), result: self.declare(sort) };
        let facts: Vec<String> = self.uses.get(&name).into_iter().flatten().map(|old| relate(&new, old)).collect();
        for fact in facts {
            let fact = self.name(fact);
            self.assume(fact);
        }
        let result = new.result;
        self.uses.entry(name).or_default().push(new);
        result
    }

    /// That `goal` holds, with all that is assumed.
    pub fn assertion(&self, goal: Formula) -> String {
        let lets: String = self.definitions.iter().map(|(name, text)| format!("(let (({name} {text})) ")).collect();
        let facts: String = self.facts.iter().map(|fact| format!(" {fact}")).collect();
        format!("{lets}(and true {goal}{facts}){}", ")".repeat(self.definitions.len()))
    }
}

impl Use {
    /// That the operands of two uses are equal, with the first two in either order if they commute.
    pub fn alike(&self, other: &Self, commutes: bool) -> String {
        let equal = |order: [usize; 4]| -> String {
            self.args.iter().zip(order).map(|(arg, at)| format!(" (= {arg} {})", other.args[at])).collect()
        };
        let swapped = if commutes { [1, 0, 2, 3] } else { [0, 1, 2, 3] };
        format!("(or (and true{}) (and true{}))", equal([0, 1, 2, 3]), equal(swapped))
    }

    /// That two uses with equal operands have equal results.
    pub fn agrees(&self, other: &Self, commutes: bool) -> String {
        format!("(=> {} (= {} {}))", self.alike(other, commutes), self.result, other.result)
    }
}

/// The sort of so many bits.
pub fn vector(bits: impl fmt::Display) -> String {
    format!("(_ BitVec {bits})")
}
