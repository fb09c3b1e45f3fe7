//! A line of a decision log, as the service writes it and a replay reads it.

use alloc::{borrow::Cow, collections::BTreeMap, vec::Vec};

use serde::{Deserialize, Serialize};

use crate::{Decision, Reason, Request, engine::Time, state::Adjustment};

/// A decision or another event. `docs/decision-log.md` describes the fields.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "the manual has them")]
pub struct Record<'a> {
    pub version: u64,
    pub timestamp_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wall_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_id: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<Cow<'a, str>>,
    /// Its fields are written into the line. Of those, `reason`, `degraded` and `leaseId` are read.
    #[serde(flatten, skip_deserializing)]
    pub decision: Option<&'a Decision>,
    #[serde(skip_serializing)]
    pub reason: Option<Reason>,
    #[serde(default, skip_serializing)]
    pub degraded: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attributes: Option<BTreeMap<Cow<'a, str>, Cow<'a, str>>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed_over: Vec<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<CallPlace>,
    #[serde(default, skip_serializing_if = "core::ops::Not::not")]
    pub check_only: bool,
    #[serde(default, skip_serializing_if = "core::ops::Not::not")]
    pub from_proxy: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease_id: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost_rows: Option<u64>,
    /// The state that an operator has changed. A decision's own `rule` is also read into this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<BTreeMap<Cow<'a, str>, Cow<'a, str>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub for_ms: Option<u64>,
}

/// A row's place among those of one Envoy call, which stand together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the manual has them")]
pub struct CallPlace {
    pub index: usize,
    pub size: usize,
}

#[allow(missing_docs, reason = "the manual has the events")]
impl<'a> Record<'a> {
    /// The version that is written.
    pub const VERSION: u64 = 1;

    pub const RELEASE: &'static str = "release";
    pub const FINISH: &'static str = "finish";
    pub const GIVE_BACK: &'static str = "giveBack";
    pub const RESET: &'static str = "reset";
    pub const CREDIT: &'static str = "credit";
    pub const BAN: &'static str = "ban";
    pub const GAP: &'static str = "gap";
    pub const RELOAD: &'static str = "reload";
    pub const RESTART: &'static str = "restart";

    /// A line of this time, about `request` if there is one.
    pub fn new(time: Time, request: Option<&Request<'a>>) -> Self {
        Self {
            version: Self::VERSION,
            timestamp_ms: time.now_ms,
            wall_ms: Some(time.wall_ms).filter(|&wall_ms| wall_ms != time.now_ms),
            client_id: request.map(|request| request.asker().into()),
            method: request.map(|request| request.method.into()),
            path: request.map(|request| request.path.into()),
            ..Self::default()
        }
    }

    /// Adds those attributes of `request` that have no field of their own.
    pub fn with_attributes(self, request: &Request<'a>) -> Self {
        let mut attributes = BTreeMap::new();
        if let Some(source) = request.others {
            source.visit(&mut |name, value| {
                if !matches!(name, "client" | "method" | "path") {
                    attributes.insert(name.into(), value.into());
                }
            });
        }
        Self { attributes: Some(attributes), ..self }
    }

    /// Makes it the event of an adjustment.
    pub fn with_adjustment(self, adjustment: Adjustment) -> Self {
        let (event, amount, for_ms) = match adjustment {
            Adjustment::Reset => (Self::RESET, None, None),
            Adjustment::Credit(amount) => (Self::CREDIT, Some(amount), None),
            Adjustment::Ban(length_ms) => (Self::BAN, None, Some(length_ms)),
        };
        Self { event: Some(event.into()), amount, for_ms, ..self }
    }

    /// The adjustment that it tells of, if it has all that this takes.
    pub fn adjustment(&self) -> Option<Adjustment> {
        match self.event.as_deref()? {
            Self::RESET => Some(Adjustment::Reset),
            Self::CREDIT => self.amount.map(Adjustment::Credit),
            Self::BAN => self.for_ms.map(Adjustment::Ban),
            _ => None,
        }
    }

    /// Its time on both clocks.
    pub fn time(&self) -> Time {
        Time { now_ms: self.timestamp_ms, wall_ms: self.wall_ms.unwrap_or(self.timestamp_ms) }
    }
}
