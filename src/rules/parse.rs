//! Rule files: one named rule a line. `docs/rules.md` has the syntax.

use symbolic_expressions::Sexp;

use super::pattern::{Condition, Head, Literal, MOST_VARIABLES, Name, Pattern, Property, Relation, Rule, Term};
use crate::ops::{Flags, Op};
use crate::text::{self, Line, is_whole, overflows};
use crate::{Error, Result};

/// The largest file, in MiB. All of Mesa's rules take less than one.
const LARGEST_FILE: usize = 16;
/// The longest line. It also bounds the depth of the recursion in the parser and the matcher.
pub const LONGEST_LINE: usize = 1000;

/// Each word that may follow `needs`, and the restriction that refuses it.
pub const PERMISSIONS: [(&str, Flags); 6] = [
    ("contract", Flags::NO_CONTRACT),
    ("reassoc", Flags::NO_REASSOC),
    ("transform", Flags::NO_TRANSFORM),
    ("nsz", Flags::PRESERVE_SZ),
    ("ninf", Flags::PRESERVE_INF),
    ("nnan", Flags::PRESERVE_NAN),
];

const PROPERTIES: [(&str, Property); 12] = [
    ("constant", Property::Constant),
    ("hoistable", Property::Hoistable),
    ("uniform", Property::Uniform),
    ("not-negative", Property::NotNegative),
    ("not-positive", Property::NotPositive),
    ("at-most-one", Property::AtMostOne),
    ("at-least-one", Property::AtLeastOne),
    ("not-zero", Property::NotZero),
    ("number", Property::Number),
    ("finite", Property::Finite),
    ("integral", Property::Integral),
    ("single-use", Property::SingleUse),
];

const RELATIONS: [(&str, Relation); 6] = [
    ("fits-unsigned", Relation::FitsUnsigned),
    ("fits-signed", Relation::FitsSigned),
    ("at-most", Relation::AtMost),
    ("disjoint", Relation::Disjoint),
    ("sum-fits", Relation::SumFits),
    ("product-fits", Relation::ProductFits),
];

/// The names that a rule file may use beside NIR's operations.
pub struct Vocabulary<'a> {
    /// Looks up an instruction or a modifier.
    pub resolve: &'a dyn Fn(&str) -> Option<Name>,
    /// Whether `(has NAME)` may ask about a name.
    pub is_switch: &'a dyn Fn(&str) -> bool,
}

impl Vocabulary<'static> {
    /// That of algebraic rules with no switches.
    pub const ALGEBRA: Self = Self { resolve: &|_| None, is_switch: &|_| false };
}

/// The words for the permissions that some restrictions refuse.
pub fn permissions(flags: Flags) -> Vec<&'static str> {
    PERMISSIONS.into_iter().filter(|entry| flags.contains(entry.1)).map(|entry| entry.0).collect()
}

/// The rules of a file, each with its line.
pub fn parse(text: &str, vocabulary: &Vocabulary) -> Result<Vec<(u32, Vec<Rule>)>> {
    text::check_size(text, LARGEST_FILE, "a rule file")?;
    let read =
        |Line { number, text }| Ok((number, parse_line(&text, vocabulary).map_err(|error| error.on_line(number))?));
    statements(text).map(read).collect()
}

/// The lines that hold a rule, without their comments.
pub(super) fn statements(text: &str) -> impl Iterator<Item = Line> {
    let code = |line: Line| Line { text: line.text.split(';').next().unwrap_or_default().trim_end().into(), ..line };
    text::lines(text).into_iter().map(code).filter(|line| !line.text.is_empty())
}

fn fail<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::new(message))
}

fn word(sexp: &Sexp) -> Option<&str> {
    sexp.string().ok().map(String::as_str)
}

fn lookup<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

fn parse_line(line: &str, vocabulary: &Vocabulary) -> Result<Vec<Rule>> {
    if line.len() > LONGEST_LINE {
        return fail(format!("a rule may have at most {LONGEST_LINE} characters"));
    }
    let line = line.replace(char::is_whitespace, " ");
    if line.contains(char::is_control) {
        return fail("a rule has no control codes");
    }
    let Some((name, body)) = line.split_once(':').filter(|(name, _)| !name.is_empty() && !name.contains([' ', '(']))
    else {
        return fail("expected `NAME: PATTERN => PATTERN`");
    };
    let depth =
        body.chars().try_fold(0u32, |depth, c| depth.checked_add_signed(i32::from(c == '(') - i32::from(c == ')')));
    let sexp = symbolic_expressions::parser::parse_str(&format!("({body})"));
    let (Some(0), Ok(Sexp::List(items))) = (depth, sexp) else { return fail("unbalanced parentheses or quotes") };
    let [left, arrow, right, clauses @ ..] = &items[..] else { return fail("expected `NAME: PATTERN => PATTERN`") };
    let directions = match word(arrow) {
        Some("=>") => vec![(left, right)],
        Some("<=>") => vec![(left, right), (right, left)],
        _ => return fail(format!("expected `=>` or `<=>`, found `{arrow}`")),
    };
    let mut rules = Vec::new();
    for (left, right) in directions {
        let mut parser = Parser { vocabulary, variables: Vec::new(), binding: true, absent: false };
        let rule = parser.rule(name, left, right, clauses)?;
        rules.extend((!parser.absent).then_some(rule));
    }
    Ok(rules)
}

struct Parser<'a> {
    vocabulary: &'a Vocabulary<'a>,
    variables: Vec<String>,
    /// Whether this is the left side, where variables get their values.
    binding: bool,
    /// Whether the rule names an instruction that this GPU lacks.
    absent: bool,
}

impl Parser<'_> {
    fn rule(&mut self, name: &str, left: &Sexp, right: &Sexp, clauses: &[Sexp]) -> Result<Rule> {
        let left = self.pattern(left)?;
        if !matches!(left.term, Term::Apply(..)) {
            return fail("the side to match must be an operation");
        }
        self.binding = false;
        let mut rule = Rule {
            name: name.into(),
            variables: self.variables.clone(),
            left,
            right: self.pattern(right)?,
            conditions: Vec::new(),
            forbidden: Flags::NONE,
        };
        let mut keyword = None;
        for clause in clauses {
            match (word(clause), keyword) {
                (Some(new @ ("if" | "needs")), _) => keyword = Some(new),
                (None, Some("if")) => rule.conditions.push(self.condition(clause)?),
                (Some(name), Some("needs")) => match lookup(&PERMISSIONS, name) {
                    Some(flag) => rule.forbidden |= flag,
                    None => return fail(format!("unknown permission `{name}`")),
                },
                _ => return fail(format!("expected `if (CONDITION)...` or `needs PERMISSION...`, found `{clause}`")),
            }
        }
        match clauses.last().and_then(word) {
            Some(last @ ("if" | "needs")) => fail(format!("nothing follows `{last}`")),
            _ => Ok(rule),
        }
    }

    fn pattern(&mut self, sexp: &Sexp) -> Result<Pattern> {
        let (text, args) = match sexp {
            Sexp::String(text) => (text.as_str(), None),
            _ => split_list(sexp).map(|(head, args)| (head, Some(args)))?,
        };
        let (name, bits) = match text.split_once('@') {
            None => (text, None),
            Some((name, bits @ ("1" | "8" | "16" | "32" | "64"))) => (name, bits.parse().ok()),
            Some((_, bits)) => return fail(format!("`@{bits}` is no width: use 1, 8, 16, 32 or 64")),
        };
        let term = match args {
            None if name.starts_with(['?', '#']) => {
                Term::Variable { slot: self.variable(name)?, constant: name.starts_with('#') }
            }
            None => Term::Literal(literal(name)?),
            Some([Sexp::String(of)]) if name == "width" && !self.binding => Term::Width(self.variable(of)?),
            Some(args) => {
                let head = self.head(name, args.len())?;
                Term::Apply(head, args.iter().map(|arg| self.pattern(arg)).collect::<Result<_>>()?)
            }
        };
        let pattern = Pattern { term, bits };
        check_widths(&pattern).map(|()| pattern)
    }

    fn head(&mut self, name: &str, given: usize) -> Result<Head> {
        let (head, wanted) = match (Op::from_name(name), (self.vocabulary.resolve)(name)) {
            (Some(op), _) => (Head::Alu(op), op.inputs().len()),
            (_, Some(Name::Machine(opcode, operands))) => (Head::Machine(opcode), operands.into()),
            (_, Some(Name::Form(form))) => (Head::Form(form), 1),
            (_, Some(Name::Absent)) => {
                self.absent = true;
                (Head::Machine(Default::default()), given)
            }
            (_, None) => return fail(format!("unknown operation `{name}`")),
        };
        if given == wanted { Ok(head) } else { fail(format!("`{name}` takes {wanted} operands, not {given}")) }
    }

    fn variable(&mut self, name: &str) -> Result<u8> {
        match self.variables.iter().position(|known| known == name) {
            Some(slot) => Ok(slot as u8),
            None if !self.binding => fail(format!("`{name}` does not appear on the side to match")),
            None if self.variables.len() == MOST_VARIABLES => {
                fail(format!("a rule may have at most {MOST_VARIABLES} variables"))
            }
            None => {
                self.variables.push(name.into());
                Ok(self.variables.len() as u8 - 1)
            }
        }
    }

    fn condition(&mut self, sexp: &Sexp) -> Result<Condition> {
        let (name, args) = split_list(sexp)?;
        Ok(match (name, args, lookup(&PROPERTIES, name), lookup(&RELATIONS, name)) {
            ("not", [inner], ..) => Condition::Not(Box::new(self.condition(inner)?)),
            ("unshared", [], ..) => Condition::Unshared,
            ("or", ..) => Condition::Any(args.iter().map(|arg| self.condition(arg)).collect::<Result<_>>()?),
            ("has", [Sexp::String(switch)], ..) if (self.vocabulary.is_switch)(switch) => {
                Condition::Has(switch.clone())
            }
            ("has", [other], ..) => {
                return fail(format!("`{other}` is no feature of the cost model or trait of the target"));
            }
            (_, [Sexp::String(of)], Some(property), _) => Condition::Property(property, self.variable(of)?),
            (_, [a, b], _, Some(relation)) => Condition::Relation(relation, self.subject(a)?, self.subject(b)?),
            (_, _, Some(_), _) => return fail(format!("`{name}` takes one variable")),
            (_, _, _, Some(_)) => return fail(format!("`{name}` takes two operands")),
            _ if Op::from_name(name).is_some() => Condition::Holds(self.subject(sexp)?),
            _ => return fail(format!("unknown condition `{name}`")),
        })
    }

    /// A variable, or an expression of constants.
    fn subject(&mut self, sexp: &Sexp) -> Result<Pattern> {
        fn is_constant(pattern: &Pattern) -> bool {
            match &pattern.term {
                Term::Variable { constant, .. } => *constant,
                Term::Apply(head, args) => matches!(head, Head::Alu(_)) && args.iter().all(is_constant),
                _ => true,
            }
        }
        let pattern = self.pattern(sexp)?;
        if is_constant(&pattern) || matches!(pattern.term, Term::Variable { .. }) {
            Ok(pattern)
        } else {
            fail(format!("a condition can only compute with constants, and `{sexp}` is none"))
        }
    }
}

fn split_list(sexp: &Sexp) -> Result<(&str, &[Sexp])> {
    match sexp.list().map(Vec::as_slice) {
        Ok([Sexp::String(head), args @ ..]) => Ok((head, args)),
        _ => fail(format!("expected `(NAME ...)`, found `{sexp}`")),
    }
}

fn literal(text: &str) -> Result<Literal> {
    let integer = match text {
        "true" => Some(1),
        "false" => Some(0),
        _ => text.strip_prefix("0x").map_or(text.parse().ok(), |digits| i128::from_str_radix(digits, 16).ok()),
    };
    match (integer, text.parse()) {
        (Some(value @ -0x8000_0000_0000_0000..=0xffff_ffff_ffff_ffff), _) => Ok(Literal::Integer(value)),
        (None, Ok(value)) if !is_whole(text) && !overflows(text, value) => Ok(Literal::Float(value)),
        (Some(_), _) | (None, Ok(_)) => fail(format!("`{text}` does not fit 64 bits")),
        _ => fail(format!("`{text}` is no number and no variable")),
    }
}

/// Refuses an operation whose operands have widths that it can never take.
fn check_widths(pattern: &Pattern) -> Result<()> {
    let Term::Apply(Head::Alu(op), args) = &pattern.term else { return Ok(()) };
    let stated = |pattern: &Pattern| match &pattern.term {
        Term::Apply(Head::Alu(op), _) => pattern.bits.or(op.output().bits),
        _ => pattern.bits,
    };
    let mut shared = None;
    let places = op.inputs().iter().map(|ty| ty.bits).zip(args.iter().map(stated));
    for (wanted, found) in places.chain([(op.output().bits, pattern.bits)]) {
        let Some(found) = found else { continue };
        let wanted = wanted.unwrap_or_else(|| *shared.get_or_insert(found));
        if wanted != found {
            return fail(format!("`{}` has {found} bits where it needs {wanted}", op.name()));
        }
    }
    Ok(())
}
