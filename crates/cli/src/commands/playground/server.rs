//! Serves the page and its work on loopback, to whoever has the address.

use std::{net::Ipv4Addr, sync::Arc};

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};
use tokio::{net::TcpListener, runtime, task::spawn_blocking};
use tokio_util::io::ReaderStream;

use super::{Launch, Site, Source, unreadable};
use crate::{
    failure::Failure,
    nodes::Follower,
    print::{self, Severity},
};

const SECRET_BYTES: usize = 18;

struct Served {
    /// A site could point a name of its own at this port, so no other name is answered.
    host: String,
    /// Other users of this machine reach the port too, and do not know this.
    secret: String,
    site: Site,
    policy: HeaderValue,
    launch: String,
    sources: Vec<Source>,
}

pub(super) fn run(
    port: u16,
    mut site: Site,
    launch: Option<Launch>,
    sources: Vec<Source>,
) -> Result<(), Failure> {
    let failed = |cause| Failure::io(format_args!("serve on 127.0.0.1:{port}"), &cause);
    let runtime = runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
    let listener =
        runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port))).map_err(failed)?;
    let mut secret = [0; SECRET_BYTES];
    getrandom::fill(&mut secret)
        .map_err(|error| failed(std::io::Error::other(error.to_string())))?;
    if launch.is_some() {
        site.announce_launch();
    }
    let served = Served {
        host: listener.local_addr().map_err(failed)?.to_string(),
        secret: BASE64_URL_SAFE_NO_PAD.encode(secret),
        policy: site.content_security_policy().try_into().expect("it is printable ASCII"),
        site,
        launch: serde_json::to_string(&launch).expect("it is plain data"),
        sources,
    };
    print::result(&format!("http://{}/{}/", served.host, served.secret))?;
    print::remark(Severity::Note, "open that address in a browser. Ctrl-C stops serving it");
    let router = Router::new().fallback(answer).with_state(Arc::new(served));
    runtime.block_on(axum::serve(listener, router).into_future()).map_err(failed)
}

async fn answer(State(served): State<Arc<Served>>, request: Request) -> Response {
    let (head, _) = request.into_parts();
    let path = head.uri.path().trim_start_matches('/');
    let (secret, name) = path.split_once('/').map_or((path, None), |(it, name)| (it, Some(name)));
    // Digests are compared, so that the time it takes tells nothing of the secret.
    let is_known = Sha256::digest(secret) == Sha256::digest(&served.secret);
    let mut response = match name {
        _ if !head.headers.get_all(header::HOST).iter().eq([&served.host]) || !is_known => {
            let cause = "Open the address that `tokenweir playground` has printed, as it stands.";
            (StatusCode::FORBIDDEN, cause).into_response()
        }
        _ if ![Method::GET, Method::HEAD].contains(&head.method) => {
            StatusCode::METHOD_NOT_ALLOWED.into_response()
        }
        None => Redirect::temporary(&format!("/{secret}/")).into_response(),
        Some(name) => served.find(name).await.unwrap_or(StatusCode::NOT_FOUND.into_response()),
    };
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, served.policy.clone());
    for (name, value) in [
        ("cache-control", "no-store"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "no-referrer"),
        ("x-content-type-options", "nosniff"),
    ] {
        headers.insert(name, HeaderValue::from_static(value));
    }
    response
}

impl Served {
    async fn find(&self, name: &str) -> Option<Response> {
        let (content_type, body) = match name.strip_prefix("launch/") {
            None => {
                self.site.file(name).map(|(content_type, bytes)| (content_type, bytes.into()))?
            }
            Some("work") => ("application/json", self.launch.clone().into()),
            Some(place) => {
                match self.sources.get(place.parse::<usize>().ok()?)?.clone().read().await {
                    Ok(body) => ("application/octet-stream", body),
                    Err(cause) => return Some((StatusCode::BAD_GATEWAY, cause).into_response()),
                }
            }
        };
        Some(([(header::CONTENT_TYPE, content_type)], body).into_response())
    }
}

impl Source {
    async fn read(self) -> Result<Body, String> {
        match self {
            Self::File(path) => match tokio::fs::File::open(&path).await {
                Ok(file) => Ok(Body::from_stream(ReaderStream::with_capacity(file, 1 << 20))),
                Err(cause) => Err(unreadable(&path, &cause).into_message()),
            },
            Self::Traffic { node, since } => {
                let fetch =
                    move || Follower::all(since).next_rows(&node).map_err(Failure::into_message);
                spawn_blocking(fetch).await.map_err(|error| error.to_string())?.map(Body::from)
            }
        }
    }
}
