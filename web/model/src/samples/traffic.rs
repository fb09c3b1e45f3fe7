use std::ops::Range;

pub(super) const SECOND: u64 = 1000;
pub(super) const MINUTE: u64 = 60 * SECOND;
pub(super) const HOUR: u64 = 60 * MINUTE;

/// A kind of request.
#[derive(Clone, Copy)]
pub(super) struct Call {
    method: &'static str,
    path: &'static str,
    duration_ms: Option<u64>,
    user_agent: Option<&'static str>,
    more: Option<&'static str>,
}

impl Call {
    pub(super) const fn new(method: &'static str, path: &'static str) -> Self {
        Self { method, path, duration_ms: None, user_agent: None, more: None }
    }

    pub(super) fn lasting(self, ms: u64) -> Self {
        Self { duration_ms: Some(ms), ..self }
    }

    /// Gives it the values of the columns that [`Traffic::with_columns`] names.
    pub(super) fn with(self, values: &'static str) -> Self {
        Self { more: Some(values), ..self }
    }

    /// Makes it a line of a web site's log, whose clients are addresses.
    pub(super) fn by(self, user_agent: &'static str) -> Self {
        Self { user_agent: Some(user_agent), ..self }
    }
}

/// Requests of several clients, which become one log in time order.
pub(super) struct Traffic {
    start: u64,
    more_columns: Option<&'static str>,
    random: fastrand::Rng,
    requests: Vec<(u64, &'static str, Call)>,
}

impl Traffic {
    pub(super) fn starting_at(start: u64) -> Self {
        Self {
            start,
            more_columns: None,
            random: fastrand::Rng::with_seed(7),
            requests: Vec::new(),
        }
    }

    pub(super) fn with_columns(self, names: &'static str) -> Self {
        Self { more_columns: Some(names), ..self }
    }

    /// Adds a request each `gap` milliseconds exactly.
    pub(super) fn even(&mut self, client: &'static str, call: Call, times: Range<u64>, gap: u64) {
        self.requests.extend(times.step_by(gap as usize).map(|time| (time, client, call)));
    }

    /// Adds one of `calls` about each `gap` milliseconds.
    pub(super) fn steady(
        &mut self,
        client: &'static str,
        calls: &[Call],
        times: Range<u64>,
        gap: u64,
    ) {
        let mut time = times.start + self.random.u64(..gap);
        while time < times.end {
            let call = calls[self.random.u64(..calls.len() as u64) as usize];
            self.requests.push((time, client, call));
            time += self.random.u64(gap / 3..gap * 5 / 3);
        }
    }

    pub(super) fn into_log(mut self) -> String {
        self.requests.sort_by_key(|&(time, ..)| time);
        let has_durations = self.requests.iter().any(|(.., call)| call.duration_ms.is_some());
        let has_agents = self.requests.iter().any(|(.., call)| call.user_agent.is_some());
        let durations = if has_durations { ",durationMs" } else { "" };
        let (who, agents) = if has_agents { ("ip", ",userAgent") } else { ("clientId", "") };
        let cells = |text: Option<&str>| text.map(|text| format!(",{text}")).unwrap_or_default();
        let rows = self.requests.iter().map(|(time, client, call)| {
            let duration = call.duration_ms.map(|ms| format!(",{ms}")).unwrap_or_default();
            let more = cells(call.user_agent) + &cells(call.more);
            let time = self.start + time;
            format!("{time},{client},{},{}{duration}{more}\n", call.method, call.path)
        });
        let more = cells(self.more_columns);
        format!(
            "timestampMs,{who},method,path{durations}{agents}{more}\n{}",
            rows.collect::<String>()
        )
    }
}
