//! Vulkan's formats by name.

use std::fmt;
use std::str::FromStr;

use ash::vk;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, text};

/// An uncompressed format of core Vulkan, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Format(i32);

/// How a shader sees the numbers of a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Number {
    Unsigned,
    Signed,
    Float,
}

impl Number {
    /// How the names of plain formats of this kind end.
    pub fn suffix(self) -> &'static str {
        match self {
            Number::Unsigned => "UINT",
            Number::Signed => "SINT",
            Number::Float => "SFLOAT",
        }
    }
}

impl Format {
    pub(super) fn vulkan(self) -> vk::Format {
        vk::Format::from_raw(self.0)
    }

    /// Whether it holds depth or stencil. Those formats come last.
    pub(super) fn is_depth(self) -> bool {
        self.vulkan() >= vk::Format::D16_UNORM
    }

    pub(super) fn number(self) -> Number {
        let name = self.to_string();
        [Number::Unsigned, Number::Signed].into_iter().find(|it| name.contains(it.suffix())).unwrap_or(Number::Float)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.vulkan() {
            vk::Format::UNDEFINED => f.write_str("NONE"),
            format => write!(f, "{format:?}"),
        }
    }
}

impl FromStr for Format {
    type Err = Error;
    fn from_str(name: &str) -> Result<Self> {
        let upper = name.trim().to_uppercase();
        let wanted = upper.trim_start_matches("VK_FORMAT_");
        let all = || (0..=vk::Format::D32_SFLOAT_S8_UINT.as_raw()).map(Self);
        all().find(|format| format.to_string() == wanted).ok_or_else(|| {
            let names: Vec<String> = all().map(|format| format.to_string()).collect();
            let nearest = text::nearest(wanted, names.iter().map(String::as_str));
            Error::new(format!("no Vulkan format is called `{}`: did you mean {nearest}?", text::excerpt(name)))
        })
    }
}

/// A format for one location, written `N=FORMAT`, or for all of them, written `FORMAT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placed {
    /// The location, if it is for one.
    pub location: Option<u32>,
    /// The format.
    pub format: Format,
}

impl Placed {
    /// The format that a list gives a location. One for that location alone comes before one for all.
    pub(super) fn find(list: &[Placed], location: u32) -> Option<Format> {
        let last = |wanted| list.iter().rfind(|placed| placed.location == wanted);
        last(Some(location)).or(last(None)).map(|placed| placed.format)
    }
}

impl FromStr for Placed {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let Some((location, format)) = text.split_once('=') else {
            return Ok(Self { location: None, format: text.parse()? });
        };
        let location = location.trim().parse().map_err(|_| Error::new("expected a location before `=`"))?;
        Ok(Self { location: Some(location), format: format.parse()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_are_read_by_name_and_location() {
        let list = ["1=vk_format_r16g16_sint", "R8_UNORM", "2=none"].map(|text| text.parse::<Placed>().unwrap());
        let found = [0, 1, 2].map(|location| Placed::find(&list, location).unwrap());
        assert_eq!(found.map(Format::vulkan), [vk::Format::R8_UNORM, vk::Format::R16G16_SINT, vk::Format::UNDEFINED]);
        assert_eq!([found[0].number(), found[1].number()], [Number::Float, Number::Signed]);
        assert!("R16G16B16A16_FLOAT".parse::<Format>().unwrap_err().message.ends_with("R16G16B16A16_SFLOAT?"));
    }
}
