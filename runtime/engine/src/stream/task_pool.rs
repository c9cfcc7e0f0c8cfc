//! Tasks are reused and never freed, so any thread may keep a reference to one. Counting references would take atomic
//! operations, each of which waits for the message that was sent before it.

use super::task::Task;
use crate::locks::lock;
use std::collections::VecDeque;
use std::sync::Mutex;

#[derive(Default)]
pub struct TaskPool {
    idle: Mutex<Vec<&'static Task>>,
    /// Their requests have been freed, but they may still be running.
    abandoned: Mutex<VecDeque<&'static Task>>,
}

impl TaskPool {
    pub fn take(&self) -> &'static Task {
        lock(&self.idle).pop().unwrap_or_else(|| Box::leak(Box::default()))
    }

    /// For the application's thread, with no lock held, since a task that has ended frees its datatypes here.
    pub fn give_back(&self, task: &'static Task) {
        // With two others looked at each time, those that have ended cannot pile up.
        let earlier = [(); 2].map(|()| lock(&self.abandoned).pop_front());
        for task in earlier.into_iter().flatten().chain([task]) {
            if task.is_running() {
                lock(&self.abandoned).push_back(task);
            } else {
                task.clear();
                lock(&self.idle).push(task);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ptr;

    #[test]
    fn a_task_is_reused_only_once_it_has_ended() {
        let pool = TaskPool::default();
        let abandoned = pool.take();
        abandoned.work().is_persistent = true;
        abandoned.set_running(true);
        pool.give_back(abandoned);
        let other = pool.take();
        assert!(!ptr::eq(other, abandoned));

        abandoned.set_running(false);
        pool.give_back(other);
        assert!(ptr::eq(pool.take(), other) && ptr::eq(pool.take(), abandoned));
        assert!(!abandoned.work().is_persistent);
    }
}
