//! Waits for any of a few descriptors, some of which may be absent.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// A descriptor and the events to wait for. A hang-up counts whatever the events are.
pub type Watch<'a> = Option<(BorrowedFd<'a>, PollFlags)>;

pub fn readable(source: &impl AsFd) -> Watch<'_> {
    Some((source.as_fd(), PollFlags::IN))
}

pub fn writable(sink: &impl AsFd) -> Watch<'_> {
    Some((sink.as_fd(), PollFlags::OUT))
}

pub fn hung_up(source: &impl AsFd) -> Watch<'_> {
    Some((source.as_fd(), PollFlags::empty()))
}

/// Waits for any of the watches, a signal or the timeout, and returns which watches fired.
pub fn wait_for_any<const N: usize>(watches: [Watch; N], timeout: Duration) -> [bool; N] {
    let present =
        watches.iter().flatten().map(|&(fd, events)| PollFd::from_borrowed_fd(fd, events));
    let mut present = Vec::from_iter(present);
    // An interruption leaves every watch unfired, and each caller then simply waits again.
    let _ = poll(&mut present, Timespec::try_from(timeout).ok().as_ref());
    let mut fired = present.iter().map(|entry| !entry.revents().is_empty());
    watches.map(|watch| watch.is_some() && fired.next() == Some(true))
}
