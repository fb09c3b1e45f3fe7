//! The end user's request, as far as a proxy's call can be believed.

use std::borrow::Cow;

use axum::http::{HeaderMap, HeaderName, request::Parts};
use tokenweir_core::{Policy, Quoted, Request, driver::Proxies};

use super::dialect::{Dialect, last};
use crate::{
    proxy::{Misconfigured, Trust, value},
    question::Question,
};

/// Each attribute comes from the first of these that has it: a header that the operator named, the
/// proxy's own headers, the query, and the connection.
pub(super) fn read<'a>(
    dialect: Dialect,
    trust: &'a Trust,
    head: &'a Parts,
    peer: &'a str,
) -> Result<Question<'a>, Misconfigured> {
    let (mut question, headers) = (Question::default(), &head.headers);
    for (attribute, header) in &trust.headers {
        question.add(attribute, value::of(attribute, last(headers, header)))?;
    }
    question.add_default("method", value::text(dialect.method(head)))?;
    question.add_default("path", value::of("path", dialect.path(head)))?;
    question.add_default("ip", address(headers, &trust.proxies))?;
    read_query(trust, dialect.own_query(head), &mut question)?;
    question.add_default("ip", peer)?;
    Ok(question)
}

/// Refuses a request that would slip past a limit for want of its path or its method.
pub(super) fn check_routing(
    dialect: Dialect,
    policy: &Policy,
    request: &Request<'_>,
) -> Result<(), Misconfigured> {
    let Some(name) = policy.missing_for_routing(request) else { return Ok(()) };
    let source = dialect.source(name);
    Err(Misconfigured::new(format!(
        "the policy matches on `{name}`, and the call has none (have the proxy send {source}, or \
         name its header with --attr-header {name}=HEADER)"
    )))
}

/// The end user's address. The call's own peer is no hop, since only proxies call these routes.
fn address<'a>(headers: &'a HeaderMap, proxies: &Proxies) -> Cow<'a, str> {
    let lines = headers.get_all(const { HeaderName::from_static("x-forwarded-for") });
    let lines = lines.iter().map(|line| value::text(line.as_bytes()));
    match lines.reduce(|list, line| format!("{list},{line}").into()).unwrap_or_default() {
        Cow::Borrowed(list) => proxies.pick(list, "").address.into(),
        Cow::Owned(list) => proxies.pick(&list, "").address.to_owned().into(),
    }
}

/// Caddy hands on the end user's query unless it is told not to, so only listed names count.
fn read_query<'a>(
    trust: &'a Trust,
    query: &'a str,
    question: &mut Question<'a>,
) -> Result<(), Misconfigured> {
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        let Some(attribute) = name.strip_prefix("attr.") else { continue };
        let Some(listed) = trust.query.iter().find(|listed| *listed == attribute) else {
            return Err(Misconfigured::new(format!(
                "the query has {}, which --attr-query does not list (list it only if the proxy \
                 drops the end user's query)",
                Quoted(&name)
            )));
        };
        question.add_default(listed, value)?;
    }
    Ok(())
}
