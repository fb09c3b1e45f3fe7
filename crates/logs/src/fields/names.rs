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
    /// The address that connected.
    Ip,
    /// The addresses in `X-Forwarded-For`.
    Forwarded,
    Status,
    Method,
    Path,
    /// Method and path in one, as in `GET /items HTTP/1.1`.
    RequestLine,
    Duration,
    /// When the request ended, in a log that has no duration.
    End,
}

impl Role {
    pub(crate) const ALL: [Self; 11] = [
        Self::Time,
        Self::Date,
        Self::Client,
        Self::Ip,
        Self::Forwarded,
        Self::Status,
        Self::Method,
        Self::Path,
        Self::RequestLine,
        Self::Duration,
        Self::End,
    ];

    /// Its name in `--column` and in reports.
    pub(crate) fn attribute(self) -> &'static str {
        match self {
            Self::Time => "time",
            Self::Date => "date",
            Self::Client => "client",
            Self::Ip => "ip",
            Self::Forwarded => "forwardedFor",
            Self::Status => "status",
            Self::Method => "method",
            Self::Path => "path",
            Self::RequestLine => "request",
            Self::Duration => "durationMs",
            Self::End => "endTime",
        }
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
    /// and the path that was asked for before one that was rewritten.
    fn names(self) -> &'static str {
        match self {
            Self::Time => {
                "timestampms requestcreationtime startutc startlocal starttime startedat \
                 requesttimeepoch edgestarttimestamp msec timestampus timestampns timestamps timems \
                 timeus timens tsms epochms epochmillis timemillis timestampmillis unixms \
                 timestamp ts datetime timeiso8601 timelocal timestamputc timeutc datetimeutc \
                 eventtime logtime localtime timeiso iso8601 epoch epochtime unixtime unixtimestamp timegenerated \
                 requesttimestamp requestedat receivedat time createdat date datelocal requesttime \
                 carriertime"
            }
            Self::Date => "date datelocal day",
            Self::Client => {
                "client clientid user userid username remoteuser csusername clientusername authuser \
                 clientname xclientid httpxclientid consumer consumerid consumerusername \
                 principalid apikeyid apikey customer customerid partner partnerid"
            }
            Self::Ip => {
                "ip clientip cip clienthost clientaddr clientaddress clientipaddress remoteip \
                 remoteaddr remoteaddress remotehost downstreamremoteaddress \
                 downstreamremoteaddresswithoutport downstreamdirectremoteaddress sourceip srcip \
                 sourceaddress sourceipaddress ipaddress ipaddr address userip callerip remote \
                 xrealip httpxrealip realip"
            }
            Self::Forwarded => {
                "xforwardedfor httpxforwardedfor proxyaddxforwardedfor forwardedfor xff fwd \
                 headersxforwardedfor csxforwardedfor requestxforwardedfor"
            }
            Self::Status => {
                "status statuscode scstatus responsecode httpstatus httpstatuscode httpcode \
                 responsestatus responsestatuscode resstatuscode downstreamstatus edgeresponsestatus"
            }
            Self::Method => {
                "method httpmethod requestmethod csmethod clientrequestmethod verb httpverb \
                 requestverb"
            }
            Self::Path => {
                "xenvoyoriginalpath xenvoyoriginpath path requestpath originalrequesturiwithargs \
                 requesturi csuristem csuri clientrequesturi clientrequestpath \
                 urlpath uripath uri url requesturl urloriginal urlfull httppath httpurl rawpath \
                 endpoint documenturi resourcepath"
            }
            Self::RequestLine => "request requestline httprequest userreq routekey",
            Self::Duration => {
                "durationms durationus durationns durations durationseconds latencyms elapsedms \
                 responsetimems requesttimems timetakenms responselatency requesttime duration \
                 latenciesrequest timetaken requestduration responsetime latency elapsed"
            }
            Self::End => "edgeendtimestamp endtime endedat finishedat completedat",
        }
    }

    /// How well the column `name` suits this role, if at all. The least is the best.
    pub(crate) fn rank(self, name: &str) -> Option<usize> {
        static PLACES: LazyLock<[HashMap<&str, usize>; Role::ALL.len()]> = LazyLock::new(|| {
            Role::ALL.map(|role| role.names().split_whitespace().zip(0..).collect())
        });
        rank_unwrapped(name, |folded| PLACES[self as usize].get(folded).copied())
    }
}

/// Ranks a column by the `place` of its folded name, and then by how few [`WRAPPERS`] it is in.
fn rank_unwrapped(name: &str, place: impl Fn(&str) -> Option<usize>) -> Option<usize> {
    let (mut rest, mut depth) = (name, 0);
    loop {
        if let Some(place) = place(&fold(rest)) {
            return Some(place * 8 + depth);
        }
        let (outer, inner) = rest.split_once('.')?;
        (rest, depth) = (WRAPPERS.contains(&fold(outer).as_str()).then_some(inner)?, depth + 1);
    }
}

/// How well the column `name` suits an attribute that conditions often test, under one of the names
/// that servers have for it. The least is the best.
pub(crate) fn rank_synonym(attribute: &str, name: &str) -> Option<usize> {
    let names = match attribute {
        // A load balancer's own status is the one that the client got.
        "status" if name == "elb_status_code" => return Some(0),
        "status" => Role::Status.names(),
        "http_x_forwarded_for" => "xforwardedfor",
        "remote_user" => "user",
        "userAgent" => {
            "useragent httpuseragent headersuseragent requestuseragent csuseragent \
             clientrequestuseragent useragentoriginal agent ua"
        }
        "referer" => {
            "referer referrer httpreferer httpreferrer headersreferer requestreferer csreferer \
             clientrequestreferer"
        }
        // A `hostname` is the machine that wrote the line.
        "host" => {
            "host httphost headershost requesthost xhostheader cshost clientrequesthost authority \
             urldomain domainname vhost servername"
        }
        "bytes" => {
            "bytes bodybytessent bytessent sentbytes scbytes responsesize downstreamcontentsize \
             edgeresponsebytes responsebodybytes size"
        }
        _ => return None,
    };
    rank_unwrapped(name, |folded| names.split_whitespace().position(|it| it == folded))
}

/// Objects whose fields describe the request itself, unlike `upstream` or `resp_headers`.
const WRAPPERS: [&str; 15] = [
    "properties",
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
pub(crate) fn unit_in_name(name: &str) -> Option<TimeUnit> {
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
