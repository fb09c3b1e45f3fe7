//! What the JSON routes refuse, whichever token a call has.

use std::net::IpAddr;

use axum::{
    extract::{MatchedPath, Request},
    http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header, uri::Authority},
};
use tokenweir_core::{Quoted, did_you_mean};
use utoipa::openapi::{OpenApi, RefOr, path::ParameterIn};

use super::Problem;

/// The query parameters that some routes declare, each with its route's method and path.
pub(super) struct Screen(Vec<(Method, String, String)>);

impl Screen {
    pub(super) fn of(api: &OpenApi) -> Self {
        let mut declared = Vec::new();
        for (path, it) in &api.paths.paths {
            let methods = [Method::GET, Method::POST, Method::PUT, Method::DELETE];
            for (method, route) in methods.iter().zip([&it.get, &it.post, &it.put, &it.delete]) {
                let parameters = route.iter().flat_map(|it| it.parameters.iter().flatten());
                let of_query = parameters.filter_map(|it| match it {
                    RefOr::T(it) if it.parameter_in == ParameterIn::Query => Some(it),
                    _ => None,
                });
                declared.extend(of_query.map(|it| (method.clone(), path.clone(), it.name.clone())));
            }
        }
        Self(declared)
    }

    pub(super) fn check(&self, request: &Request) -> Result<(), Problem> {
        if is_cross_origin(request.uri(), request.headers()) {
            let cause =
                "a web page of another origin may not call this route (call it from a server)";
            return Err(Problem::new(StatusCode::FORBIDDEN, cause));
        }
        let Some(query) = request.uri().query() else { return Ok(()) };
        let route = request.extensions().get().map(MatchedPath::as_str);
        let method = if request.method() == Method::HEAD { &Method::GET } else { request.method() };
        let known = self.0.iter().filter(|it| it.0 == method && Some(&*it.1) == route);
        let known = known.map(|(.., name)| name.as_str());
        // `attr.NAME` stands for any name after the dot.
        let is_known = |name: &str| {
            known
                .clone()
                .any(|it| it.strip_suffix("NAME").map_or(it == name, |it| name.starts_with(it)))
        };
        let mut pairs = form_urlencoded::parse(query.as_bytes());
        let Some((name, _)) = pairs.find(|(name, _)| !is_known(name)) else { return Ok(()) };
        let hint = did_you_mean(&name, known).map(|hint| format!(" ({hint})"));
        let (name, hint) = (Quoted(&name), hint.unwrap_or_default());
        Err(Problem::bad_request(format!("{name} is not a query parameter of this route{hint}")))
    }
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
