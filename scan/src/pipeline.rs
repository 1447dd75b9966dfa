//! Decodes, filters and encodes the jobs of a scan on several threads.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray, Int64Array};
use arrow_schema::DataType;
use fletchgen_runtime::{Filter, Format, Selection, Subject, column};

use crate::batch::{Batch, get_array_size};
use crate::binding::{BoundFile, DecodedBatch, SelectedRows};
use crate::input::Job;
use crate::launch::Launch;
use crate::matcher::{Matcher, flatten_lists, has_lists};
use crate::read::LinePrefilter;
use crate::types::cast_exact;
use crate::write::{Emit, Encoded, RowLayout, ScanResult, Writer};
use crate::{Error, FileResult, Result, Stream, flatten, ordered};

/// The reason for which a scan stops before the end of its inputs.
pub(crate) enum Stop {
    LimitReached,
    SinkClosed,
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// The state that the threads of a scan share.
pub(crate) struct Pipeline<'a> {
    pub filter: &'a Filter,
    pub invert: bool,
    pub emit: Emit,
    pub limit: Option<u64>,
    pub measures_values: bool,
    pub progress: &'a (dyn Fn(u64) + Sync),
    pub thread_count: NonZeroUsize,
    pub matcher: Matcher<'a>,
    pub match_lister: Option<Matcher<'a>>,
    pub prefilter: Option<LinePrefilter<'a>>,
    pub layout: Option<Arc<RowLayout>>,
    pub value_bytes: AtomicU64,
}

impl Pipeline<'_> {
    /// Decodes, filters and encodes on every thread.
    pub fn run_in_parallel(
        &self,
        jobs: impl Iterator<Item = Result<Job, Stop>> + Send,
        writer: &mut Writer,
    ) -> Result<(), Stop> {
        let process_batch = |(file, batch): DecodedBatch| {
            let selection = self.select_batch(&batch)?;
            Ok(self.encode(file, batch, selection))
        };
        let run_job = |job| {
            let results = self.decode(job).flat_map(|batch| flatten(batch.and_then(process_batch)));
            results.map(|result| Ok(with_size(result?, ScanResult::get_size)))
        };
        ordered::run_jobs(self.thread_count, jobs, run_job, |result| Ok(writer.write(result)?))
    }

    /// Decodes and filters on every thread, and encodes in order, so that no row after the limit
    /// is encoded.
    pub fn run_with_limit(
        &self,
        jobs: impl Iterator<Item = Result<Job, Stop>> + Send,
        writer: &mut Writer,
    ) -> Result<(), Stop> {
        let run_job = |job| {
            self.decode(job).map(|decoded| {
                let (file, batch) = decoded?;
                let (selection, size) = (self.select_batch(&batch)?, estimate_size(&batch));
                Ok(((file, batch, selection), size))
            })
        };
        ordered::run_jobs(self.thread_count, jobs, run_job, |(file, batch, selection)| {
            self.write_batch(file, batch, selection, writer)
        })
    }

    /// Decodes on every thread, and coalesces the batches into launches.
    pub fn run_on_device(
        &self,
        jobs: impl Iterator<Item = Result<Job, Stop>> + Send,
        writer: &mut Writer,
    ) -> Result<(), Stop> {
        let mut launch = Launch::default();
        let run_job = |job| {
            self.decode(job)
                .map(|decoded| Ok(with_size(decoded?, |(_, batch)| estimate_size(batch))))
        };
        let result =
            ordered::run_jobs(self.thread_count, jobs, run_job, |(file, batch): DecodedBatch| {
                if has_lists(&batch.columns) || batch.page_selection.is_some() {
                    self.flush_launch(&mut launch, writer)?;
                    let selection = self.select_batch(&batch)?;
                    return self.write_batch(file, batch, selection, writer);
                }
                launch.push(file, batch)?;
                if launch.is_full(self.filter) {
                    self.flush_launch(&mut launch, writer)
                } else {
                    Ok(())
                }
            });
        // The buffered rows precede a decoding error, and may reach the limit before it.
        self.flush_launch(&mut launch, writer).and(result)
    }

    fn flush_launch(&self, launch: &mut Launch, writer: &mut Writer) -> Result<(), Stop> {
        let (columns, batches) = launch.take()?;
        if batches.is_empty() {
            return Ok(());
        }
        let (bitmap, mut offset) = (self.select(&columns)?.bitmap(), 0);
        batches.into_iter().try_for_each(|(file, batch)| {
            let selection = Selection::from_bitmap(bitmap.slice(offset, batch.row_count));
            offset += batch.row_count;
            self.write_batch(file, batch, selection, writer)
        })
    }

    /// Encodes and writes the selected rows of `batch`, as far as the limit allows.
    fn write_batch(
        &self,
        file: Arc<BoundFile>,
        batch: Batch,
        mut selection: Selection,
        writer: &mut Writer,
    ) -> Result<(), Stop> {
        let remaining_count = self.limit.map(|limit| limit - writer.match_count);
        let remaining_count =
            remaining_count.filter(|&count| count <= selection.selected_count() as u64);
        if let Some(remaining_count) = remaining_count {
            let last_row = selection.indices()[remaining_count as usize - 1] as usize;
            selection = Selection::from_bitmap(selection.bitmap().slice(0, last_row + 1));
        }
        self.encode(file, batch, selection).try_for_each(|result| writer.write(result?))?;
        remaining_count.map_or(Ok(()), |_| Err(Stop::LimitReached))
    }

    fn decode(&self, Job { file, splits }: Job) -> impl Iterator<Item = Result<DecodedBatch>> {
        splits.flat_map(move |split| {
            let file = file.clone();
            flatten(split.map(|split| {
                (self.progress)(split.byte_count);
                file.clone().decode(split, self.prefilter.as_ref()).map(move |batch| {
                    let batch = batch?;
                    if self.measures_values {
                        self.value_bytes.fetch_add(
                            file.name.decode(|| count_value_bytes(&batch))? as u64,
                            Relaxed,
                        );
                    }
                    Ok((file.clone(), batch))
                })
            }))
        })
    }

    fn select_batch(&self, batch: &Batch) -> Result<Selection> {
        match &batch.page_selection {
            Some(selection) => Ok(Selection::from_bitmap(selection.bitmap.clone())),
            None => self.select(&batch.columns),
        }
    }

    fn select(&self, columns: &[ArrayRef]) -> Result<Selection> {
        let format = if self.emit == Emit::Indices { Format::Indices } else { Format::Bitmap };
        Ok(self.matcher.select(columns, self.invert, format)?)
    }

    /// Returns `selection`, which may cover only a prefix of `batch`, and then the encoded rows.
    fn encode(
        &self,
        file: Arc<BoundFile>,
        batch: Batch,
        selection: Selection,
    ) -> impl Iterator<Item = Result<ScanResult>> + use<> {
        let has_rows = self.layout.is_some() && selection.selected_count() > 0;
        let rows = has_rows.then(|| {
            let stream = file.name.decode(|| self.encode_rows(file.clone(), batch, &selection));
            flatten(stream.map(|stream| file.name.clone().decode_stream(|| Ok(stream))))
        });
        let rows = rows.into_iter().flatten().map(|rows| rows.map(ScanResult::Rows));
        std::iter::once(Ok(ScanResult::Selection(selection))).chain(rows)
    }

    fn encode_rows(
        &self,
        file: Arc<BoundFile>,
        batch: Batch,
        selection: &Selection,
    ) -> FileResult<Stream<Encoded>> {
        let (Some(layout), Some(binding), Some(source)) =
            (self.layout.clone(), &file.rows, batch.rows)
        else {
            unreachable!("a scan that writes rows reads them")
        };
        let mut bitmap = selection.bitmap();
        if bitmap.len() < batch.row_count {
            let prefix = bitmap;
            bitmap =
                (0..batch.row_count).map(|row| row < prefix.len() && prefix.value(row)).collect();
        }
        let mask = BooleanArray::from(bitmap);
        let positions = binding.needs_positions().then(|| {
            Int64Array::from_iter_values(
                mask.values().set_indices().map(|row| batch.positions.get(row) as i64),
            )
        });
        let matches = self.match_lister.as_ref().filter(|_| binding.needs_matches()).map(
            |lister| -> FileResult<_> {
                let columns =
                    batch.columns.iter().map(|column| arrow_select::filter::filter(column, &mask));
                Ok(lister
                    .list_matches(&columns.collect::<Result<Vec<_>, _>>()?)
                    .map_err(Error::from)?)
            },
        );
        let mut selected = SelectedRows { positions, matches: matches.transpose()?, offset: 0 };
        Ok(Box::new((source.read_rows)(&mask)?.map(move |rows| {
            let binding = file.rows.as_ref().expect("the file was bound with rows");
            layout.encode(binding.assemble(rows?, &mut selected)?)
        })))
    }
}

fn with_size<T>(item: T, get_size: impl FnOnce(&T) -> usize) -> (T, usize) {
    let size = get_size(&item);
    (item, size)
}

fn estimate_size(batch: &Batch) -> usize {
    batch.columns.iter().map(get_array_size).sum::<usize>()
        + batch.rows.as_ref().map_or(0, |rows| rows.byte_count)
}

/// Returns the total length of the matched values, which is independent of their layout.
fn count_value_bytes(batch: &Batch) -> FileResult<usize> {
    if let Some(selection) = &batch.page_selection {
        return Ok(selection.value_bytes as usize);
    }
    let count_bytes = |column: ArrayRef| match column.data_type() {
        // The key or the view of a null row is unspecified.
        DataType::Dictionary(..) | DataType::Utf8View | DataType::BinaryView => {
            let view_type = match column::get_subject("", column.data_type())? {
                Subject::Text => DataType::Utf8View,
                Subject::Binary => DataType::BinaryView,
            };
            let views = cast_exact(&cast_exact(&column, &view_type)?, &DataType::BinaryView)?;
            Ok(views.as_binary_view().iter().flatten().map(<[u8]>::len).sum())
        }
        _ => Ok(column::count_value_bytes(&column)?),
    };
    batch.columns.iter().map(flatten_lists).map(count_bytes).sum()
}
