//! Category 5: textures, derivatives and shuffles within a quad or a cluster.

use super::{Word, require, unknown};
use crate::verify::adreno::instruction::{Instruction, Op, Operand, Place, Refusal, Request, Shuffle, Texture, Unit};

/// Decodes a word of category 5.
pub fn decode(word: Word) -> Result<Instruction, Refusal> {
    let result = word.data_type(44)?;
    let base = word.register(32, result.is_half())?;
    let mask = word.field(40, 43);
    let destinations = (0..u32::BITS - mask.leading_zeros())
        .map(|index| if mask >> index & 1 == 1 { base.plus(index) } else { Ok(Operand::NOWHERE) })
        .collect::<Result<Vec<_>, _>>()?;
    require(base.is_general() || base.place == Place::Nowhere, || "results go to general registers")?;
    let build = |name, op, sources| Ok(Instruction::new(name, Unit::Texture, op, destinations.clone(), sources));
    let width = destinations.len() as u32;
    let (name, request) = match word.field(54, 58) {
        0 if word.bit(50) => {
            require(word.bit(18), || "`isam.v` does not work with .1d")?;
            ("isam.v", Request::FetchVector(if word.bit(53) { word.field(9, 16) } else { 0 }))
        }
        0 => ("isam", Request::Fetch),
        1 => ("isaml", Request::FetchLod),
        2 => ("isamm", Request::FetchSample),
        3 => ("sam", Request::Sample),
        4 => ("samb", Request::SampleBias),
        5 => ("saml", Request::SampleLod),
        6 => ("samgq", Request::SampleGradients),
        7 => ("getlod", Request::Lod),
        10 => ("getsize", Request::Size),
        11 => ("getbuf", Request::BufferSize),
        13 => ("getinfo", Request::Info),
        opcode @ (14 | 15) => {
            require(result.is_float(), || "a derivative is a float")?;
            let op = Op::Derivative { vertical: opcode == 15, fine: false };
            return build(["dsx", "dsy"][opcode as usize - 14], op, vector(word, 1, width)?);
        }
        opcode @ 16..=19 => {
            (["gather4r", "gather4g", "gather4b", "gather4a"][opcode as usize - 16], Request::Gather(opcode - 16))
        }
        // Outside fragment and compute shaders, four of these stand for one `samgq`, each for one lane of a quad.
        opcode @ 20..=23 => {
            let name = ["samgp0", "samgp1", "samgp2", "samgp3"][opcode as usize - 20];
            (name, Request::SampleGradients)
        }
        opcode @ (24 | 25) => {
            let (name, vertical) = (["dsxpp.1", "dsypp.1"][opcode as usize - 24], opcode == 25);
            if !word.bit(53) {
                return Ok(Instruction::new(name, Unit::Texture, Op::DerivativeStart { vertical }, vec![], vec![]));
            }
            return build(name, Op::Derivative { vertical, fine: true }, vector(word, 1, width)?);
        }
        26 => return build("rgetpos", Op::SamplePosition, vector(word, 1, 1)?),
        31 => {
            require(mask == 1, || "a shuffle has one result")?;
            let (variant, mut sources) = (word.field(19, 20), vector(word, 1, 1)?);
            require(sources[0].half == base.half, || "a shuffle keeps the size of its value")?;
            let (name, shuffle) = match variant {
                _ if !word.bit(53) => ("brcst.active", Shuffle::Cluster(2 << variant)),
                0 => ("quad_shuffle.brcst", Shuffle::QuadBroadcast),
                _ => {
                    let names = ["quad_shuffle.horiz", "quad_shuffle.vert", "quad_shuffle.diag"];
                    (names[variant as usize - 1], Shuffle::QuadXor(variant))
                }
            };
            sources.extend(vector(word, 9, u32::from(shuffle == Shuffle::QuadBroadcast))?);
            return build(name, Op::Shuffle(shuffle), sources);
        }
        opcode => return unknown(word, opcode),
    };
    let is_vector = matches!(request, Request::FetchVector(_));
    require(is_vector || !word.bit(53), || "projection is not supported")?;
    let mut texture = Texture {
        request,
        set: None,
        divergent: false,
        sampler_in_address: false,
        axes: 2 + u32::from(word.bit(48)),
        array: word.bit(49),
        shadow: word.bit(50) && !is_vector,
        offset: word.bit(52),
        clamp: word.bit(18) && word.field(54, 58) != 0,
        quad_lane: word.field(54, 58).checked_sub(20),
        first: 0,
        result,
    };
    let mut sources = descriptors(word, &mut texture)?;
    // A descriptor prefetch names a register that it does not read.
    if base.place != Place::Nowhere {
        let coordinates = texture.axes + u32::from(texture.array) + u32::from(texture.shadow);
        let first = match request {
            Request::BufferSize | Request::Info => 0,
            Request::Size | Request::FetchVector(_) => 1,
            Request::FetchSample => coordinates + 1,
            Request::SampleGradients => coordinates.max(4) + 2 * texture.axes,
            _ => coordinates,
        };
        let has_level = matches!(request, Request::SampleBias | Request::SampleLod | Request::FetchLod);
        let second = u32::from(texture.offset) * texture.axes + u32::from(has_level) + u32::from(texture.clamp);
        texture.first = first as usize;
        sources.extend(vector(word, 1, first)?);
        sources.extend(vector(word, 9, second)?);
    }
    build(name, Op::Texture(texture), sources)
}

fn vector(word: Word, low: u32, count: u32) -> Result<Vec<Operand>, Refusal> {
    if count == 0 {
        return Ok(Vec::new());
    }
    let first = word.register(low, !word.bit(0))?;
    require(first.is_general(), || format!("{first} is not a general register"))?;
    first.vector(count)
}

/// The sources that name the texture and the sampler.
fn descriptors(word: Word, texture: &mut Texture) -> Result<Vec<Operand>, Refusal> {
    let field = |low, high| Operand::immediate(word.field(low, high));
    if !word.bit(51) {
        word.expect(19, 20, 0)?;
        word.expect(47, 47, 0)?;
        return Ok(vec![field(25, 31), field(21, 24), Operand::immediate(0)]);
    }
    let mode = word.field(29, 31);
    let is_bindless = !matches!(mode, 0 | 4);
    texture.set = is_bindless.then(|| word.field(19, 20) << 1 | u32::from(word.bit(47)));
    texture.divergent = matches!(mode, 2..=4);
    texture.sampler_in_address = mode == 7;
    let mut sources = match mode {
        6 => vec![field(25, 28), field(21, 24)],
        7 => vec![field(21, 28), Operand::immediate(0)],
        _ => {
            let first = word.register(21, !is_bindless)?;
            require(first.is_general(), || format!("{first} is not a general register"))?;
            first.vector(2)?
        }
    };
    let uses_address = matches!(mode, 1 | 3 | 7);
    sources.push(if uses_address { Operand::address(1) } else { Operand::immediate(texture.set.unwrap_or(0)) });
    Ok(sources)
}
