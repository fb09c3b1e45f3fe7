//! What an operator does with keys: listing them, and resetting, crediting or banning them.

use std::time::{Duration, Instant};

use tokenweir_core::{
    RuleLevel,
    driver::{Adjustment, KeyFilter, StateKey, States, Task, Time},
};

use crate::{
    Error, Limiter, Shared,
    runner::{Counting, Runner},
    store::SavedKey,
};

/// A page ends after the step in which it reaches either of these.
const KEYS_IN_A_PAGE: usize = 1000;
const PAGE_TIME: Duration = Duration::from_secs(1);

/// The states of one operation, for which requests on them wait.
const KEYS_IN_A_RESET: usize = 128;

#[doc(hidden)]
impl Limiter<Shared> {
    /// A page of the levels of live states, and where the next begins, unless it is the last.
    pub async fn list_keys(
        &self,
        mut filter: KeyFilter,
        mut cursor: Option<String>,
    ) -> Result<(Vec<RuleLevel>, Option<String>), Error> {
        let (mut levels, start) = (Vec::new(), Instant::now());
        loop {
            let step = self.runner.scan(&mut filter, cursor, |filter, states, key, time| {
                levels.extend(states.listed_level(filter, key, time));
            });
            cursor = step.await?;
            if cursor.is_none() || levels.len() >= KEYS_IN_A_PAGE || start.elapsed() >= PAGE_TIME {
                return Ok((levels, cursor));
            }
        }
    }

    /// Resets every state that `filter` admits, and says how many were in use.
    pub async fn reset_keys(&self, mut filter: KeyFilter) -> Result<usize, Error> {
        let (mut found, mut cursor, mut changed) = (Vec::new(), None, 0);
        loop {
            let step = self.runner.scan(&mut filter, cursor, |_, states, (rule, key), _| {
                let rule = states.policy().rule(rule).name.clone();
                found.push(StateKey { rule, key: key.into() });
            });
            cursor = step.await?;
            for states in std::mem::take(&mut found).chunks(KEYS_IN_A_RESET) {
                changed += self.adjust(states, Adjustment::Reset).await?;
            }
            if cursor.is_none() {
                return Ok(changed);
            }
        }
    }

    /// Adjusts some states, and says how many that changed.
    pub async fn adjust(
        &self,
        states: &[StateKey],
        adjustment: Adjustment,
    ) -> Result<usize, Error> {
        let op = self.runner.run(Task::Adjust(states, adjustment), Counting::All).await?;
        Ok(op.changed().count())
    }
}

impl Runner {
    /// Takes one step of a scan, under the policy in force and wherever the states are. Returns
    /// where it goes on.
    async fn scan(
        &self,
        filter: &mut KeyFilter,
        cursor: Option<String>,
        mut visit: impl FnMut(&KeyFilter, &States, (u32, &[u8]), Time),
    ) -> Result<Option<String>, Error> {
        // Decisions that wait for this thread go first.
        tokio::task::yield_now().await;
        if !self.memory.is_in_force(filter.policy()) {
            *filter = filter.under(&self.memory.policy())?;
        }
        let Some(store) = &self.store else {
            return self.memory.scan(filter, cursor.as_deref(), |states, key, time| {
                visit(filter, states, key, time);
            });
        };
        let step = store.scan(filter, cursor.as_deref()).await?;
        let (mut states, time) = (States::new(filter.policy().clone(), 1), self.store_time());
        for SavedKey { rule, key, state } in &step.keys {
            states.load_key((*rule, key), state);
            if states.is_live((*rule, key), time) {
                visit(filter, &states, (*rule, key), time);
            }
        }
        Ok(step.cursor)
    }
}
