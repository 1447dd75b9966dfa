//! A Parquet source that returns only the rows that match a pattern, through the page scan.
//!
//! The filter above it stays in the plan, so the source may return any superset of those rows. It
//! returns all rows of a file that DataFusion would read differently from fletchgen.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, FieldRef, SchemaRef};
use datafusion::common::ScalarValue;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileOpener, FileScanConfig, FileSource};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result;
use datafusion::object_store::ObjectStore;
use datafusion::object_store::local::LocalFileSystem;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_plan::DisplayFormatType;
use datafusion::physical_plan::metrics::{Count, ExecutionPlanMetricsSet, MetricBuilder};
use datafusion_datasource::morsel::{Morsel, MorselPlan, MorselPlanner, Morselizer};
use fletchgen_scan::{BatchSink, FileFormat, Inputs, ReadOptions, RowOptions, StreamOptions};
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use tokio::sync::mpsc::{self, Sender};

use crate::expr::Matcher;
use crate::to_datafusion_error;

/// The number of batches by which a scan may run ahead of its consumer.
const CHANNEL_CAPACITY: usize = 4;

/// The matcher and the projection of a table's page scan.
pub(crate) struct PageScan {
    pub matcher: Arc<Matcher>,
    pub matched_name: String,
    pub table_schema: TableSchema,
    /// The index in `table_schema` of each output column.
    pub column_indices: Vec<usize>,
    pub output_schema: SchemaRef,
}

pub(crate) struct PageScanSource {
    pub stock: Arc<dyn FileSource>,
    pub scan: Arc<PageScan>,
}

impl FileSource for PageScanSource {
    fn create_file_opener(
        &self,
        store: Arc<dyn ObjectStore>,
        config: &FileScanConfig,
        partition: usize,
    ) -> Result<Arc<dyn FileOpener>> {
        self.stock.create_file_opener(store, config, partition)
    }

    fn create_morselizer(
        &self,
        store: Arc<dyn ObjectStore>,
        config: &FileScanConfig,
        partition: usize,
    ) -> Result<Box<dyn Morselizer>> {
        // The description of a store is the only way to identify it, and includes its root.
        let is_local = store.to_string() == LocalFileSystem::new().to_string();
        let stock = self.stock.create_morselizer(store, config, partition)?;
        if !is_local {
            return Ok(stock);
        }
        let row_count = MetricBuilder::new(self.metrics()).counter("page_scan_rows", partition);
        Ok(Box::new(PageScanMorselizer { stock: stock.into(), scan: self.scan.clone(), row_count }))
    }

    fn table_schema(&self) -> &TableSchema {
        self.stock.table_schema()
    }

    fn with_batch_size(&self, batch_size: usize) -> Arc<dyn FileSource> {
        Arc::new(Self { stock: self.stock.with_batch_size(batch_size), scan: self.scan.clone() })
    }

    fn filter(&self) -> Option<Arc<dyn PhysicalExpr>> {
        self.stock.filter()
    }

    fn projection(&self) -> Option<&ProjectionExprs> {
        self.stock.projection()
    }

    fn metrics(&self) -> &ExecutionPlanMetricsSet {
        self.stock.metrics()
    }

    fn file_type(&self) -> &str {
        self.stock.file_type()
    }

    fn fmt_extra(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        self.stock.fmt_extra(format, f)?;
        let separator = if format == DisplayFormatType::TreeRender { "" } else { ", " };
        write!(f, "{separator}page_scan={}", self.scan.matcher.text)
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.stock.apply_expressions(visit)
    }
}

#[derive(Clone, Debug)]
struct PageScanMorselizer {
    stock: Arc<dyn Morselizer>,
    scan: Arc<PageScan>,
    /// The number of rows that the page scan has read or pruned.
    row_count: Count,
}

impl Morselizer for PageScanMorselizer {
    fn plan_file(&self, file: PartitionedFile) -> Result<Box<dyn MorselPlanner>> {
        Ok(Box::new(FilePlanner { morselizer: self.clone(), file }))
    }
}

/// Reads the footer of a file, and chooses between the page scan and DataFusion's reader.
#[derive(Debug)]
struct FilePlanner {
    morselizer: PageScanMorselizer,
    file: PartitionedFile,
}

impl MorselPlanner for FilePlanner {
    fn plan(self: Box<Self>) -> Result<Option<MorselPlan>> {
        let Self { morselizer: PageScanMorselizer { stock, scan, row_count }, file } = *self;
        let choose_planner = move || match scan.open_file(&file) {
            Some(inputs) => {
                let partition_values = file.partition_values;
                Ok(Box::new(FileMorsel { scan, inputs, partition_values, row_count }) as _)
            }
            None => stock.plan_file(file),
        };
        let planner = async {
            SpawnedTask::spawn_blocking(choose_planner)
                .join_unwind()
                .await
                .map_err(to_datafusion_error)?
        };
        Ok(Some(MorselPlan::new().with_pending_planner(planner)))
    }
}

impl PageScan {
    fn get_stored_fields(&self) -> impl Iterator<Item = &FieldRef> {
        self.column_indices
            .iter()
            .filter_map(|&index| self.table_schema.file_schema().fields().get(index))
    }

    /// Returns `None` if DataFusion must read `file`, or report why it cannot.
    fn open_file(&self, file: &PartitionedFile) -> Option<Inputs> {
        // An extension can be a deletion vector, and a schema can rename columns.
        if !file.extensions.is_empty() || file.arrow_schema.is_some() {
            return None;
        }
        let path = LocalFileSystem::new().path_to_filesystem(file.path()).ok()?;
        let options = ReadOptions {
            format: Some(FileFormat::Parquet),
            byte_range: file.range.as_ref().map(|range| range.start as u64..range.end as u64),
            ..ReadOptions::default()
        };
        let inputs =
            Inputs::open(&[path], &options, std::slice::from_ref(&self.matched_name)).ok()?;
        let is_readable = self
            .get_stored_fields()
            .all(|field| has_column(&inputs, field.name(), field.data_type()));
        is_readable.then_some(inputs)
    }
}

impl fmt::Debug for PageScan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.matcher.text)
    }
}

/// Returns whether `inputs` have exactly one column `name`, whose type differs from `expected` at
/// most in the layout of its strings.
fn has_column(inputs: &Inputs, name: &str, expected: &DataType) -> bool {
    let mut fields = inputs.list_standard_fields().filter(|field| field.name() == name);
    let (Some(field), None) = (fields.next(), fields.next()) else { return false };
    let actual = field.data_type();
    actual == expected
        || actual.is_string() && expected.is_string()
        || actual.is_binary() && expected.is_binary()
}

/// The scan of one file, or of a byte range of it.
struct FileMorsel {
    scan: Arc<PageScan>,
    inputs: Inputs,
    partition_values: Vec<ScalarValue>,
    row_count: Count,
}

impl fmt::Debug for FileMorsel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.inputs.paths()).finish()
    }
}

impl MorselPlanner for FileMorsel {
    fn plan(self: Box<Self>) -> Result<Option<MorselPlan>> {
        Ok(Some(MorselPlan::new().with_morsels(vec![self])))
    }
}

impl Morsel for FileMorsel {
    fn into_stream(self: Box<Self>) -> BoxStream<'static, Result<RecordBatch>> {
        let Self { scan, inputs, partition_values, row_count } = *self;
        // The filter above this source matches the selected rows again, as arrays.
        if let Some(router) = scan.matcher.filter.get_page_router() {
            router.disable_array_warning();
        }
        let (sender, mut receiver) = mpsc::channel(CHANNEL_CAPACITY);
        let run_scan = move || {
            let select = scan.get_stored_fields().map(|field| field.name().clone()).collect();
            let options = StreamOptions {
                rows: RowOptions { select, ..RowOptions::default() },
                // Each partition has its own scan.
                threads: Some(NonZeroUsize::MIN),
                ..StreamOptions::default()
            };
            let sink = OutputSink { scan: &scan, partition_values, sender };
            let totals = options.create_scan(&scan.matcher.filter).run_to_batches(inputs, &sink);
            totals.map(|totals| row_count.add(totals.rows as usize)).map_err(to_datafusion_error)
        };
        // The scan blocks while its consumer is paused, which could exhaust Tokio's blocking pool.
        let thread = std::thread::Builder::new().name("fletchgen-scan".into()).spawn(run_scan);
        let error =
            async { thread?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) };
        let error = stream::once(error).filter_map(async |result| result.err().map(Err));
        stream::poll_fn(move |context| receiver.poll_recv(context)).chain(error).boxed()
    }
}

/// Converts the selected rows to the output schema, and sends them to the stream.
struct OutputSink<'a> {
    scan: &'a PageScan,
    partition_values: Vec<ScalarValue>,
    sender: Sender<Result<RecordBatch>>,
}

impl OutputSink<'_> {
    fn convert_batch(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let PageScan { table_schema, column_indices, output_schema, .. } = self.scan;
        let mut stored_columns = batch.columns().iter();
        let columns = column_indices.iter().zip(output_schema.fields()).map(|(index, field)| {
            match index.checked_sub(table_schema.file_schema().fields().len()) {
                Some(key_index) => {
                    self.partition_values[key_index].to_array_of_size(batch.num_rows())
                }
                None => Ok(cast(
                    stored_columns.next().expect("each stored column is selected"),
                    field.data_type(),
                )?),
            }
        });
        Ok(RecordBatch::try_new(
            output_schema.clone(),
            columns.collect::<Result<Vec<ArrayRef>>>()?,
        )?)
    }
}

impl BatchSink for OutputSink<'_> {
    fn start(&self, _: SchemaRef) {}

    fn push(&self, batch: RecordBatch) {
        // This fails only if the stream was dropped, which `is_closed` then reports.
        _ = self.sender.blocking_send(self.convert_batch(&batch));
    }

    fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }
}
