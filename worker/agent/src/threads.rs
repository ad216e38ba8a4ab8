//! Reads from `/proc` what the kernel's scheduler says about the sandbox's threads.

use std::collections::HashMap;
use std::time::Duration;

use crate::kernel_files::PROC;
use crate::{processes, student};

/// The states are ordered so that a program's state is the greatest of its threads' states.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    /// It waits for a timer, for input or for another thread, or it has been stopped.
    Asleep,
    /// It runs, or would run if it had a core.
    #[default]
    Runnable,
    /// It waits for the machine to read the image's files.
    Loading,
}

/// One thread's state, with its totals since it started.
#[derive(Debug, Clone, Copy, Default)]
pub struct Thread {
    pub state: State,
    /// Its time on a core.
    pub ran: Duration,
    /// Its time in the queue for a core. The kernel adds a wait only when it is over.
    pub waited: Duration,
    /// How often it has given up its core to wait for something.
    pub sleeps: u64,
}

/// The live threads by id.
pub type Threads = HashMap<u32, Thread>;

/// Returns the agent's own thread, or `None` where the kernel keeps no such totals, as in gVisor.
pub fn agent() -> Option<Thread> {
    let (ran, waited) = totals(1)?;
    Some(Thread { ran, waited, ..Thread::default() })
}

/// Returns every live thread but the agent's. `earlier` spares reading those that have slept since.
pub fn all(earlier: &Threads) -> Threads {
    // Only a thread's own user may ask what it is waiting for.
    student::with_file_access(|| {
        processes::thread_ids().filter_map(|id| Some((id, read(id, earlier.get(&id))?))).collect()
    })
}

fn read(id: u32, earlier: Option<&Thread>) -> Option<Thread> {
    let status = file(id, "status")?;
    let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let letter = field("State:")?.chars().next()?;
    let sleeps = field("voluntary_ctxt_switches:")?.parse().ok()?;
    let state = match (letter, earlier) {
        ('Z' | 'X', _) => return None,
        ('R', _) => State::Runnable,
        (_, Some(&same)) if same.sleeps == sleeps && same.state == State::Asleep => {
            return Some(same);
        }
        _ => blocked_state(letter, &file(id, "wchan").unwrap_or_default()),
    };
    let (ran, waited) = totals(id)?;
    Some(Thread { state, ran, waited, sleeps })
}

/// `function` is the place in the kernel where the thread waits, or `0` if it has just woken.
fn blocked_state(letter: char, function: &str) -> State {
    // A parent in `vfork` shows the state `D`, as in a wait for the disk, but it waits for its own
    // child.
    let awaits_disk = letter == 'D' && !function.contains("clone") && !function.contains("fork");
    // A storage driver that is built on FUSE answers from a process that needs a core itself.
    let awaits_fuse = function.starts_with("request_wait_answer") || function.contains("fuse");
    if awaits_disk || awaits_fuse { State::Loading } else { State::Asleep }
}

fn totals(id: u32) -> Option<(Duration, Duration)> {
    let text = file(id, "schedstat")?;
    let mut times = text.split_whitespace().map(|it| it.parse().ok().map(Duration::from_nanos));
    times.next()?.zip(times.next()?)
}

fn file(id: u32, name: &str) -> Option<String> {
    PROC.read(&format!("{id}/task/{id}/{name}"))
}
