//! Reads Thrift's compact protocol, as far as page headers need it.
//!
//! The `parquet` crate keeps its page headers private, and returns a page only after it has read
//! and decompressed all of it.

use std::io::{self, BufRead, Read};

use super::encodings::{read_byte, read_varint, read_zigzag};
use crate::FileResult;

const MAX_NESTING_DEPTH: u32 = 16;

const STOP: u8 = 0;
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
const I32: u8 = 5;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const SET: u8 = 10;
const STRUCT: u8 = 12;

/// A value that has not been read yet. One of its methods must consume it.
pub(super) struct ThriftValue<'a, R> {
    source: &'a mut R,
    wire_type: u8,
    depth: u32,
}

impl<'a, R: BufRead> ThriftValue<'a, R> {
    /// Returns the struct at the start of `source`.
    pub fn from_struct(source: &'a mut R) -> Self {
        Self { source, wire_type: STRUCT, depth: 0 }
    }

    /// Calls `read_field` with the ID and the value of each field.
    pub fn read_struct(
        self,
        mut read_field: impl FnMut(i64, ThriftValue<'_, R>) -> FileResult<()>,
    ) -> FileResult<()> {
        self.check_type(STRUCT)?;
        let mut field_id = 0_i64;
        loop {
            let header = read_byte(self.source)?;
            field_id = match header >> 4 {
                _ if header == STOP => return Ok(()),
                0 => read_zigzag(self.source)?,
                delta => field_id.wrapping_add(delta.into()),
            };
            let (wire_type, depth) = (header & 0x0F, self.depth + 1);
            read_field(field_id, ThriftValue { source: self.source, wire_type, depth })?;
        }
    }

    pub fn read_bool(self) -> FileResult<bool> {
        Ok(self.wire_type == TRUE || self.check_type(FALSE).map(|()| false)?)
    }

    pub fn read_i32(self) -> FileResult<i32> {
        self.check_type(I32)?;
        Ok(read_zigzag(self.source)? as i32)
    }

    /// Reads an `i32` that must not be negative.
    pub fn read_size(self) -> FileResult<usize> {
        let size = self.read_i32()?;
        usize::try_from(size)
            .map_err(|_| format!("a page header has the negative size or count {size}").into())
    }

    pub fn read_binary(self) -> FileResult<Vec<u8>> {
        self.check_type(BINARY)?;
        let (length, mut bytes) = (read_varint(self.source)?, Vec::new());
        self.source.take(length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn skip(self) -> FileResult<()> {
        let byte_count = match self.wire_type {
            _ if self.depth > MAX_NESTING_DEPTH => {
                return Err("a page header is nested too deeply".into());
            }
            TRUE | FALSE => 0,
            BYTE => 1,
            I16 | I32 | I64 => read_varint(self.source).map(|_| 0)?,
            DOUBLE => 8,
            BINARY => read_varint(self.source)?,
            LIST | SET => return self.skip_list(),
            STRUCT => return self.read_struct(|_, value| value.skip()),
            wire_type => return Err(create_type_error(wire_type)),
        };
        io::copy(&mut self.source.take(byte_count), &mut io::sink())?;
        Ok(())
    }

    fn skip_list(self) -> FileResult<()> {
        let header = read_byte(self.source)?;
        let length =
            if header >> 4 == 15 { read_varint(self.source)? } else { (header >> 4).into() };
        let wire_type = if matches!(header & 0x0F, TRUE | FALSE) { BYTE } else { header & 0x0F };
        for _ in 0..length {
            if self.source.fill_buf()?.is_empty() {
                break;
            }
            ThriftValue { source: self.source, wire_type, depth: self.depth + 1 }.skip()?;
        }
        Ok(())
    }

    fn check_type(&self, expected: u8) -> FileResult<()> {
        if self.wire_type == expected { Ok(()) } else { Err(create_type_error(self.wire_type)) }
    }
}

fn create_type_error(wire_type: u8) -> crate::FileError {
    format!("a page header has a field of the unexpected Thrift type {wire_type}").into()
}
