//! A request that is compiled for its back end.

use std::thread;

use arrow_array::cast::AsArray;
use arrow_array::{Array, BooleanArray, make_array};
use arrow_buffer::BooleanBuffer;
use arrow_data::ArrayData;
use arrow_schema::DataType;
use arrow_select::take::take;
use fletchgen::Backend;
use fletchgen_runtime::{Filter, Format, Query, Subject};

use crate::error::{Error, Result, catch_panic};
use crate::request::Request;
use crate::status::FletchgenStatus as Status;

/// A deeply nested pattern needs more stack than a JVM thread has.
const COMPILER_STACK_BYTES: usize = 8 << 20;

pub struct Matcher {
    pub request: Request,
    pub filter: Filter,
}

/// Two disjoint bitmaps. A null row is in neither.
pub struct MatchResult {
    pub selected: BooleanBuffer,
    /// The rows with an invalid encoding, which the caller must match.
    pub undecided: BooleanBuffer,
}

impl Matcher {
    pub fn open(request: Request) -> Result<Self> {
        // `auto` reports a failed card through the log. Only the first call has an effect.
        _ = env_logger::Builder::new().parse_filters("fletchgen=warn").try_init();

        let patterns = request.patterns.iter().map(|text| request.translate_pattern(text));
        let query = Query::any_of(patterns.collect::<Result<Vec<_>>>()?, Subject::Text);
        let open_filter =
            || catch_panic(|| Ok(fletchgen::open(query, &request.to_backend_options())?));
        let filter = thread::scope(|scope| {
            let builder = thread::Builder::new().stack_size(COMPILER_STACK_BYTES);
            let compiler = builder.spawn_scoped(scope, open_filter);
            let compiler = compiler.map_err(|cause| Error::new(Status::Failed, cause))?;
            compiler.join().expect("the thread catches its panics")
        })?;
        Ok(Self { request, filter })
    }

    /// Returns the reason why the engine must evaluate the pattern itself, if there is one. Opens
    /// no device, since the planner may run on a machine that has none.
    pub fn get_decline_reason(mut request: Request) -> Result<Option<String>> {
        request.backend = Backend::Cpu;
        match Self::open(request) {
            Ok(_) => Ok(None),
            Err(error @ Error { status: Status::Failed | Status::Panicked, .. }) => Err(error),
            Err(Error { message, .. }) => {
                let cause = message.lines().next().unwrap_or_default();
                Ok(Some(cause.into()))
            }
        }
    }

    /// Matches the rows of `column` in `input_selection`, or all rows. No reference to `column` is
    /// retained, so the caller may own its memory.
    pub fn match_column(
        &self,
        column: ArrayData,
        input_selection: Option<BooleanBuffer>,
    ) -> Result<MatchResult> {
        let result = match column.data_type() {
            DataType::Dictionary(..) => self.match_dictionary(column)?,
            _ => self.match_rows(column)?,
        };
        match input_selection {
            Some(input_selection) => result.map(|rows| Ok(&rows & &input_selection)),
            None => Ok(result),
        }
    }

    fn match_rows(&self, column: ArrayData) -> Result<MatchResult> {
        if column.is_empty() {
            let empty = BooleanBuffer::new_unset(0);
            return Ok(MatchResult { selected: empty.clone(), undecided: empty });
        }
        let (text, undecided) = self.request.syntax.encoding().mask_invalid_rows(column)?;
        let selected = match self.request.invert {
            true => self.filter.select_inverted(&text, Format::Bitmap)?,
            false => self.filter.select(&text, Format::Bitmap)?,
        };
        Ok(MatchResult { selected: selected.bitmap(), undecided })
    }

    /// The filter caches a dictionary by its address, which the caller may reuse for another one.
    /// The values are therefore passed as a plain column.
    fn match_dictionary(&self, column: ArrayData) -> Result<MatchResult> {
        column.validate_values()?;
        let value_result = self.match_column(column.child_data()[0].clone(), None)?;
        let column = make_array(column);
        value_result.map(|values| {
            let rows = take(&BooleanArray::from(values), column.as_any_dictionary().keys(), None)?;
            let bits = rows.as_boolean().values();
            Ok(rows.nulls().map_or_else(|| bits.clone(), |nulls| bits & nulls.inner()))
        })
    }
}

impl MatchResult {
    fn map(self, transform: impl Fn(BooleanBuffer) -> Result<BooleanBuffer>) -> Result<Self> {
        Ok(Self { selected: transform(self.selected)?, undecided: transform(self.undecided)? })
    }
}
