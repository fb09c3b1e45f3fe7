//! An axum server that allows each address 5 requests at once, and then 1 a second.
//!
//! ```sh
//! cargo run -p tokenweir --features tower --example axum
//! for i in 1 2 3 4 5 6; do curl -i http://127.0.0.1:3000/; done
//! ```

use std::net::SocketAddr;

use axum::{Router, extract::ConnectInfo, routing::get};
use tokenweir::{Limiter, OwnedRequest, Policy, tower::RateLimitLayer};

const POLICY: &str = r#"{
    "rules": {
        "burst": { "kind": "tokenBucket", "capacity": 5, "refill": 1, "key": ["ip"] },
        "inFlight": { "kind": "concurrency", "limit": 100, "key": [] }
    },
    "resources": { "site": { "rules": ["burst", "inFlight"] } }
}"#;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let limiter = Limiter::new(Policy::parse(POLICY)?);
    let layer = RateLimitLayer::new(limiter, |request| {
        let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
        peer.map(|peer| OwnedRequest::new().with("ip", peer.ip())).unwrap_or_default()
    });
    let app = Router::new().route("/", get(|| async { "hello\n" })).layer(layer);

    let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
    println!("listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app.into_make_service_with_connect_info::<SocketAddr>()).await?)
}
