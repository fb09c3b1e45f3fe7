//! Time: a steady clock for states, and the wall clock for times of day.

use std::{
    future::Future,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicI64, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, SystemTime},
};

use tokenweir_core::driver::Time;
use tokio::sync::watch;

/// How often the system's wall clock is compared with the steady one.
const WALL_CHECK_MS: u64 = 250;

/// A smaller difference is the jitter of reading two clocks, and not a step.
const WALL_TOLERANCE_MS: u64 = 100;

/// A source of time, in place of the system's.
///
/// States follow the steady clock, so a step in the wall clock neither gives nor takes tokens.
/// The wall clock places overrides by time of day, and windows that are aligned to the clock.
pub trait Clock: Send + Sync + 'static {
    /// Milliseconds since any fixed instant. It never goes back.
    fn steady_ms(&self) -> u64;

    /// Milliseconds since the Unix epoch. It may step either way.
    fn wall_ms(&self) -> u64 {
        self.steady_ms()
    }

    /// Completes once [`Self::steady_ms`] has reached `steady_ms`. By default it sleeps in Tokio.
    fn sleep_until(&self, steady_ms: u64) -> Pin<Box<dyn Future<Output = ()> + Send + '_>> {
        let wait = Duration::from_millis(steady_ms.saturating_sub(self.steady_ms()));
        Box::pin(tokio::time::sleep(wait))
    }
}

/// A clock for tests, which moves only when it is told to. Its clones share their time.
///
/// ```
/// use std::time::Duration;
/// use tokenweir::{Limiter, ManualClock, Policy, Request};
///
/// let clock = ManualClock::new(0);
/// let policy = Policy::parse("plan=slow capacity=1 refill=1\nclient=acme plan=slow")?;
/// let limiter = Limiter::builder(policy).clock(clock.clone()).build();
/// let request = Request::new().client("acme");
///
/// assert!(limiter.check(&request)?.allowed());
/// assert!(!limiter.check(&request)?.allowed());
/// clock.advance(Duration::from_secs(1));
/// assert!(limiter.check(&request)?.allowed());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ManualClock(watch::Sender<Time>);

impl ManualClock {
    /// A clock that stands at a time, in milliseconds since the Unix epoch.
    pub fn new(epoch_ms: u64) -> Self {
        Self(watch::Sender::new(Time::at(epoch_ms)))
    }

    /// Lets time pass, and wakes the waiters whose time has come.
    pub fn advance(&self, by: Duration) {
        self.0.send_modify(|time| *time = time.later_by(whole_ms(by)));
    }

    /// Steps the wall clock alone, as an operator or a time server might.
    pub fn set_wall_ms(&self, epoch_ms: u64) {
        self.0.send_modify(|time| time.wall_ms = epoch_ms);
    }
}

impl Clock for ManualClock {
    fn steady_ms(&self) -> u64 {
        self.0.borrow().now_ms
    }

    fn wall_ms(&self) -> u64 {
        self.0.borrow().wall_ms
    }

    fn sleep_until(&self, steady_ms: u64) -> Pin<Box<dyn Future<Output = ()> + Send + '_>> {
        let mut times = self.0.subscribe();
        Box::pin(async move { drop(times.wait_for(|time| time.now_ms >= steady_ms).await) })
    }
}

/// A limiter's time, whose steady clock is set to the wall clock at the start. It is an enum,
/// so that the system's clock costs no dynamic call.
pub(crate) enum Timeline {
    System(SystemClock),
    Custom { clock: Arc<dyn Clock>, wall_at_zero: u64 },
}

impl Timeline {
    /// After a restart, the steady clock goes on from where it `stopped_at`, plus the time that the
    /// wall clock has moved forward since. So an earlier step in that changes no saved state.
    pub(crate) fn new(clock: Option<Arc<dyn Clock>>, stopped_at: Option<Time>) -> Self {
        let start = |wall_ms: u64| match stopped_at {
            Some(then) => then.now_ms.saturating_add(wall_ms.saturating_sub(then.wall_ms)),
            None => wall_ms,
        };
        let Some(clock) = clock else { return Self::System(SystemClock::new(start)) };
        Self::Custom { wall_at_zero: start(clock.wall_ms()).wrapping_sub(clock.steady_ms()), clock }
    }

    #[inline]
    pub(crate) fn now(&self) -> Time {
        match self {
            Self::System(clock) => clock.now(),
            Self::Custom { clock, wall_at_zero } => read_custom(clock.as_ref(), *wall_at_zero),
        }
    }

    pub(crate) async fn sleep_until(&self, now_ms: u64) {
        loop {
            let left = now_ms.saturating_sub(self.now().now_ms);
            match self {
                _ if left == 0 => return,
                Self::System(_) => tokio::time::sleep(Duration::from_millis(left)).await,
                Self::Custom { clock, wall_at_zero } => {
                    clock.sleep_until(now_ms.wrapping_sub(*wall_at_zero)).await;
                }
            }
        }
    }
}

#[cold]
fn read_custom(clock: &dyn Clock, wall_at_zero: u64) -> Time {
    let now_ms = clock.steady_ms().wrapping_add(wall_at_zero);
    // Time may pass between the two readings, which is no step either.
    let wall_ms = Some(clock.wall_ms()).filter(|wall| wall.abs_diff(now_ms) > WALL_TOLERANCE_MS);
    Time { now_ms, wall_ms: wall_ms.unwrap_or(now_ms) }
}

/// Reads the processor's counter, which is several times as quick as asking the system.
pub(crate) struct SystemClock {
    counter: quanta::Clock,
    started: u64,
    /// The milliseconds in one count, as a fraction of 2^64.
    tick: u64,
    started_ms: u64,
    wall_ahead_ms: AtomicI64,
    next_wall_check_ms: AtomicU64,
}

impl SystemClock {
    fn new(start: impl FnOnce(u64) -> u64) -> Self {
        let counter = quanta::Clock::new();
        let nanos = u128::from(counter.delta_as_nanos(0, 1 << 40));
        Self {
            tick: ((nanos << 24) / 1_000_000) as u64,
            started: counter.raw(),
            started_ms: start(system_wall_ms()),
            counter,
            wall_ahead_ms: AtomicI64::new(0),
            next_wall_check_ms: AtomicU64::new(0),
        }
    }

    #[inline]
    fn steady_ms(&self) -> u64 {
        let counts = self.counter.raw().saturating_sub(self.started);
        self.started_ms + ((u128::from(counts) * u128::from(self.tick)) >> 64) as u64
    }

    #[inline]
    fn now(&self) -> Time {
        let now_ms = self.steady_ms();
        if now_ms >= self.next_wall_check_ms.load(Relaxed) {
            self.check_wall();
        }
        Time { now_ms, wall_ms: now_ms.saturating_add_signed(self.wall_ahead_ms.load(Relaxed)) }
    }

    #[cold]
    fn check_wall(&self) {
        let (before, wall_ms, after) = (self.steady_ms(), system_wall_ms(), self.steady_ms());
        // A thread that was paused between the readings has measured only the pause.
        if after.abs_diff(before) > WALL_TOLERANCE_MS / 2 {
            return;
        }
        self.next_wall_check_ms.store(after + WALL_CHECK_MS, Relaxed);
        let ahead = wall_ms.wrapping_sub(after).cast_signed();
        if ahead.abs_diff(self.wall_ahead_ms.load(Relaxed)) > WALL_TOLERANCE_MS {
            self.wall_ahead_ms.store(ahead, Relaxed);
        }
    }
}

fn system_wall_ms() -> u64 {
    whole_ms(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

pub(crate) fn whole_ms(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
