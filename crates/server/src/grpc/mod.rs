//! Envoy's `RateLimitService`, with health and reflection, on the same port as HTTP.

mod answer;
mod call;
mod health;
mod intake;

use std::{convert::Infallible, sync::Arc};

use axum::{Router, extract::Request, response::IntoResponse};
use tokio::time::timeout;
use tonic::{Status, server::NamedService};
use tower::{Service, ServiceExt, service_fn};

use self::proto::envoy::service::ratelimit::v3::{
    self as rate_limit, rate_limit_service_server::RateLimitServiceServer,
};
use crate::{
    app::AppState,
    limits::{BODY_TIMEOUT, MAX_MESSAGE_BYTES},
};

#[allow(clippy::all, clippy::unwrap_used, unreachable_pub)]
mod proto {
    include!(concat!(env!("OUT_DIR"), "/envoy.rs"));
    pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
}

/// A call for health or reflection needs no token, and holds only a name.
const MAX_OPEN_MESSAGE_BYTES: usize = 4 << 10;

pub(crate) async fn add_services(router: Router, app: Arc<AppState>) -> Router {
    let health = health::service(app.clone()).await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    const BUILT_IN: &str = "the descriptors were made by the build";

    let rate_limit =
        RateLimitServiceServer::from_arc(app.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let within_bounds = service_fn(move |call| {
        let (app, rate_limit) = (app.clone(), rate_limit.clone());
        async move {
            let (call, _held) = intake::read(&app, call).await;
            rate_limit.oneshot(call).await
        }
    });
    let router = route(router, RateLimitServiceServer::<AppState>::NAME, within_bounds);
    let router = add(router, health.max_decoding_message_size(MAX_OPEN_MESSAGE_BYTES));
    let (v1, v1alpha) = (reflection().build_v1(), reflection().build_v1alpha());
    let router = add(router, v1.expect(BUILT_IN).max_decoding_message_size(MAX_OPEN_MESSAGE_BYTES));
    add(router, v1alpha.expect(BUILT_IN).max_decoding_message_size(MAX_OPEN_MESSAGE_BYTES))
}

fn add<S>(router: Router, service: S) -> Router
where
    S: Service<Request, Error = Infallible, Response: IntoResponse, Future: Send>,
    S: NamedService + Clone + Send + Sync + 'static,
{
    route(router, S::NAME, service)
}

fn route<S>(router: Router, name: &str, service: S) -> Router
where
    S: Service<Request, Error = Infallible, Response: IntoResponse, Future: Send>,
    S: Clone + Send + Sync + 'static,
{
    let in_time = service_fn(move |request| {
        let call = timeout(BODY_TIMEOUT, service.clone().oneshot(request));
        async {
            let late = |_| Status::deadline_exceeded("the call did not arrive in time").into_http();
            Ok(call.await.map_or_else(late, IntoResponse::into_response))
        }
    });
    router.route_service(&format!("/{name}/{{method}}"), in_time)
}
