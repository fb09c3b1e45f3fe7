//! Reads the `limit_req` and `limit_conn` of an nginx config as a policy that gives nginx's verdicts.
//!
//! ```
//! use tokenweir_core::{ConfigReader, Gateway, Request};
//! use tokenweir_nginx::{NoFiles, Unfollowed};
//!
//! let config = "limit_req_zone $binary_remote_addr zone=login:1m rate=1r/m;
//!     server { location = /login { limit_req zone=login; } }";
//! let checked = tokenweir_nginx::check(&ConfigReader::new(), config.as_bytes(), &NoFiles, Unfollowed::Refuse);
//! let mut gateway = Gateway::new(checked.into_policy()?);
//! let attempt = |time| Request::at(time).ip("192.0.2.7").path("/login");
//!
//! assert!(gateway.handle(&attempt(0))?.allowed());
//! assert_eq!(gateway.handle(&attempt(0))?.retry_after_ms(), Some(62_500));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod config;
mod discreet;
mod edit;
mod lint;
mod model;
mod read;
mod sorting;
mod translate;

use std::sync::Arc;

use tokenweir_core::{Checked, ConfigReader, ParseError};

#[doc(hidden)]
pub use self::sorting::Sort;
pub use self::{
    config::{Gap, NginxConfig, Place},
    discreet::only_limits,
    edit::{Amounts, ChangedLine, Number},
    read::{Disk, Files, NoFiles, is_nginx},
};
use self::{
    model::Http,
    read::{Remarks, Sources},
};

/// What to do about a directive that bears on a limit, and that no policy can follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfollowed {
    /// It is an error. This suits a live limiter, which any request may reach.
    Refuse,
    /// It is a warning, and a replay stops if a row could meet it.
    StopIfMet,
    /// It is a warning, and a replay counts the rows that could meet it.
    Allow,
}

/// Checks a config of any form. What is not an nginx config is left to `reader`.
pub fn check(
    reader: &ConfigReader,
    config: &[u8],
    files: &dyn Files,
    unfollowed: Unfollowed,
) -> Checked {
    if !is_nginx(config) {
        return reader.check_bytes(config);
    }
    let (mut sources, mut remarks) = (Sources::default(), Remarks::default());
    let directives = read::directives(config, files, &mut sources, &mut remarks);
    let http = Http::of(&directives, &mut remarks);
    let translation = remarks.errors.is_empty().then(|| {
        lint::check(&http, &mut remarks);
        translate::translate(&http, &directives, &mut remarks)
    });
    for gap in translation.iter().flat_map(|it| &it.gaps) {
        let cause = format!("tokenweir cannot follow this: {}", gap.cause);
        match unfollowed {
            Unfollowed::Refuse => remarks.error(gap.span, cause).hint(GO_WITHOUT),
            _ => _ = remarks.warn(gap.span, cause),
        }
    }
    let (errors, warnings) = remarks.locate(&sources);
    let outcome = match translation.filter(|_| errors.is_empty()) {
        Some(translation) => NginxConfig::compile(reader, translation, &http, sources, unfollowed)
            .map(|(policy, config)| policy.with_origin(Arc::new(config)))
            .map_err(|error| {
                let cause =
                    format!("the config is too much for a policy: {}", error.first().message());
                vec![ParseError::new(1, "", 0..0, cause)]
            }),
        None => Err(errors),
    };
    Checked::new(outcome, warnings)
}

const GO_WITHOUT: &str = "`tokenweir convert --allow-unfollowed` writes a policy without it";
