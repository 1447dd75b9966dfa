//! Generates the OpenCL C source for the pattern groups of one column.

mod advance;
mod classes;
mod history;

use std::collections::BTreeMap;

use fletchgen_regex::{Compiled, Expr, Program};

use self::advance::AdvanceFunction;
use crate::gpu::WORK_GROUP_SIZE;
use crate::query::Column;
use crate::{Diagnostic, Error, Result};

/// The maximum number of bytes that one work-item scans.
pub(super) const MAX_WORK_ITEM_BYTES: u32 = 64 << 10;
/// Pattern groups and branches are combined into one kernel up to this many operations. A larger
/// kernel would spill registers.
const TARGET_OPERATION_COUNT: usize = 2500;
/// A driver takes minutes to compile a kernel with more operations.
const MAX_OPERATION_COUNT: usize = 30_000;
/// Larger ring buffers per work-item would require gigabytes of device memory.
const MAX_RING_BYTES: usize = 32 << 10;

/// The kernels for one column. The bitmap of a pattern group is the union of their results.
pub(super) struct KernelSources {
    pub sources: Vec<String>,
    /// The content of the kernels' `class_tables` argument.
    pub class_tables: Vec<u64>,
}

impl KernelSources {
    pub fn new(column: &Column) -> Result<Self> {
        let mut kernels = Self { sources: Vec::new(), class_tables: Vec::new() };
        let compiled = column.compile_patterns()?;
        if count_operations(&compiled.program) <= TARGET_OPERATION_COUNT {
            kernels.add_kernel(&compiled.program, 0..column.pattern_groups.len())?;
            return Ok(kernels);
        }
        for partition in partition_branches(compiled)? {
            let (group_indices, exprs): (Vec<_>, _) = partition
                .into_iter()
                .map(|(group_index, branches)| (group_index, Expr::alternation(branches)))
                .unzip();
            kernels.add_kernel(&Compiled::new(exprs, column.subject)?.program, group_indices)?;
        }
        Ok(kernels)
    }

    /// Adds a kernel for `program`, whose outputs belong to the pattern groups at `group_indices`.
    fn add_kernel(
        &mut self,
        program: &Program,
        group_indices: impl IntoIterator<Item = usize>,
    ) -> Result<()> {
        check_limit("operations", count_operations(program), MAX_OPERATION_COUNT)?;
        let function = AdvanceFunction::new(program, &mut self.class_tables);
        check_limit("bytes of history", function.history.count_ring_bytes(), MAX_RING_BYTES)?;
        let bitmap_indices = group_indices.into_iter().map(|index| index.to_string());
        let empty_row_results =
            program.outputs.iter().map(|output| if output.empty_row { "~0u" } else { "0u" });
        let definitions = format!(
            "#define WORK_GROUP_SIZE {}\n#define PATTERN_GROUP_COUNT {}\n\
             #define IS_FIRST_KERNEL {}\nconstant uint bitmap_indices[] = {{{}}};\n\
             constant uint empty_row_results[] = {{{}}};\n",
            WORK_GROUP_SIZE,
            program.outputs.len(),
            self.sources.is_empty(),
            Vec::from_iter(bitmap_indices).join(", "),
            Vec::from_iter(empty_row_results).join(", "),
        );
        let (streams, scan) = (include_str!("../streams.cl"), include_str!("../scan.cl"));
        self.sources.push([streams, &definitions, &function.render_source(), scan].join("\n"));
        Ok(())
    }
}

/// Returns, for each kernel, a map from a pattern group's index to the branches that it evaluates.
fn partition_branches(compiled: Compiled) -> Result<Vec<BTreeMap<usize, Vec<Expr>>>> {
    let Compiled { pattern_groups: group_exprs, subject, .. } = compiled;
    let count_expr_operations = |expr: &Expr| -> Result<_> {
        Ok(count_operations(&Compiled::new(vec![expr.clone()], subject)?.program))
    };
    let (mut partitions, mut remaining_capacity) = (Vec::<BTreeMap<_, Vec<_>>>::new(), 0);
    for (group_index, expr) in group_exprs.into_iter().enumerate() {
        let is_large = count_expr_operations(&expr)? > TARGET_OPERATION_COUNT;
        let branches = match expr {
            Expr::Alternation(branches) if is_large => branches,
            expr => vec![expr],
        };
        for branch in branches {
            let operation_count = count_expr_operations(&branch)?;
            if operation_count > remaining_capacity {
                partitions.push(BTreeMap::new());
                // The counts are overestimates: each includes the classes that branches share.
                remaining_capacity = 2 * TARGET_OPERATION_COUNT;
            }
            remaining_capacity = remaining_capacity.saturating_sub(operation_count);
            let partition = partitions.last_mut().expect("the first branch creates a partition");
            partition.entry(group_index).or_default().push(branch);
        }
    }
    Ok(partitions)
}

fn count_operations(program: &Program) -> usize {
    program.streams.iter().map(|stream| stream.op.taps().len().max(1)).sum()
}

fn check_limit(unit: &str, count: usize, limit: usize) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    let message =
        format!("a pattern requires {count} {unit} on a GPU, which exceeds the maximum of {limit}");
    let help = "reduce the pattern's repetition counts, or use the back end cpu";
    Err(Error::LimitExceeded(Diagnostic::new(message).with_help(help)))
}
