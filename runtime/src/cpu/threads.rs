//! Distributes tasks over threads if their measured duration exceeds the cost of spawning.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use crate::Result;
use crate::interrupt::{InterruptFlag, receive_message};

/// The minimum work that amortizes the cost of spawning a thread.
const MIN_WORK_PER_THREAD: Duration = Duration::from_micros(200);
/// A thread claims several consecutive tasks, so that its memory reads are sequential.
const MAX_TASKS_PER_CLAIM: usize = 8;

static CORE_COUNT: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZeroUsize::get));

thread_local! {
    /// Whether this thread is in a parallel region. If so, nested calls spawn no threads.
    static IS_IN_PARALLEL_REGION: Cell<bool> = const { Cell::new(false) };
}

/// Returns the result of `task` for each of `items`, in order. See [`run_tasks`].
pub(crate) fn map_parallel<I: Sync, T: Send + Sync>(
    items: &[I],
    max_threads: Option<NonZeroUsize>,
    task: impl Fn(&I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let results = Vec::from_iter(items.iter().map(|_| OnceLock::new()));
    let run_task = |(): &mut (), index: usize| {
        task(&items[index]).map(|result| _ = results[index].set(result))
    };
    run_tasks(items.len(), max_threads, || (), run_task)?;
    Ok(results.into_iter().filter_map(OnceLock::into_inner).collect())
}

/// Runs `task` for each index in `0..task_count`. Each thread calls `create_state` once.
///
/// The calling thread times the first two tasks to choose the thread count. Helper threads exit
/// before this function returns, so there is no thread pool that could deadlock after a fork.
pub(super) fn run_tasks<T>(
    task_count: usize,
    max_threads: Option<NonZeroUsize>,
    create_state: impl Fn() -> T + Sync,
    task: impl Fn(&mut T, usize) -> Result<()> + Sync,
) -> Result<()> {
    let mut caller_state = create_state();
    if task_count <= 2 || IS_IN_PARALLEL_REGION.get() {
        return (0..task_count).try_for_each(|index| task(&mut caller_state, index));
    }
    // Two tasks are timed, because the first includes one-time initialization.
    let mut min_duration = Duration::MAX;
    for index in 0..2 {
        let start_time = Instant::now();
        task(&mut caller_state, index)?;
        min_duration = min_duration.min(start_time.elapsed());
    }
    let ideal_count = min_duration.div_duration_f32(MIN_WORK_PER_THREAD) * (task_count - 2) as f32;
    let thread_count = match (ideal_count as usize).min(task_count - 2) {
        ..2 => 1,
        count => count.min(max_threads.map_or_else(|| *CORE_COUNT, NonZeroUsize::get)),
    };
    let next_index = AtomicUsize::new(2);
    let claim_size = (task_count / (8 * thread_count)).clamp(1, MAX_TASKS_PER_CLAIM);
    let drain_tasks = |state: &mut T| {
        let claims = std::iter::repeat_with(|| next_index.fetch_add(claim_size, Ordering::Relaxed));
        let mut indices = claims
            .flat_map(|first_index| first_index..first_index + claim_size)
            .take_while(|&index| index < task_count);
        IS_IN_PARALLEL_REGION.set(thread_count > 1);
        let result = indices.try_for_each(|index| task(state, index));
        IS_IN_PARALLEL_REGION.set(false);
        result
    };
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel::<()>();
        let spawn_helper = |_| {
            let (sender, flag) = (sender.clone(), InterruptFlag::from_current_thread());
            let (drain_tasks, create_state) = (&drain_tasks, &create_state);
            let run_helper = move || {
                let _sender = sender;
                flag.install();
                drain_tasks(&mut create_state())
            };
            // If spawning fails, the other threads run the remaining tasks.
            thread::Builder::new().spawn_scoped(scope, run_helper).ok()
        };
        let helpers: Vec<_> = (1..thread_count).filter_map(spawn_helper).collect();
        drop(sender);
        // Unlike `join`, the wait for every helper to drop its sender polls for interruption.
        let caller_result =
            drain_tasks(&mut caller_state).and(receive_message(&receiver).map(drop));
        let helper_results = helpers
            .into_iter()
            .map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        std::iter::once(caller_result).chain(helper_results).collect()
    })
}
