//! A store's URL. It may list several hosts, which no URL library reads.
//!
//! No message quotes the URL, since any part of a mistyped one may be the password.

use std::{fmt, path::PathBuf, str::FromStr};

use percent_encoding::percent_decode_str;

use crate::Error;

const REDIS_PORT: u16 = 6379;
const SENTINEL_PORT: u16 = 26_379;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub(crate) host: String,
    pub(crate) port: u16,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (open, close) = if self.host.contains(':') { ("[", "]") } else { ("", "") };
        write!(f, "{open}{}{close}:{}", self.host, self.port)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Topology {
    Single,
    Cluster,
    Sentinel { master: String },
}

#[derive(Clone, Default)]
pub(crate) struct Login {
    pub(crate) username: Option<String>,
    pub(crate) password: Option<String>,
    pub(crate) database: u16,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct TlsFiles {
    pub(crate) ca: Option<PathBuf>,
    pub(crate) certificate: Option<PathBuf>,
    pub(crate) key: Option<PathBuf>,
}

pub(crate) struct StoreUrl {
    pub(crate) topology: Topology,
    /// Never empty.
    pub(crate) hosts: Vec<Address>,
    pub(crate) login: Login,
    pub(crate) sentinel_login: Login,
    pub(crate) tls: Option<TlsFiles>,
    pub(crate) accepts_eviction: bool,
}

impl FromStr for StoreUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse(text.trim()).map_err(|cause| Error::new(format!("the store's URL {cause}")))
    }
}

type Parsed<T> = Result<T, &'static str>;

fn parse(text: &str) -> Parsed<StoreUrl> {
    const BAD_SCHEME: &str = "must begin with redis://, redis+cluster:// or redis+sentinel://, \
                              or with rediss in place of redis for TLS";
    let (scheme, rest) = text.split_once("://").ok_or(BAD_SCHEME)?;
    let scheme = scheme.to_ascii_lowercase();
    let (protocol, layout) = scheme.split_once('+').unwrap_or((&scheme, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let (user, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (username, password) = user.split_once(':').unwrap_or((user, ""));
    let mut segments = path.split('/').filter(|segment| !segment.is_empty());

    let tls = match protocol {
        "redis" | "valkey" => None,
        "rediss" | "valkeys" => Some(TlsFiles::default()),
        _ => return Err(BAD_SCHEME),
    };
    if path.contains('@') {
        return Err("has a `/` in its password: write it as %2F");
    }
    let (topology, usual_port) = match layout {
        "" => (Topology::Single, REDIS_PORT),
        "cluster" => (Topology::Cluster, REDIS_PORT),
        "sentinel" => {
            let master = decode(segments.next().unwrap_or_default())?
                .ok_or("must name the master, as in redis+sentinel://HOST:26379/mymaster")?;
            (Topology::Sentinel { master }, SENTINEL_PORT)
        }
        _ => return Err(BAD_SCHEME),
    };
    let hosts: Vec<_> =
        hosts.split(',').map(|host| parse_address(host, usual_port)).collect::<Parsed<_>>()?;
    let database = segments.next().map_or(Ok(0), str::parse).ok();
    let database = database
        .filter(|_| segments.next().is_none())
        .ok_or("has a path that is not the number of a database")?;
    match topology {
        Topology::Single if hosts.len() > 1 => {
            return Err("lists several hosts, which needs redis+cluster:// or redis+sentinel://");
        }
        Topology::Cluster if database != 0 => {
            return Err("names a database, but a Cluster has one");
        }
        _ => {}
    }

    let login = Login { username: decode(username)?, password: decode(password)?, database };
    if login.username.is_some() && login.password.is_none() {
        return Err("has a user and no password: a password alone is written `:PASSWORD@`");
    }
    let sentinel_login = Login::default();
    let mut url = StoreUrl { topology, hosts, login, sentinel_login, tls, accepts_eviction: false };
    query.split('&').filter(|pair| !pair.is_empty()).try_for_each(|pair| url.set_option(pair))?;
    if url.tls.as_ref().is_some_and(|tls| tls.certificate.is_some() != tls.key.is_some()) {
        return Err("must give both of cert_file and key_file, or neither");
    }
    Ok(url)
}

impl StoreUrl {
    fn set_option(&mut self, pair: &str) -> Parsed<()> {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        let value = decode(value)?;
        let has_sentinels = matches!(self.topology, Topology::Sentinel { .. });
        match (name, &mut self.tls) {
            ("ca_file", Some(tls)) => tls.ca = value.map(Into::into),
            ("cert_file", Some(tls)) => tls.certificate = value.map(Into::into),
            ("key_file", Some(tls)) => tls.key = value.map(Into::into),
            ("sentinel_username", _) if has_sentinels => self.sentinel_login.username = value,
            ("sentinel_password", _) if has_sentinels => self.sentinel_login.password = value,
            ("eviction", _) if value.as_deref() == Some("accept") => self.accepts_eviction = true,
            _ => {
                return Err(
                    "has an unknown option: there is eviction=accept, with rediss ca_file, \
                            cert_file and key_file, and with Sentinel sentinel_username and \
                            sentinel_password",
                );
            }
        }
        Ok(())
    }
}

fn parse_address(text: &str, usual_port: u16) -> Parsed<Address> {
    let text = text.trim();
    let (host, port) = match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, rest)) => (host, rest.strip_prefix(':').unwrap_or(rest)),
        None => text.split_once(':').unwrap_or((text, "")),
    };
    if host.is_empty() {
        return Err("lacks a host, or has a `?` in its password, which is written %3F");
    }
    let port = if port.is_empty() { Ok(usual_port) } else { port.parse() };
    let port =
        port.ok().filter(|&port| port > 0).ok_or("has a port that is not from 1 to 65535")?;
    Ok(Address { host: host.into(), port })
}

/// `None` for empty text.
fn decode(text: &str) -> Parsed<Option<String>> {
    let text = percent_decode_str(text).decode_utf8().or(Err("has escapes that are not UTF-8"))?;
    Ok(Some(text.into_owned()).filter(|text| !text.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(url: &StoreUrl) -> Vec<String> {
        url.hosts.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn one_server_has_a_login_and_a_database() {
        let url: StoreUrl = " REDIS://app:p%2Fss@w:rd@[::1]/3\n".parse().unwrap();
        assert_eq!(hosts(&url), ["[::1]:6379"]);
        let Login { username, password, database } = url.login;
        assert_eq!((&*username.unwrap(), &*password.unwrap(), database), ("app", "p/ss@w:rd", 3));
    }

    #[test]
    fn sentinels_have_a_port_and_a_login_of_their_own() {
        let text = "rediss+sentinel://:a@one,two:7/main/2?sentinel_password=b&ca_file=/ca.pem";
        let url: StoreUrl = text.parse().unwrap();
        assert_eq!(hosts(&url), ["one:26379", "two:7"]);
        assert_eq!(url.topology, Topology::Sentinel { master: "main".into() });
        assert_eq!(url.sentinel_login.password.as_deref(), Some("b"));
        assert_eq!(url.tls.unwrap().ca, Some("/ca.pem".into()));
    }

    #[test]
    fn a_bad_url_names_the_cause_and_never_the_password() {
        for (text, cause) in [
            ("localhost:6379", "must begin with"),
            ("http://:secret@host", "must begin with"),
            ("redis://", "lacks a host"),
            ("redis://:secret?x@host", "%3F"),
            ("redis://:secret/x@host", "%2F"),
            ("redis://secret@host", "no password"),
            ("redis://user:secret", "port"),
            ("redis://:secret@a,b", "several hosts"),
            ("redis://:secret@host/zero", "number of a database"),
            ("redis://host?password=secret", "unknown option"),
            ("redis://:secret@host?eviction=refuse", "eviction=accept"),
            ("redis+cluster://:secret@host/1", "Cluster has one"),
            ("redis+sentinel://:secret@host", "name the master"),
            ("rediss://:secret@host?cert_file=a", "both of"),
        ] {
            let message = text.parse::<StoreUrl>().err().unwrap().to_string();
            assert!(message.contains(cause) && !message.contains("secret"), "{text}: {message}");
        }
    }
}
