use std::thread::sleep;
use std::time::{Duration, Instant};

/// Only a broken test waits this long, so it can be generous enough for a loaded machine.
const PATIENCE: Duration = Duration::from_secs(60);

/// Polls `condition` until it holds, and panics with `what` if it never does.
#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    assert!(holds_within(PATIENCE, condition), "gave up waiting until {what}");
}

pub(crate) fn holds_within(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + limit;
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        sleep(Duration::from_millis(20));
    }
    true
}
