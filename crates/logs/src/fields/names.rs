//! What the columns of logs are called.

use std::sync::LazyLock;

use hashbrown::HashMap;

use crate::TimeUnit::{self, Microseconds, Milliseconds, Nanoseconds, Seconds};

/// What a column can mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Time,
    /// The day, for a time column that has only the time of day.
    Date,
    Client,
    Ip,
    Method,
    Path,
    /// Method and path in one, as in `GET /items HTTP/1.1`.
    RequestLine,
    Duration,
}

impl Role {
    pub(crate) const ALL: [Self; 8] = [
        Self::Time,
        Self::Date,
        Self::Client,
        Self::Ip,
        Self::Method,
        Self::Path,
        Self::RequestLine,
        Self::Duration,
    ];

    /// Its name in `--column` and in reports.
    pub(super) fn attribute(self) -> &'static str {
        ["time", "date", "client", "ip", "method", "path", "request", "durationMs"][self as usize]
    }

    /// The role that the left side of a `--column` names.
    pub(crate) fn of_attribute(name: &str) -> Option<Self> {
        match fold(name).as_str() {
            "timestamp" | "timestampms" => Some(Self::Time),
            "clientid" => Some(Self::Client),
            folded => Self::ALL.into_iter().find(|it| it.attribute().eq_ignore_ascii_case(folded)),
        }
    }

    /// The folded names of its columns, the best first: the arrival before the end of a request,
    /// and the address that a proxy saw before one that a header claims.
    fn names(self) -> &'static str {
        match self {
            Self::Time => {
                "timestampms requestcreationtime startutc startlocal starttime startedat \
                 requesttimeepoch edgestarttimestamp msec timestampus timestampns timestamps timems \
                 timeus timens tsms epochms epochmillis timemillis timestampmillis unixms \
                 timestamp ts datetime timeiso8601 timelocal timestamputc timeutc datetimeutc \
                 eventtime logtime localtime timeiso iso8601 epoch epochtime unixtime unixtimestamp timegenerated \
                 requesttimestamp requestedat receivedat time createdat date requesttime"
            }
            Self::Date => "date day",
            Self::Client => {
                "client clientid user userid username remoteuser csusername clientusername authuser \
                 clientname xclientid httpxclientid consumer consumerid consumerusername \
                 principalid apikeyid apikey customer customerid partner partnerid"
            }
            Self::Ip => {
                "ip clientip cip clienthost clientaddr clientaddress clientipaddress remoteip \
                 remoteaddr remoteaddress remotehost downstreamremoteaddress \
                 downstreamremoteaddresswithoutport downstreamdirectremoteaddress sourceip srcip \
                 sourceaddress sourceipaddress ipaddress ipaddr address remote xrealip httpxrealip realip \
                 xforwardedfor httpxforwardedfor forwardedfor"
            }
            Self::Method => {
                "method httpmethod requestmethod csmethod clientrequestmethod verb httpverb \
                 requestverb"
            }
            Self::Path => {
                "path requestpath requesturi csuristem csuri clientrequesturi clientrequestpath \
                 urlpath uripath uri url requesturl urloriginal urlfull httppath httpurl rawpath \
                 endpoint resourcepath"
            }
            Self::RequestLine => "request requestline httprequest routekey",
            Self::Duration => {
                "durationms durationus durationns durations durationseconds latencyms elapsedms \
                 responsetimems requesttimems timetakenms responselatency requesttime duration \
                 timetaken requestduration responsetime latency elapsed"
            }
        }
    }

    /// How well the column `name` suits this role, if at all. The least is the best.
    pub(crate) fn rank(self, name: &str) -> Option<usize> {
        static PLACES: LazyLock<[HashMap<&str, usize>; Role::ALL.len()]> = LazyLock::new(|| {
            Role::ALL.map(|role| role.names().split_whitespace().zip(0..).collect())
        });
        let (mut rest, mut depth) = (name, 0);
        loop {
            if let Some(place) = PLACES[self as usize].get(fold(rest).as_str()) {
                return Some(place * 8 + depth);
            }
            let (outer, inner) = rest.split_once('.')?;
            (rest, depth) = (WRAPPERS.contains(&fold(outer).as_str()).then_some(inner)?, depth + 1);
        }
    }
}

/// Objects whose fields describe the request itself, unlike `upstream` or `resp_headers`.
const WRAPPERS: [&str; 14] = [
    "nginx",
    "access",
    "json",
    "request",
    "req",
    "http",
    "httprequest",
    "context",
    "requestcontext",
    "identity",
    "fields",
    "jsonpayload",
    "transaction",
    "data",
];

/// A name without its case, spaces and punctuation, so that `Client ID` is `client_id`.
pub(crate) fn fold(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The unit that a column's name states.
pub(super) fn unit_in_name(name: &str) -> Option<TimeUnit> {
    let folded = fold(name);
    let stems =
        ["timestamp", "time", "ts", "epoch", "unix", "duration", "latency", "elapsed", "taken"];
    let has_suffix = |suffix: &str| {
        folded.strip_suffix(suffix).is_some_and(|rest| stems.iter().any(|it| rest.ends_with(it)))
    };
    let suffixes = [
        ("ms", Milliseconds),
        ("millis", Milliseconds),
        ("us", Microseconds),
        ("ns", Nanoseconds),
        ("seconds", Seconds),
    ];
    let stated = suffixes.into_iter().find(|(suffix, _)| has_suffix(suffix));
    // `timestamp_s` states a unit, and `timestamps` does not.
    let is_seconds = [" s", "_s", "(s)"].iter().any(|it| name.to_lowercase().ends_with(it));
    stated.map(|(_, unit)| unit).or(is_seconds.then_some(Seconds))
}

/// The unit of a duration column that one well-known program writes.
pub(super) fn usual_duration_unit(name: &str) -> Option<TimeUnit> {
    match fold(name).as_str() {
        "requesttime" | "upstreamresponsetime" => Some(Seconds),
        "responselatency" | "integrationlatency" => Some(Milliseconds),
        _ => None,
    }
}

/// Columns that give away who wrote a log, and the unit of that writer's `duration` or `time-taken`.
/// The first that a log has counts.
pub(super) const DURATION_UNIT_OF_WRITER: [(&str, TimeUnit); 14] = [
    // Traefik
    ("StartUTC", Nanoseconds),
    ("StartLocal", Nanoseconds),
    ("ClientHost", Nanoseconds),
    ("ClientAddr", Nanoseconds),
    ("DownstreamStatus", Nanoseconds),
    // Caddy
    ("request.remote_ip", Seconds),
    ("request.client_ip", Seconds),
    ("request.remote_addr", Seconds),
    ("request.proto", Seconds),
    // CloudFront, and then IIS
    ("x-edge-location", Seconds),
    ("cs-uri-stem", Milliseconds),
    // Envoy
    ("response_flags", Milliseconds),
    ("upstream_host", Milliseconds),
    ("downstream_remote_address", Milliseconds),
];
