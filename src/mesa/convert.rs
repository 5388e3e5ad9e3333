//! One rule of Mesa's as lines of ours.

use super::{Expression, MesaRule};
use crate::ops::{Flags, Op};
use crate::prove::is_well_typed;
use crate::rules::{self, LONGEST_LINE, PERMISSIONS, Vocabulary, permissions};

/// The conversions whose names Mesa may write with no width.
const CONVERSIONS: [&str; 9] = ["i2f", "u2f", "f2f", "f2u", "f2i", "u2u", "i2i", "b2f", "b2i"];
/// The most different ones in a rule. Every choice of their widths is tried.
const MOST_CONVERSIONS: usize = 6;

/// What a word of Mesa's is in our syntax, from `words.txt`.
fn translation(kind: &str, word: &str) -> Option<&'static str> {
    include_str!("words.txt").lines().find_map(|line| {
        let (words, meaning) = line.strip_prefix(kind)?.split_once(':')?;
        words.split_whitespace().any(|known| known == word).then_some(meaning.trim())
    })
}

/// A variable or an operation's name, taken apart: `~name@32(condition,condition)`.
struct Word<'a> {
    mark: Option<char>,
    name: &'a str,
    /// `@32`, or nothing.
    width: &'a str,
    conditions: Vec<&'a str>,
}

impl<'a> Word<'a> {
    fn new(text: &'a str) -> Result<Self, String> {
        if text.contains('.') {
            return Err("it picks components of a vector".into());
        }
        let mark = text.chars().next().filter(|mark| "~!#".contains(*mark));
        let text = text.trim_start_matches(['~', '!', '#']).trim_end_matches(')');
        let (text, conditions) = text.split_once('(').unwrap_or((text, ""));
        let (name, width) = text.split_at(text.find('@').unwrap_or(text.len()));
        // A type, as in `a@bool`, is from before Mesa had only widths.
        if !width.chars().skip(1).all(|c| c.is_ascii_digit()) || !name.chars().all(|c| c.is_alphanumeric() || c == '_')
        {
            return Err(format!("it is in a syntax that is not known: `{}`", text.escape_debug()));
        }
        Ok(Self {
            mark,
            name,
            width,
            conditions: conditions.split(',').map(str::trim).filter(|it| !it.is_empty()).collect(),
        })
    }
}

#[derive(Default)]
struct Converter<'a> {
    /// The variables that match only constants.
    constants: Vec<&'a str>,
    conditions: Vec<String>,
    forbidden: Flags,
    /// Each conversion with an open width: its side, its name and its operand. `{N}` stands for the width of the Nth.
    conversions: Vec<(bool, &'a str, String)>,
    /// How many low bits of the result are read, if the rule holds only of those.
    read: Option<u8>,
}

impl<'a> Converter<'a> {
    fn find_constants(&mut self, expression: &'a Expression) -> Result<(), String> {
        match expression {
            Expression::Apply(parts) => parts.iter().skip(1).try_for_each(|part| self.find_constants(part))?,
            Expression::Word(text) => {
                let word = Word::new(text)?;
                if word.mark == Some('#') || word.conditions.iter().any(|it| translation("constant", it).is_some()) {
                    self.constants.push(word.name);
                }
            }
            Expression::Number { .. } => {}
        }
        Ok(())
    }

    fn demand(&mut self, condition: String) {
        if !condition.is_empty() && !self.conditions.contains(&condition) {
            self.conditions.push(condition);
        }
    }

    fn variable(&mut self, word: &Word) -> Result<String, String> {
        let name = format!("{}{}", if self.constants.contains(&word.name) { '#' } else { '?' }, word.name);
        for condition in &word.conditions {
            let meaning = translation("variable", condition).or(translation("constant", condition));
            self.demand(meaning.ok_or_else(|| unknown(condition))?.replace('$', &name));
        }
        Ok(name + word.width)
    }

    /// Takes in the marks and conditions of an operation that is matched.
    fn restrict(&mut self, word: &Word, root: bool) -> Result<(), String> {
        // Mesa's tests of an inexact rule leave out NaNs, infinities and the sign of zero.
        self.forbidden |= if word.mark == Some('~') { Flags::ALL } else { Flags::NONE };
        for &condition in &word.conditions {
            match (condition, PERMISSIONS.iter().find(|permission| permission.0 == condition)) {
                (_, Some(permission)) => self.forbidden |= permission.1,
                // Its readers would flush a denormal anyway.
                ("is_only_used_as_float", _) => self.forbidden |= Flags::NO_CONTRACT,
                ("only_lower_8_bits_used", _) if root => self.read = Some(8),
                ("only_lower_16_bits_used", _) if root => self.read = Some(16),
                ("is_used_once", _) if root => {}
                _ => self.demand(translation("expression", condition).ok_or_else(|| unknown(condition))?.into()),
            }
        }
        Ok(())
    }

    fn side(&mut self, expression: &'a Expression, matched: bool, root: bool) -> Result<String, String> {
        let (word, operands) = match expression {
            Expression::Number { number } => {
                return Ok(if matches!(&**number, "true" | "false") { format!("{number}@1") } else { number.clone() });
            }
            Expression::Word(text) => return self.variable(&Word::new(text)?),
            Expression::Apply(parts) => match &parts[..] {
                [Expression::Word(head), operands @ ..] => (Word::new(head)?, operands),
                _ => return Err("it has an operation with no name".into()),
            },
        };
        if matched {
            self.restrict(&word, root)?;
        } else if word.mark == Some('!') || word.conditions.iter().any(|it| it.starts_with("preserve")) {
            return Err("it builds an operation with more restrictions than it matches".into());
        }
        if word.name == "fcanonicalize" {
            self.forbidden |= Flags::NO_CONTRACT;
        }
        let operands: Vec<String> =
            operands.iter().map(|it| self.side(it, matched, false)).collect::<Result<_, _>>()?;
        // An operation that we write out may repeat an operand, so each level can double the text.
        if operands.iter().any(|operand| operand.len() > LONGEST_LINE) {
            return Err(format!("a rule may have at most {LONGEST_LINE} characters"));
        }
        let mut name = word.name.to_owned();
        if let Some(template) = translation("operation", &name) {
            let template = match template.split_once(' ') {
                Some((head, rest)) if !head.contains('@') => format!("{head}{} {rest}", word.width),
                _ => template.into(),
            };
            return Ok(operands
                .iter()
                .enumerate()
                .fold(template, |text, (at, it)| text.replace(&format!("${at}"), it)));
        } else if CONVERSIONS.contains(&word.name) {
            let conversion = (matched, word.name, operands.concat());
            let at = self.conversions.iter().position(|known| *known == conversion).unwrap_or(self.conversions.len());
            self.conversions.extend((at == self.conversions.len()).then_some(conversion));
            name += &format!("{{{at}}}");
        } else if Op::from_name(&name).is_none() {
            return Err(format!("it has an operation that the graph lacks: `{name}`"));
        }
        Ok(format!("({name}{} {})", word.width, operands.join(" ")))
    }

    /// A text with each choice of these widths for its conversions.
    fn sized(&self, text: String, widths: &[u8]) -> Vec<String> {
        self.conversions.iter().enumerate().fold(vec![text], |texts, (at, (_, name, _))| {
            let widths = || widths.iter().filter(|bits| Op::from_name(&format!("{name}{bits}")).is_some());
            texts
                .iter()
                .flat_map(|text| widths().map(move |bits| text.replace(&format!("{{{at}}}"), &bits.to_string())))
                .collect()
        })
    }
}

fn unknown(condition: &str) -> String {
    format!("it has a condition that our rules lack: `{}`", condition.escape_debug())
}

/// Whether a rule's text is well typed, or else why it cannot be read.
fn fits(text: &str) -> Result<bool, String> {
    let parsed = rules::parse(&format!("mesa: {text}"), &Vocabulary::ALGEBRA).map_err(|error| error.message)?;
    Ok(parsed.iter().flat_map(|line| &line.1).any(is_well_typed))
}

/// See [`MesaRule::convert`].
pub(super) fn lines(rule: &MesaRule) -> Result<Vec<String>, String> {
    // Whether the hardware's fmulz flushes denormals is no matter of the rule's truth.
    let asks_mode = |part: &str| part.contains("float_controls") && !part.contains("_no_denorms");
    if rule.condition.split("||").any(asks_mode) {
        return Err("it depends on the shader's float mode".into());
    }
    let mut converter = Converter::default();
    converter.find_constants(&rule.search)?;
    let mut sides = [converter.side(&rule.search, true, true)?, converter.side(&rule.replace, false, true)?];
    if sides[0] == sides[1] || !sides[0].starts_with('(') {
        return Err("it changes nothing that the graph tells apart".into());
    } else if converter.conversions.len() > MOST_CONVERSIONS {
        return Err(format!("it leaves the widths of more than {MOST_CONVERSIONS} conversions open"));
    }
    if let Some(bits) = converter.read {
        sides = sides.map(|side| format!("(u2u{bits} {side})"));
    }
    let mut text = sides.join(" => ");
    for (keyword, words) in
        [("if", converter.conditions.join(" ")), ("needs", permissions(converter.forbidden).join(" "))]
    {
        if !words.is_empty() {
            text += &format!(" {keyword} {words}");
        }
    }
    // The graph has no 64-bit values, so those widths are for a rule that has no others.
    let mut fault = None;
    for widths in [&[32, 16, 8][..], &[64, 32, 16, 8]] {
        let mut texts = converter.sized(text.clone(), widths);
        texts.retain(|text| fits(text).map_err(|message| fault = Some(message)) == Ok(true));
        if let [text] = &texts[..] {
            return Ok(vec![format!("{}: {text}", rule.name())]);
        } else if !texts.is_empty() {
            return Ok((1..).zip(texts).map(|(at, text)| format!("{}.{at}: {text}", rule.name())).collect());
        }
    }
    Err(fault.unwrap_or("no width suits all its operations and constants".into()))
}
