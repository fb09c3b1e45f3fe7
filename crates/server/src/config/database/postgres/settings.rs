//! Reads a `postgres://` URL, and the variables that stand in for its parts, as libpq would.

use std::{collections::HashMap, env, str::FromStr};

use percent_encoding::percent_decode_str;
use tokenweir_core::Quoted;
use url::Url;

const ESCAPE_HINT: &str = "in a password, write `/`, `?` and `#` as %2F, %3F and %23";

/// What the driver acts on, each with its variable.
const HONOURED: [(&str, &str); 15] = [
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("options", "PGOPTIONS"),
    ("password", "PGPASSWORD"),
    ("port", "PGPORT"),
    ("sslcert", "PGSSLCERT"),
    ("sslcrl", "PGSSLCRL"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("user", "PGUSER"),
];

/// Options that the driver lacks, each with its variable and the values that ask nothing of it.
const LACKING: [(&str, &str, &[&str]); 7] = [
    ("gssencmode", "PGGSSENCMODE", &["disable", "prefer"]),
    ("require_auth", "PGREQUIREAUTH", &[]),
    ("requirepeer", "PGREQUIREPEER", &[]),
    ("service", "PGSERVICE", &[]),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", &["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ("sslcrldir", "PGSSLCRLDIR", &[]),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", &["any"]),
];

/// Values by libpq's names. It holds the password.
pub(super) struct Settings(HashMap<String, String>);

impl Settings {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let url = parse_url(text)?;
        check_names(&url)?;
        let variables =
            HONOURED.into_iter().chain(LACKING.map(|(name, variable, _)| (name, variable)));
        let variables = variables.map(|(name, it)| (name, env::var(it).unwrap_or_default()));
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let parts = [
            ("host", decode(url.host_str().unwrap_or_default().trim_matches(['[', ']']))),
            ("port", url.port().map(|port| port.to_string()).unwrap_or_default()),
            ("user", decode(url.username())),
            ("password", decode(url.password().unwrap_or_default())),
            ("dbname", decode(url.path().trim_start_matches('/'))),
        ];
        // Of two values for one name, the later counts.
        let all = variables.chain(parts).map(|(name, value)| (name.to_owned(), value));
        let all = all.chain(url.query_pairs().into_owned());
        let settings = Self(all.filter(|(_, value)| !value.is_empty()).collect());

        for (name, variable, harmless) in LACKING {
            if settings.get(name).is_some_and(|value| !harmless.contains(&value)) {
                return Err(format!(
                    "it cannot honour that `{name}`: take it out of the URL or {variable}"
                ));
            }
        }
        if settings.get("host").is_some_and(|host| host.contains(',')) {
            return Err("its URL must have one host, and not a list".into());
        }
        Ok(settings)
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub(super) fn parsed<T: FromStr<Err: std::fmt::Display>>(
        &self,
        name: &str,
    ) -> Result<Option<T>, String> {
        let parsed = self.get(name).map(str::parse).transpose();
        parsed.map_err(|error| format!("its `{name}` is not valid: {error}"))
    }
}

fn parse_url(text: &str) -> Result<Url, String> {
    let url = match Url::parse(text) {
        // libpq takes a user with no host, where `?host=` then names a socket's folder.
        Err(url::ParseError::EmptyHost) if text.contains("host=") => {
            Url::parse(&text.replacen("@/", "@localhost/", 1))
        }
        other => other,
    };
    let url = url.map_err(|error| format!("{error} (give one host, and {ESCAPE_HINT})"))?;
    // An `@` after the host ends a password that was cut short, parts of which errors would show.
    let is_in_a_name = url.query_pairs().any(|(name, _)| name.contains('@'));
    if is_in_a_name || url.path().contains('@') || url.fragment().is_some() {
        return Err(format!("its URL has a stray `@` or `#` ({ESCAPE_HINT})"));
    }
    Ok(url)
}

fn check_names(url: &Url) -> Result<(), String> {
    let honoured = HONOURED.map(|(name, _)| name);
    let is_known = |name: &str| honoured.contains(&name) || LACKING.iter().any(|it| it.0 == name);
    let unknown = url.query_pairs().enumerate().find(|(_, (name, _))| !is_known(name));
    let Some((index, (name, _))) = unknown else { return Ok(()) };
    let password = percent_decode_str(url.password().unwrap_or_default()).decode_utf8_lossy();
    let query = url.query().unwrap_or_default();
    let may_be_secret =
        password.contains(&*name) || query.contains('@') || query.contains("password=");
    let option = if may_be_secret { (index + 1).to_string() } else { Quoted(&name).to_string() };
    Err(format!(
        "option {option} of its URL is unknown or cannot be honoured (it takes {})",
        honoured.join(", ")
    ))
}
