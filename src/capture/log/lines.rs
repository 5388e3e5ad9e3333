//! From a log's bytes to the lines that Mesa wrote: no prefix, and each with the thread or process that wrote it.
//!
//! No list of prefixes is needed. A few of Mesa's lines can be recognised whatever stands before them, and what stands
//! there is the pattern for the lines that follow.

use std::io::{BufRead, BufReader, Read};
use std::sync::LazyLock;

use regex::Regex;

use crate::{Error, Result, text};

/// The longest line. It keeps an endless stream that is no text from filling the memory.
const MAX_LINE_BYTES: usize = 64 << 20;
/// The longest start of a line that waits for its end. No line of NIR comes near it.
const MAX_CUT_BYTES: usize = 4096;
/// How far the clock in Wine's messages may move from one to the next, in seconds, for its digits to be told from others.
const CLOCK_STEP: u64 = 3600;

/// Lines that show the prefix. One comes at the top of every dump.
static SAMPLE: LazyLock<Regex> = LazyLock::new(|| {
    super::regex(r"source_(blake3|sha1): \{|internal: true|max_subgroup_size: |; num_ubos: |=== Device|Device info:")
});
/// The starts of lines that open or close something. They count even behind a line that another writer left unfinished.
static LANDMARK: LazyLock<Regex> = LazyLock::new(|| {
    super::regex(concat!(
        r"shader: MESA_SHADER_|NIR \(final form\) for |Native code (\(overridden\) )?for |After RA:|",
        r"\*\*\* SHADER STATS \*\*\*|\*{20}$",
    ))
});
/// The thread in logcat's `threadtime` format. Other formats name at most the process: `I/MESA( 123):`, `game[123]:`.
static WRITER: LazyLock<Regex> = LazyLock::new(|| super::regex(r"\d +(\d+) [VDIWEF] |[^ ]\[(\d+)\]:|\( *(\d+)\):"));
/// The start of a message of Wine, with the seconds of its clock if it has one, or of DXVK.
static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    super::regex(r"(?:(\d+)\.\d{3}:)?(?:[0-9a-f]{4}:){1,2}(?:fixme|err|warn|trace):|info:  |warn:  |err:   ")
});
/// What any such message holds. Looking for this is many times quicker.
static MESSAGE_HINT: LazyLock<Regex> =
    LazyLock::new(|| super::regex(r":(fixme|err|warn|trace):|info:  |warn:  |err:   "));

/// Who wrote a line, as far as the prefix says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Writer {
    pub id: u64,
    /// Whether it is one thread, whose dumps cannot overlap.
    pub is_thread: bool,
}

/// A line that is not blank.
#[derive(Clone, Copy, Debug)]
pub(super) struct LogLine<'a> {
    pub number: u32,
    /// Its text, with no prefix and no space around it.
    pub text: &'a str,
    pub writer: Writer,
    /// Whether it lacks the prefix that Mesa's lines have.
    pub foreign: bool,
}

/// One piece of a prefix.
#[derive(Clone, Debug, PartialEq)]
enum Piece {
    Fixed(String),
    /// A word that changes: a number, a month or a day.
    Changing,
    Writer {
        is_thread: bool,
    },
}

/// The pattern of a prefix. Spaces do not count, since numbers are padded with them.
#[derive(Default)]
struct Prefix(Vec<Piece>);

/// Splits off the first word or sign of a text.
fn token(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let word = text.bytes().take_while(u8::is_ascii_alphanumeric).count();
    text.split_at(if word > 0 { word } else { text.chars().next().map_or(0, char::len_utf8) })
}

impl Prefix {
    fn like(sample: &str) -> Self {
        let writer = WRITER.captures(sample).and_then(|found| (1..=3).find_map(|at| Some((found.get(at)?.end(), at))));
        let (mut pieces, mut rest) = (Vec::new(), sample);
        while let (word, after) = token(rest)
            && !word.is_empty()
        {
            let is_name_of_date = matches!(word.as_bytes(), [b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z']);
            pieces.push(match writer {
                Some((end, format)) if end == sample.len() - after.len() => Piece::Writer { is_thread: format == 1 },
                _ if is_name_of_date || word.bytes().any(|byte| byte.is_ascii_digit()) => Piece::Changing,
                _ => Piece::Fixed(word.into()),
            });
            rest = after;
        }
        Self(pieces)
    }

    fn strip<'a>(&self, mut line: &'a str) -> Option<(Writer, &'a str)> {
        let mut writer = Writer::default();
        for piece in &self.0 {
            let (word, rest) = token(line);
            match *piece {
                Piece::Fixed(ref fixed) if word == fixed => {}
                Piece::Changing if word.starts_with(|c: char| c.is_ascii_alphanumeric()) => {}
                Piece::Writer { is_thread } => writer = Writer { id: word.parse().ok()?, is_thread },
                _ => return None,
            }
            line = rest;
        }
        Some((writer, line))
    }
}

/// What is remembered from line to line.
#[derive(Default)]
struct Cleaner {
    prefix: Prefix,
    /// The start of a line that a message has cut, and its number. RADV writes a line in many pieces.
    unfinished: Option<(u32, String)>,
    /// The seconds in Wine's last message.
    clock: Option<u64>,
}

impl Cleaner {
    fn line(&mut self, number: u32, raw: &str, take: &mut impl FnMut(LogLine) -> Result<()>) -> Result<()> {
        let raw = text::plain(raw);
        let joined = self.unfinished.take().map(|(first, start)| {
            let rest = self.prefix.strip(&raw).map_or(&*raw, |(_, rest)| rest);
            (first, start.len(), start + rest)
        });
        let (number, from, raw) = joined.as_ref().map_or((number, 0, &*raw), |(first, from, all)| (*first, *from, all));
        if let Some(start) = self.message_start(&raw[from..], from == 0).filter(|_| from < MAX_CUT_BYTES) {
            let before = &raw[..from + start];
            let is_cut = self.prefix.strip(before).is_some_and(|(_, text)| !text.trim().is_empty());
            self.unfinished = is_cut.then(|| (number, before.to_owned()));
            return Ok(());
        }
        let (writer, text, foreign) = if let Some(sample) = SAMPLE.find(raw) {
            let (before, text) = raw.split_at(sample.start());
            self.prefix = Prefix::like(before);
            (self.prefix.strip(before).unwrap_or_default().0, text, false)
        } else if let Some(landmark) = LANDMARK.find(raw) {
            let (before, text) = raw.split_at(landmark.start());
            (Prefix::like(before).strip(before).unwrap_or_default().0, text, false)
        } else if let Some((writer, text)) = self.prefix.strip(raw) {
            (writer, text, false)
        } else {
            raw.split_once(text::LOG_PREFIX)
                .map_or((Writer::default(), raw, true), |(_, text)| (Writer::default(), text, false))
        };
        match text.trim() {
            "" => Ok(()),
            text => take(LogLine { number, text, writer, foreign }),
        }
    }

    /// Where a message of Wine or DXVK starts in a line, if that is certain. A line that is not fresh goes on
    /// from one that was cut.
    fn message_start(&mut self, line: &str, is_fresh: bool) -> Option<usize> {
        if !MESSAGE_HINT.is_match(line) || line.contains("MESA") {
            return None;
        }
        let found = MESSAGE.captures(line)?;
        let Some(digits) = found.get(1) else { return Some(found.get(0)?.start()) };
        // The text that it cut may end in digits too. The clock has as many as it had, unless it has just gained one.
        let reading =
            |length: usize| Some((length, line.get(digits.end().checked_sub(length)?..digits.end())?.parse().ok()?));
        let (length, seconds) = match self.clock {
            _ if is_fresh && digits.start() == 0 => reading(digits.len())?,
            Some(last) => {
                let is_next = |&(_, now): &(usize, u64)| now.abs_diff(last) < CLOCK_STEP.min(last / 2 + 2);
                let length = last.to_string().len();
                [length, length + 1].into_iter().filter_map(reading).find(is_next)?
            }
            None => reading(digits.len()).filter(|_| line[..digits.start()].trim().is_empty())?,
        };
        self.clock = Some(seconds);
        Some(digits.end() - length)
    }
}

/// Hands each line of a log to `take`.
pub(super) fn read(source: impl Read, mut take: impl FnMut(LogLine) -> Result<()>) -> Result<()> {
    let mut source = BufReader::with_capacity(1 << 16, text::decoder(source));
    // A progress display ends its lines with a carriage return too, and no editor counts those.
    let start = source.fill_buf()?;
    let end = if start.contains(&b'\r') && !start.contains(&b'\n') { b'\r' } else { b'\n' };
    let (mut cleaner, mut bytes) = (Cleaner::default(), Vec::new());
    for number in 1..u32::MAX {
        bytes.clear();
        match source.by_ref().take(MAX_LINE_BYTES as u64).read_until(end, &mut bytes)? {
            0 => return Ok(()),
            MAX_LINE_BYTES => {
                return Err(Error::at(number, format!("a line may have at most {} MiB", MAX_LINE_BYTES >> 20)));
            }
            _ => {}
        }
        for part in String::from_utf8_lossy(&bytes).trim_end_matches(['\r', '\n']).split(['\r', '\n']) {
            cleaner.line(number, part, &mut take)?;
        }
    }
    Err(Error::new(format!("a log may have at most {} lines", u32::MAX - 1)))
}
