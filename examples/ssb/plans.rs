//! Five plans that divide a query between the CPU and a device.

use std::ops::Range;
use std::sync::mpsc;

use arrow_buffer::{Buffer, ToByteSlice};
use fletchgen_runtime::Result;
use fletchgen_runtime::gpu::{
    Argument, Call, Gpu, Kernel, Memory, Options, Place, WORK_GROUP_SIZE,
};
use rayon::prelude::*;

use crate::query::{DateTable, HASH_FACTOR, Query, SLOT_BITS};
use crate::tables::{Column, Orders};

/// The row count of one call. The CPU filters the next chunk while the device processes this one.
const CHUNK_ROW_COUNT: usize = 1 << 20;
/// The row count that the CPU filters at a time, chosen so that a block stays in cache.
const BLOCK_ROW_COUNT: usize = 1 << 14;
const WORK_GROUP_COUNT: usize = 1024;

#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
pub enum Plan {
    #[strum(to_string = "CPU only")]
    CpuOnly,
    /// Entire columns are copied to the device, which also filters them.
    #[strum(to_string = "Device only")]
    DeviceOnly,
    /// The CPU selects and gathers, and the rows are copied to the device.
    #[strum(to_string = "Pinned copy")]
    PinnedCopy,
    /// The CPU selects and gathers, and the device reads the rows from host memory.
    #[strum(to_string = "Zero-copy")]
    ZeroCopy,
    /// The CPU sends row indices, and the device reads those rows from host memory.
    #[strum(to_string = "Index list")]
    IndexList,
}

pub struct Engine<'a> {
    orders: &'a Orders,
    copying: Device,
    zero_copy: Device,
    /// The dates, prices and discounts, in pinned memory.
    pinned: Vec<Memory>,
}

struct Device {
    gpu: Gpu,
    sum_gathered: Kernel,
    sum_indexed: Kernel,
    select_and_sum: Kernel,
}

impl<'a> Engine<'a> {
    pub fn new(orders: &'a Orders) -> Result<Self> {
        let (copying, zero_copy) = (Device::open(Place::Device)?, Device::open(Place::Host)?);
        let pin_column = |column: &&Column| copying.gpu.keep(column.inner(), Place::Host);
        let pinned = orders.columns()[..3].iter().map(pin_column).collect::<Result<_>>()?;
        Ok(Self { orders, copying, zero_copy, pinned })
    }

    pub fn device_name(&self) -> &str {
        self.copying.gpu.name()
    }

    pub fn compute_revenue(&self, plan: Plan, query: &Query, table: &DateTable) -> Result<u64> {
        let (orders, row_count) = (self.orders, self.orders.date.len());
        let iter_selected = |rows: Range<usize>| {
            split_range(rows, BLOCK_ROW_COUNT).map(|block| query.select_rows(orders, block))
        };
        match plan {
            Plan::CpuOnly => {
                let compute_row_revenue = |row: usize| match table.contains(orders.date[row]) {
                    true => u64::from(orders.price[row]) * u64::from(orders.discount[row]),
                    false => 0,
                };
                let chunks = split_range(0..row_count, CHUNK_ROW_COUNT).par_bridge();
                Ok(chunks
                    .map(|rows| {
                        iter_selected(rows)
                            .flatten()
                            .map(|row| compute_row_revenue(row as usize))
                            .sum::<u64>()
                    })
                    .sum())
            }
            Plan::DeviceOnly => {
                self.copying.run_and_sum(&self.copying.select_and_sum, table, row_count, |rows| {
                    let columns = orders.columns().map(|column| {
                        Argument::Input(column.slice(rows.start, rows.len()).into_inner())
                    });
                    let ranges = [&query.discount, &query.quantity]
                        .map(|range| [*range.start(), *range.end()]);
                    (
                        rows.len(),
                        columns
                            .into_iter()
                            .chain(ranges.concat().into_iter().map(Argument::Word))
                            .collect(),
                    )
                })
            }
            Plan::PinnedCopy | Plan::ZeroCopy => {
                let device =
                    if let Plan::ZeroCopy = plan { &self.zero_copy } else { &self.copying };
                device.run_and_sum(&device.sum_gathered, table, row_count, |rows| {
                    let mut gathered = [(); 3].map(|()| Vec::with_capacity(rows.len()));
                    for block in iter_selected(rows) {
                        for (values, column) in gathered.iter_mut().zip(orders.columns()) {
                            values.extend(block.iter().map(|&row| column[row as usize]));
                        }
                    }
                    (
                        gathered[0].len(),
                        gathered.map(|values| Argument::Input(values.into())).into(),
                    )
                })
            }
            Plan::IndexList => {
                self.copying.run_and_sum(&self.copying.sum_indexed, table, row_count, |rows| {
                    let indices = Vec::from_iter(iter_selected(rows)).concat();
                    let (selected_count, columns) =
                        (indices.len(), self.pinned.iter().cloned().map(Argument::Resident));
                    let index_list = Argument::Input(Buffer::from_vec(indices));
                    (selected_count, columns.chain([index_list]).collect())
                })
            }
        }
    }
}

impl Device {
    fn open(inputs: Place) -> Result<Self> {
        let gpu = Gpu::open(Options { inputs: Some(inputs), ..Options::default() })?;
        let source = format!(
            "#define GROUP {WORK_GROUP_SIZE}\n#define SLOT_BITS {SLOT_BITS}\n#define HASH_FACTOR {HASH_FACTOR}u\n{}",
            include_str!("join.cl")
        );
        let [sum_gathered, sum_indexed, select_and_sum] =
            ["sum_gathered", "sum_indexed", "select_and_sum"]
                .map(|name| gpu.compile(&source, name));
        Ok(Self {
            sum_gathered: sum_gathered?,
            sum_indexed: sum_indexed?,
            select_and_sum: select_and_sum?,
            gpu,
        })
    }

    /// Runs `kernel` on each chunk and sums its outputs. `prepare_chunk` returns a chunk's row
    /// count and its other arguments, and runs on all cores while the device processes earlier
    /// chunks.
    fn run_and_sum(
        &self,
        kernel: &Kernel,
        table: &DateTable,
        row_count: usize,
        prepare_chunk: impl Fn(Range<usize>) -> (usize, Vec<Argument>) + Sync,
    ) -> Result<u64> {
        let table = self.gpu.keep(table.0.to_byte_slice(), Place::Device)?;
        let (sender, receiver) = mpsc::sync_channel(rayon::current_num_threads());
        let calls =
            receiver.into_iter().map(|(chunk_row_count, other_arguments): (usize, Vec<_>)| {
                let sums = Argument::Output(WORK_GROUP_COUNT * size_of::<u64>());
                let common_arguments = [
                    sums,
                    Argument::Word(chunk_row_count as u32),
                    Argument::Resident(table.clone()),
                ];
                let arguments = common_arguments.into_iter().chain(other_arguments).collect();
                Ok((
                    (),
                    Call {
                        kernels: vec![kernel.clone()],
                        work_item_count: WORK_GROUP_COUNT * WORK_GROUP_SIZE,
                        arguments,
                    },
                ))
            });
        let mut total = 0;
        std::thread::scope(|scope| {
            let chunks = split_range(0..row_count, CHUNK_ROW_COUNT).par_bridge();
            scope.spawn(|| {
                chunks
                    .try_for_each_with(sender, |sender, rows| sender.send(prepare_chunk(rows)).ok())
            });
            let add_outputs = |(), outputs: Vec<Buffer>| {
                total += outputs[0].typed_data::<u64>().iter().sum::<u64>();
                Ok(())
            };
            // SAFETY: the arguments match the kernel's signature in `join.cl`. Each column has at
            // least `chunk_row_count` rows or, for `sum_indexed`, contains every listed row.
            unsafe { self.gpu.run(calls, add_outputs) }
        })?;
        Ok(total)
    }
}

fn split_range(rows: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(step).map(move |start| start..rows.end.min(start + step))
}
