//! Where a node keeps its state.

use std::time::Duration;

use tokenweir::{Limiter, LimiterBuilder, Shared};

use crate::StartError;

#[derive(Default)]
pub(crate) struct StoreSettings {
    /// It may hold a password.
    pub(crate) url: Option<String>,
    pub(crate) prefix: Option<String>,
    pub(crate) timeout: Option<Duration>,
}

impl StoreSettings {
    pub(crate) fn build(self, limiter: LimiterBuilder) -> Result<Limiter<Shared>, StartError> {
        match self.url.as_deref() {
            None | Some("memory") => Ok(limiter.build().into()),
            Some(url) => self.share(url, limiter),
        }
    }

    fn share(&self, _: &str, _: LimiterBuilder) -> Result<Limiter<Shared>, StartError> {
        Err(StartError::unusable("the store must be `memory`: this build has no `redis` feature"))
    }
}
