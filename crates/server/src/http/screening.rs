//! What the JSON routes refuse, whichever token a call has.

use std::net::IpAddr;

use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header, uri::Authority};
use tokenweir_core::{Quoted, did_you_mean};

use super::Problem;

pub(super) fn screen(uri: &Uri, headers: &HeaderMap) -> Result<(), Problem> {
    if is_cross_origin(uri, headers) {
        let cause = "a web page of another origin may not call this route (call it from a server)";
        return Err(Problem::new(StatusCode::FORBIDDEN, cause));
    }
    let known = parameters(uri.path());
    let mut pairs = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let Some((name, _)) = pairs.find(|(name, _)| !known.contains(&&**name)) else { return Ok(()) };
    let hint = did_you_mean(&name, known.iter().copied()).map(|hint| format!(" ({hint})"));
    let (name, hint) = (Quoted(&name), hint.unwrap_or_default());
    Err(Problem::bad_request(format!("{name} is not a query parameter of this route{hint}")))
}

/// With no token to stop it, any site could point its own name at the service, and its pages would
/// then have the service's origin. No site controls an address, or the name `localhost`.
pub(super) fn screen_host(uri: &Uri, headers: &HeaderMap) -> Result<(), Problem> {
    let is_fixed = |authority: Authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok()
    };
    let host = || own_authority(uri, headers).and_then(|own| Authority::try_from(own).ok());
    if !headers.contains_key(header::ORIGIN) || host().is_some_and(is_fixed) {
        return Ok(());
    }
    let cause = "without an API token, a web page may call this route only at an address or at \
                 `localhost` (call it from a server)";
    Err(Problem::new(StatusCode::FORBIDDEN, cause))
}

fn own_authority<'a>(uri: &'a Uri, headers: &'a HeaderMap) -> Option<&'a [u8]> {
    let of_uri = uri.authority().map(|authority| authority.as_str().as_bytes());
    of_uri.or_else(|| headers.get(header::HOST).map(HeaderValue::as_bytes))
}

/// Browsers send `Sec-Fetch-Site` only to HTTPS and to loopback, and `Origin` with every write.
fn is_cross_origin(uri: &Uri, headers: &HeaderMap) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site != "same-origin" && site != "none";
    }
    let Some(origin) = headers.get(header::ORIGIN) else { return false };
    let own = own_authority(uri, headers);
    let theirs = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
    !own.zip(theirs).is_some_and(|(own, (_, host))| own.eq_ignore_ascii_case(host.as_bytes()))
}

/// A test holds these to the OpenAPI document.
fn parameters(path: &str) -> &'static [&'static str] {
    match path {
        "/v1/check" => &["explain", "headers"],
        "/v1/check/batch" => &["explain", "headers", "skipBad"],
        "/v1/config/versions" => &["before"],
        _ => &[],
    }
}
