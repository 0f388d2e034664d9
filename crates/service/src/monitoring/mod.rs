//! `/metrics`, `/healthz` and `/readyz`.

mod metrics;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tracing::info;

use crate::Error;
use crate::handle::Shared;

/// Past this many open connections, the oldest makes way, so idle ones cannot block a probe.
const CONNECTION_LIMIT: usize = 32;
const CONNECTION_TIME: Duration = Duration::from_secs(10);
/// The rest after the system fails to accept, as when it has run out of files.
const PAUSE: Duration = Duration::from_millis(100);

const PLAIN: &str = "text/plain; charset=utf-8";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) async fn bind(address: SocketAddr) -> Result<TcpListener, Error> {
    let failed = |cause| Error::Listen("monitoring", address, cause);
    let listener = TcpListener::bind(address).await.map_err(failed)?;
    info!("for monitoring, listening on http://{}", listener.local_addr().map_err(failed)?);
    Ok(listener)
}

/// Never returns.
pub(crate) async fn serve(listener: TcpListener, shared: Arc<Shared>) -> Error {
    let (mut tasks, mut open) = (JoinSet::new(), Vec::<tokio::task::AbortHandle>::new());
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(PAUSE).await;
            continue;
        };
        while tasks.try_join_next().is_some() {}
        open.retain(|task| !task.is_finished());
        if open.len() >= CONNECTION_LIMIT {
            open.remove(0).abort();
        }
        open.push(tasks.spawn(converse(stream, shared.clone())));
    }
}

async fn converse(stream: TcpStream, shared: Arc<Shared>) {
    let service =
        service_fn(|request| std::future::ready(Ok::<_, Infallible>(respond(&request, &shared))));
    let mut builder = http1::Builder::new();
    builder.keep_alive(false).max_buf_size(16 << 10);
    let _ = timeout(CONNECTION_TIME, builder.serve_connection(TokioIo::new(stream), service)).await;
}

fn respond(request: &Request<Incoming>, shared: &Arc<Shared>) -> Response<String> {
    let (status, kind, body) = match request.uri().path() {
        _ if !matches!(*request.method(), Method::GET | Method::HEAD) => {
            (StatusCode::METHOD_NOT_ALLOWED, PLAIN, "use GET\n".into())
        }
        "/metrics" => (StatusCode::OK, OPEN_METRICS, metrics::render(shared)),
        "/healthz" => (StatusCode::OK, PLAIN, "alive\n".into()),
        "/readyz" => match obstacle(shared) {
            None => (StatusCode::OK, PLAIN, "ready\n".into()),
            Some(why) => (StatusCode::SERVICE_UNAVAILABLE, PLAIN, format!("not ready: {why}\n")),
        },
        _ => {
            (StatusCode::NOT_FOUND, PLAIN, "the routes are /metrics, /healthz and /readyz\n".into())
        }
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// Why a tag that appeared now would get no verdict, or lose it. A single reader or sink that is
/// down is no such reason: the others go on.
fn obstacle(shared: &Shared) -> Option<&'static str> {
    let is_stale = shared.registry.health().is_some_and(|health| !health.is_serving);
    let obstacles = [
        (shared.is_stopping.load(Relaxed), "it is stopping"),
        (is_stale, "its copy of the registry is too old"),
        (shared.delivery.status().is_full, "the outbox or its disk is full"),
    ];
    obstacles.into_iter().find_map(|(applies, why)| applies.then_some(why))
}
