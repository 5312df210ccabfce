//! Runs independent tasks on a scoped `rayon` thread pool.
//!
//! The global pool is never used. dotcheck forks its worker processes, and a forked child would
//! inherit that pool without its threads.

use rayon::prelude::*;
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

/// Returns `jobs`, or the number of processor cores if it is `None`. The result is at least 1.
pub fn get_thread_count(jobs: Option<usize>) -> usize {
    let count_cores = || std::thread::available_parallelism().map_or(1, usize::from);
    jobs.unwrap_or_else(count_cores).max(1)
}

/// A set of independent tasks with the indices `0..task_count`.
#[derive(Clone, Copy)]
pub(crate) struct TaskSet {
    pub task_count: usize,
    /// The maximum number of task outputs that are in memory at one time.
    pub max_buffered_outputs: usize,
    /// The maximum number of threads; `None` is one for each core.
    pub jobs: Option<usize>,
}

impl TaskSet {
    /// Runs every task, and passes each index and output to `consume_output`, in index order.
    ///
    /// A thread reuses one state from `create_state` for consecutive tasks. All threads have exited
    /// when this function returns, so the process may fork afterwards.
    pub fn run_tasks<State, Output: Send>(
        self,
        create_state: impl Fn() -> State + Sync,
        run_task: impl Fn(&mut State, usize) -> Output + Sync,
        mut consume_output: impl FnMut(usize, Output),
    ) {
        // Counting the cores takes longer than a small matrix product, so the cores are not counted
        // for a single task.
        let thread_count = if self.task_count > 1 {
            get_thread_count(self.jobs).min(self.task_count)
        } else {
            1
        };
        if thread_count > 1 {
            let run_on_pool = |pool: &ThreadPool| {
                for first_index in (0..self.task_count).step_by(self.max_buffered_outputs) {
                    let end_index = self.task_count.min(first_index + self.max_buffered_outputs);
                    let tasks = (first_index..end_index).into_par_iter();
                    let outputs: Vec<Output> =
                        pool.install(|| tasks.map_init(&create_state, &run_task).collect());
                    for (index, output) in (first_index..).zip(outputs) {
                        consume_output(index, output);
                    }
                }
            };
            let pool_builder = ThreadPoolBuilder::new().num_threads(thread_count);
            // An error means that the threads could not be started, so no task has run yet.
            if pool_builder
                .build_scoped(ThreadBuilder::run, run_on_pool)
                .is_ok()
            {
                return;
            }
        }
        let mut state = create_state();
        for index in 0..self.task_count {
            consume_output(index, run_task(&mut state, index));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outputs_are_consumed_in_index_order() {
        for thread_count in [1, 2] {
            let tasks = TaskSet {
                task_count: 7,
                max_buffered_outputs: 3,
                jobs: Some(thread_count),
            };
            let mut consumed = Vec::new();
            tasks.run_tasks(
                || 10,
                |factor, index| *factor * index,
                |index, output| {
                    consumed.push([index, output]);
                },
            );
            assert_eq!(
                consumed,
                Vec::from_iter((0..7).map(|index| [index, 10 * index]))
            );
        }
    }

    #[test]
    fn tasks_run_on_a_pool_of_the_requested_size() {
        let tasks = TaskSet {
            task_count: 8,
            max_buffered_outputs: 8,
            jobs: Some(3),
        };
        let mut pool_sizes = Vec::new();
        let get_pool_size =
            |(): &mut (), _| rayon::current_thread_index().map(|_| rayon::current_num_threads());
        tasks.run_tasks(
            || (),
            get_pool_size,
            |_, pool_size| pool_sizes.push(pool_size),
        );
        assert_eq!(pool_sizes, [Some(3); 8]);
    }
}
