//! The tower layer, around an axum router.

use std::{
    convert::Infallible,
    pin::Pin,
    task::{Context, Poll},
};

use axum::{
    Extension, Router,
    body::{Body, Bytes, HttpBody},
    http,
    routing::get,
};
use http_body::Frame;
use http_body_util::BodyExt;
use serde_json::json;
use tokenweir::{
    Limiter, OwnedRequest, Policy,
    tower::{Outcome, RateLimitLayer},
};
use tower_service::Service;

use crate::{SECOND, bucket, finishing::metered, limiter, poll};

fn app(limiter: Limiter) -> Router {
    let layer = RateLimitLayer::new(limiter, |request| {
        let text = |value: &http::HeaderValue| value.to_str().unwrap().to_owned();
        request
            .headers
            .iter()
            .map(|(name, value)| (name.as_str(), text(value)))
            .collect::<OwnedRequest>()
    });
    Router::new().route("/", get(|| async { "hello" })).layer(layer)
}

fn ask(
    app: &Router,
    name: &str,
    value: &str,
) -> impl Future<Output = http::Response<Body>> + Unpin + use<> {
    let answer = app
        .clone()
        .call(http::Request::get("/?q").header(name, value).body(Body::empty()).unwrap());
    Box::pin(async move { answer.await.unwrap() })
}

#[tokio::test]
async fn a_denial_is_429_with_its_headers() {
    let app = app(limiter(json!({ "burst": bucket(1, "1500ms") })).0);
    let (allowed, denied) = (ask(&app, "client", "a").await, ask(&app, "client", "a").await);
    assert_eq!([allowed.status(), denied.status()], [200, 429]);
    assert_eq!(allowed.headers()["ratelimit"], r#""burst";r=0;t=2;a=0;w=2"#);
    assert_eq!(denied.headers()["retry-after"], "2");
    assert_eq!(ask(&app, "cost", "many").await.status(), 400);
}

#[tokio::test]
async fn the_method_and_path_are_filled_in_and_a_stranger_is_403() {
    let config = json!({
        "clients": { "a": {} }, "unknownClients": "deny", "rules": { "burst": bucket(1, "1h") },
        "resources": { "root": { "match": { "method": "GET", "path": "/" }, "rules": ["burst"] } },
    });
    let app = app(Limiter::new(Policy::parse(&config.to_string()).unwrap()));
    for (client, status) in [("a", 200), ("a", 429), ("b", 403)] {
        assert_eq!(ask(&app, "client", client).await.status(), status);
    }
}

#[tokio::test]
async fn a_lease_lasts_until_the_body_ends_or_is_dropped() {
    let app = app(limiter(json!({ "held": { "kind": "concurrency", "limit": 1 } })).0);
    let mut first = ask(&app, "client", "a").await;
    assert_eq!(ask(&app, "client", "a").await.status(), 429);
    while first.body_mut().frame().await.is_some() {}

    let second = ask(&app, "client", "a").await;
    assert_eq!([second.status(), ask(&app, "client", "a").await.status()], [200, 429]);
    drop(second);
    assert_eq!(ask(&app, "client", "a").await.status(), 200);
}

#[tokio::test]
async fn a_request_is_held_for_its_delay() {
    let (limiter, clock) =
        limiter(json!({ "paced": { "kind": "leakyBucket", "rate": 1, "maxDelay": "5s" } }));
    let app = app(limiter);
    assert_eq!(ask(&app, "client", "a").await.status(), 200);
    let mut held = ask(&app, "client", "a");
    assert!(poll(&mut held).is_none());
    clock.advance(SECOND);
    assert_eq!(held.await.status(), 200);
}

#[tokio::test]
async fn a_layer_in_a_nested_router_sees_the_whole_path() {
    let login = json!({ "match": { "path": "/v1/login" }, "rules": ["once"] });
    let config = json!({ "rules": { "once": bucket(1, "1d") }, "resources": { "login": login } });
    let limiter = Limiter::new(Policy::parse(&config.to_string()).unwrap());
    let layer = RateLimitLayer::new(limiter, |_| OwnedRequest::new());
    let inner = Router::new().route("/login", get(|| async { "hello" })).layer(layer);
    let mut app = Router::new().nest("/v1", inner);
    for status in [200, 429] {
        let request = http::Request::get("/v1/login").body(Body::empty()).unwrap();
        assert_eq!(app.call(request).await.unwrap().status(), status);
    }
}

#[tokio::test]
async fn a_block_is_403_and_the_user_agent_is_filled_in_unless_it_is_given() {
    let bots = json!({ "match": { "userAgent": { "contains": "Bot" } }, "action": "block" });
    let policy = Policy::parse(&json!({ "resources": { "bots": bots } }).to_string()).unwrap();
    for (given, header, status) in [
        ("", &b"AnyBot/2"[..], 403),
        ("", b"\xFFBot", 403),
        ("", b"Firefox", 200),
        ("own", b"Bot", 200),
    ] {
        let describe = move |_: &_| OwnedRequest::new().with("userAgent", given);
        let layer = RateLimitLayer::new(Limiter::new(policy.clone()), describe);
        let mut app = Router::new().route("/", get(|| async { "hello" })).layer(layer);
        let request = http::Request::get("/").header("user-agent", header).body(Body::empty());
        assert_eq!(app.call(request.unwrap()).await.unwrap().status(), status);
    }
}

/// A body of three words, which reports each as ten tokens.
struct Words(Outcome, u64);

impl HttpBody for Words {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.0.set("used", self.1 * 10);
        self.1 += 1;
        Poll::Ready((self.1 <= 3).then(|| Ok(Frame::data("word ".into()))))
    }
}

#[tokio::test]
async fn a_request_is_finished_with_its_status_and_what_the_handler_adds() {
    let reporting = |status: u16, own: &'static str| {
        get(async move |Extension(outcome): Extension<Outcome>| {
            outcome.set("used", 5);
            if !own.is_empty() {
                outcome.set("status", own);
            }
            match http::StatusCode::from_u16(status) {
                Ok(status) => status,
                Err(_) => std::future::pending().await,
            }
        })
    };
    let routes = Router::new()
        .route("/ok", reporting(200, ""))
        .route("/failed", reporting(500, ""))
        .route("/failed-within", reporting(200, "500"))
        .route("/never-sent", reporting(0, ""))
        .route("/silent", get(async || "hello"))
        .route("/stream", get(async |Extension(outcome)| Body::new(Words(outcome, 0))));
    for (path, frames, used) in [
        ("/ok", 9, 5),
        ("/failed", 9, 0),
        ("/failed-within", 9, 0),
        ("/never-sent", 0, 1),
        ("/silent", 9, 1),
        ("/stream", 9, 30),
        ("/stream", 2, 10),
    ] {
        let limiters = [(); 2].map(|()| metered(bucket(100, "1d")).0.build());
        let mut app = limiters.iter().fold(routes.clone(), |app, limiter| {
            let describe = |_: &_| OwnedRequest::new().with("client", "a");
            app.layer(RateLimitLayer::new(limiter.clone(), describe))
        });
        let request = http::Request::get(path).body(Body::empty()).unwrap();
        let answer = poll(&mut Box::pin(app.call(request)));
        if let Some(Ok(mut response)) = answer {
            for _ in 0..frames {
                response.body_mut().frame().await;
            }
        }
        let left = limiters.map(|limiter| limiter.client_levels("a")[0].remaining());
        assert_eq!(left, [100 - used; 2], "{path}");
    }
}
