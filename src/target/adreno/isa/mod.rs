//! The a7xx instruction set: one table of opcodes, and the encoder, decoder and printer that it drives.

mod codec;
mod instr;
mod print;
mod table;

pub use codec::{FLOAT_TABLE, decode, decode_program, float_index, to_bytes};
pub use instr::{Field, File, Flags, Instr, Operand, field, reg};
pub use print::listing;
pub use table::{Domain, Form, Opcode, Row, Type};
