use crate::{
    kind::{Grant, RuleKind},
    kinds::TokenBucketRule,
};

/// One token bucket on its own, with no policy around it. Times are in milliseconds.
///
/// It is the `tokenBucket` kind with a single state, so it decides exactly as a gateway does.
///
/// ```
/// use tokenweir_core::TokenBucket;
///
/// let mut bucket = TokenBucket::new(3, 2, 0).expect("neither amount is zero");
/// assert!(bucket.consume(3));
/// bucket.refill(250); // half a token
/// assert!(!bucket.consume(1));
/// assert_eq!(bucket.tokens_at(500), 1);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TokenBucket {
    rule: TokenBucketRule,
    spent: <TokenBucketRule as RuleKind>::State,
    clock: u64,
}

impl TokenBucket {
    /// A bucket that is full at `now_ms`, and gains `refill` tokens a second.
    /// `None` if an amount is zero, or `capacity` is 2^63 thousandths or more.
    pub fn new(capacity: u64, refill: u64, now_ms: u64) -> Option<Self> {
        Self::with_period(capacity, refill, 1000, now_ms)
    }

    /// Like [`Self::new`], for a bucket that gains `refill` tokens each `per_ms`.
    pub fn with_period(capacity: u64, refill: u64, per_ms: u64, now_ms: u64) -> Option<Self> {
        let rule = TokenBucketRule::new(capacity, refill, per_ms)?;
        Some(Self { rule, spent: Default::default(), clock: now_ms })
    }

    /// Adds what was gained until `now_ms`. A time before the bucket's clock changes nothing.
    #[inline]
    pub fn refill(&mut self, now_ms: u64) {
        let now = now_ms.max(self.clock);
        self.rule.advance(&mut self.spent, self.clock, now);
        self.clock = now;
    }

    /// Takes `cost` tokens if the bucket holds them, and says whether it did.
    #[inline]
    #[must_use = "a denied cost takes nothing"]
    pub fn consume(&mut self, cost: u64) -> bool {
        let passes = self.rule.check(&self.spent, self.clock, cost).allows();
        if passes {
            self.rule.take(&mut self.spent, self.clock, &Grant::plain(cost, self.clock));
        }
        passes
    }

    /// The whole tokens at `now_ms`, rounded down. It changes nothing.
    #[inline]
    pub fn tokens_at(&self, now_ms: u64) -> u64 {
        let mut later = *self;
        later.refill(now_ms);
        later.rule.level(&later.spent, later.clock).remaining
    }
}
