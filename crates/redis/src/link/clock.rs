use std::time::Instant;

/// A server's time, from its latest replies and this node's steady clock.
///
/// A reply is read after it was made, so the estimate is a little behind, and never ahead.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ServerClock(Option<(Instant, u64)>);

impl ServerClock {
    pub(super) fn now_ms(&self) -> Option<u64> {
        self.us_at(Instant::now()).map(|us| us / 1000)
    }

    fn us_at(&self, instant: Instant) -> Option<u64> {
        let (then, us) = self.0?;
        let micros = |span: std::time::Duration| span.as_micros() as u64;
        Some((us + micros(instant - then)).saturating_sub(micros(then - instant)))
    }

    /// Learns that the server's clock read `us` at some instant between `sent` and `received`.
    pub(super) fn observe(&mut self, us: u64, sent: Instant, received: Instant) {
        let is_behind = self.us_at(received).is_none_or(|estimate| estimate < us);
        let is_ahead = self.us_at(sent).is_some_and(|estimate| estimate > us);
        if is_behind || is_ahead {
            self.0 = Some((received, us));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_slow_reply_changes_nothing_and_a_step_either_way_is_followed() {
        let start = Instant::now();
        let at = |ms| start + Duration::from_millis(ms);
        let mut clock = ServerClock::default();
        for (server_ms, sent, received, estimate_ms) in
            [(5000, 0, 1, 5000), (5010, 10, 90, 5089), (9000, 100, 101, 9000), (70, 200, 201, 70)]
        {
            clock.observe(server_ms * 1000, at(sent), at(received));
            assert_eq!(clock.us_at(at(received)), Some(estimate_ms * 1000));
        }
    }
}
