//! Finds the rows that are not valid text. The engines allow arbitrary bytes in their strings.

use arrow_array::{ArrayRef, make_array};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer};
use arrow_data::{ArrayData, ByteView, MAX_INLINE_VIEW_LEN};
use arrow_schema::DataType;

use crate::error::{Error, Result};

#[derive(Clone, Copy, strum::Display)]
pub enum Encoding {
    #[strum(to_string = "valid UTF-8")]
    Utf8,
    #[strum(to_string = "ASCII")]
    Ascii,
}

impl Encoding {
    /// Returns `column` as text with its invalid rows set to null, and a bitmap of those rows.
    pub fn mask_invalid_rows(self, column: ArrayData) -> Result<(ArrayRef, BooleanBuffer)> {
        use DataType::{Binary, BinaryView, LargeBinary, LargeUtf8, Utf8, Utf8View};
        let (text_type, is_valid) = match column.data_type() {
            Utf8 | Binary => (Utf8, self.validate_offset_rows::<i32>(&column)),
            LargeUtf8 | LargeBinary => (LargeUtf8, self.validate_offset_rows::<i64>(&column)),
            Utf8View | BinaryView => (Utf8View, self.validate_view_rows(&column)),
            data_type => return Err(create_type_error(data_type)),
        };
        let invalid_rows =
            column.nulls().map_or_else(|| !&is_valid, |nulls| &!&is_valid & nulls.inner());
        let nulls = NullBuffer::union(column.nulls(), Some(&NullBuffer::new(is_valid)));
        let text = column.into_builder().data_type(text_type).nulls(nulls);
        // SAFETY: every non-null row was validated as UTF-8 above, and the filter bounds-checks
        // offsets and views before it reads through them.
        Ok((make_array(unsafe { text.build_unchecked() }), invalid_rows))
    }

    fn is_valid(self, bytes: &[u8]) -> bool {
        match self {
            Self::Utf8 => simdutf8::basic::from_utf8(bytes).is_ok(),
            Self::Ascii => bytes.is_ascii(),
        }
    }

    /// Accepts an out-of-bounds row (`None`), so that the filter reports the corruption.
    fn accepts_row(self, row: Option<&[u8]>) -> bool {
        row.is_none_or(|bytes| bytes.is_ascii() || self.is_valid(bytes))
    }

    fn validate_offset_rows<O: ArrowNativeType>(self, column: &ArrayData) -> BooleanBuffer {
        let (row_count, offsets, values) =
            (column.len(), column.buffer::<O>(0), &column.buffers()[1]);
        let get_bytes = |first: usize, end: usize| {
            values.get(offsets[first].as_usize()..offsets[end].as_usize())
        };
        let splits_a_character =
            |offset: &O| values.get(offset.as_usize()).is_some_and(|byte| byte & 0xC0 == 0x80);
        if get_bytes(0, row_count).is_some_and(|bytes| self.is_valid(bytes))
            && !offsets[..row_count].iter().any(splits_a_character)
        {
            return BooleanBuffer::new_set(row_count);
        }
        BooleanBuffer::collect_bool(row_count, |row| self.accepts_row(get_bytes(row, row + 1)))
    }

    fn validate_view_rows(self, column: &ArrayData) -> BooleanBuffer {
        let (views, buffers) = (column.buffer::<u128>(0), &column.buffers()[1..]);
        BooleanBuffer::collect_bool(column.len(), |row| {
            let ByteView { length, buffer_index, offset, .. } = views[row].into();
            if length <= MAX_INLINE_VIEW_LEN {
                return self.accepts_row(views[row].to_le_bytes()[4..].get(..length as usize));
            }
            let buffer = buffers.get(buffer_index as usize).map(Buffer::as_slice);
            self.accepts_row(
                buffer.and_then(|buffer| buffer.get(offset as usize..)?.get(..length as usize)),
            )
        })
    }
}

pub fn create_type_error(data_type: impl std::fmt::Display) -> Error {
    Error::from_bad_input(format_args!("a pattern needs a column of strings, not of {data_type}"))
}
