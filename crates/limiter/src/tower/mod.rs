//! A tower layer, for axum, hyper and tonic.

mod body;
mod outcome;

use std::{
    borrow::Cow,
    fmt,
    future::Future,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use axum::extract::OriginalUri;
pub use body::LeasedBody;
use http::{HeaderMap, HeaderValue, Response, StatusCode, header::USER_AGENT, request::Parts};
pub use outcome::Outcome;
use tokenweir_core::{Attributes, Decision, OwnedRequest, Request};
use tower_layer::Layer;
use tower_service::Service;

use self::outcome::Finisher;
use crate::{Lease, Limiter, Shared};

type Describe = dyn Fn(&Parts) -> OwnedRequest + Send + Sync;

/// Asks a limiter before each request.
///
/// An allowed request is held for its delay, and keeps its lease until the response body ends or
/// the client goes away. A denied one gets 429, 403 for a block or an unknown client, 503 without a
/// store, or 400 if it cannot be decided. Responses carry `Retry-After` and the `RateLimit` headers,
/// and the [`Decision`] is in the extensions of the request that goes on, and of a refusal.
///
/// The lease is then finished with the response's `status`, and whatever the handler has added to its
/// [`Outcome`]. A request that fails or is cancelled before it has a response has no `status`.
///
/// ```
/// use axum::{Router, routing::get};
/// use tokenweir::{Limiter, OwnedRequest, Policy, tower::RateLimitLayer};
///
/// /// What an authentication layer further out has put in the request.
/// #[derive(Clone)]
/// struct User(String);
///
/// let limiter = Limiter::new(Policy::parse("plan=pro capacity=10 refill=5\nclient=acme plan=pro")?);
/// let layer = RateLimitLayer::new(limiter, |request| match request.extensions.get::<User>() {
///     Some(user) => OwnedRequest::new().with("client", &user.0),
///     None => OwnedRequest::new(),
/// });
/// let app: Router = Router::new().route("/", get(|| async { "hello" })).layer(layer);
/// # Ok::<(), tokenweir::ConfigError>(())
/// ```
#[derive(Clone)]
pub struct RateLimitLayer {
    limiter: Limiter<Shared>,
    describe: Arc<Describe>,
}

impl RateLimitLayer {
    /// `describe` says who is asking. `method`, `path` and `userAgent` are filled in, unless it
    /// sets them. The path is the whole one, also inside a nested axum router.
    /// No other header is trusted unless it reads one.
    pub fn new(
        limiter: impl Into<Limiter<Shared>>,
        describe: impl Fn(&Parts) -> OwnedRequest + Send + Sync + 'static,
    ) -> Self {
        Self { limiter: limiter.into(), describe: Arc::new(describe) }
    }

    /// The lease of a request that may go on, once its delay is over, or else the refusal.
    async fn admit<B>(&self, parts: &Parts) -> Result<Lease, Box<Response<LeasedBody<B>>>> {
        let described = (self.describe)(parts);
        let described = described.as_request();
        let user_agent = parts.headers.get(USER_AGENT).map(HeaderValue::as_bytes);
        let user_agent = String::from_utf8_lossy(user_agent.unwrap_or_default());
        let others = WithUserAgent { described, user_agent };
        let mut request = described.other_attributes(&others);
        // Inside a nested router, axum has taken the prefix off `parts.uri`.
        let uri = parts.extensions.get::<OriginalUri>().map_or(&parts.uri, |original| original);
        for (name, value) in [("method", parts.method.as_str()), ("path", uri.path())] {
            request.set_well_known(name, request.get(name).unwrap_or(value));
        }
        let lease = self.limiter.check(&request).await.map_err(|_| refusal(None))?;
        if !lease.allowed() {
            return Err(refusal(Some(lease.detach())));
        }
        if lease.delay_ms() > 0 {
            let timeline = &self.limiter.runner.memory.timeline;
            timeline.sleep_until(timeline.now().now_ms + lease.delay_ms()).await;
        }
        Ok(lease)
    }
}

/// What `describe` said, and the `User-Agent` header if that has no `userAgent`.
struct WithUserAgent<'a> {
    described: Request<'a>,
    user_agent: Cow<'a, str>,
}

impl Attributes for WithUserAgent<'_> {
    fn attribute(&self, name: &str) -> Option<&str> {
        self.described.get(name).or((name == "userAgent").then_some(&self.user_agent))
    }
}

fn refusal<B>(decision: Option<Decision>) -> Box<Response<LeasedBody<B>>> {
    let mut response = Response::new(LeasedBody::empty());
    let status = decision.as_ref().map(|decision| decision.reason().http_status());
    *response.status_mut() =
        status.and_then(|status| status.try_into().ok()).unwrap_or(StatusCode::BAD_REQUEST);
    if let Some(decision) = decision {
        add_headers(&decision, response.headers_mut());
        response.extensions_mut().insert(decision);
    }
    Box::new(response)
}

fn add_headers(decision: &Decision, headers: &mut HeaderMap) {
    for (name, value) in decision.headers() {
        if let Ok(value) = HeaderValue::try_from(value) {
            headers.append(name, value);
        }
    }
}

impl<S> Layer<S> for RateLimitLayer {
    type Service = RateLimit<S>;

    fn layer(&self, inner: S) -> RateLimit<S> {
        RateLimit { layer: self.clone(), inner }
    }
}

impl fmt::Debug for RateLimitLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RateLimitLayer").field("limiter", &self.limiter).finish_non_exhaustive()
    }
}

/// The service that [`RateLimitLayer`] makes.
#[derive(Clone, Debug)]
pub struct RateLimit<S> {
    layer: RateLimitLayer,
    inner: S,
}

impl<S, RequestBody, B> Service<http::Request<RequestBody>> for RateLimit<S>
where
    S: Service<http::Request<RequestBody>, Response = Response<B>, Future: Send>,
    S: Clone + Send + 'static,
    RequestBody: Send + 'static,
{
    type Response = Response<LeasedBody<B>>;
    type Error = S::Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, S::Error>> + Send>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: http::Request<RequestBody>) -> Self::Future {
        // The service that was found ready goes with the request, and a clone stays behind.
        let clone = self.clone();
        let Self { layer, mut inner } = std::mem::replace(self, clone);
        Box::pin(async move {
            let (mut parts, body) = request.into_parts();
            let lease = match layer.admit(&parts).await {
                Ok(lease) => lease,
                Err(refusal) => return Ok(*refusal),
            };
            let decision = lease.decision().clone();
            parts.extensions.insert(decision.clone());
            let mut finisher = Finisher::new(lease, &mut parts.extensions);
            let mut response = inner.call(http::Request::from_parts(parts, body)).await?;
            add_headers(&decision, response.headers_mut());
            finisher.status = Some(response.status());
            Ok(response.map(|body| LeasedBody::new(body, finisher)))
        })
    }
}
