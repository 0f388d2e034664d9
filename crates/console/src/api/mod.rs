//! The routes under `/api/v1`. `openapi.json` describes each, and a test holds the two together.

mod audit;
pub(crate) mod background;
mod card_readers;
mod cards;
mod cost;
mod dock;
mod events;
mod history;
mod input;
mod readers;
mod tags;
mod turns;

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tagvouch_cost::Profile;
use tagvouch_emulator::VirtualReader;
use tagvouch_service::web::NamedTokens;
use tagvouch_service::{ConsoleConfig, Handle};
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::access::Access;
use crate::callers::Caller;
use crate::feed::Feed;
use crate::problem::Problem;
use crate::summary::{Summariser, Summary};
use card_readers::CardReaders;
pub(crate) use events::follow;
use turns::Turns;

pub(crate) const PREFIX: &str = "/api/v1";
/// The one route that takes a sign-in link's code.
pub(crate) const SESSION: &str = "/session";

const OPENAPI: &str = include_str!("../../openapi.json");

type Shared = State<Arc<App>>;
type Answer = Result<Json<Value>, Problem>;

/// What the routes share.
pub(crate) struct App {
    pub(crate) access: Arc<Access>,
    pub(crate) named: Arc<NamedTokens>,
    summariser: Mutex<Summariser>,
    /// What the summariser last made, which can be read while it works.
    pub(crate) summary: watch::Sender<Summary>,
    /// The portals, as JSON that every stream shares.
    dock: Mutex<Arc<str>>,
    service: Handle,
    stop: CancellationToken,
    feed: Mutex<Feed>,
    /// Tells this process's event ids from an earlier one's.
    instance: u32,
    pub(crate) attached: Mutex<HashMap<String, Arc<VirtualReader>>>,
    /// Never empty. The first is the default.
    profiles: Vec<Profile>,
    card_readers: CardReaders,
    streams: Arc<Semaphore>,
    look_ups: Turns,
    uploads: Turns,
    costing: Turns,
    card_jobs: Turns,
}

impl App {
    pub(crate) fn check(config: &ConsoleConfig) -> Result<(), Error> {
        cost::profiles(&config.profiles)?;
        CardReaders::new(&config.card_readers).map(drop)
    }

    pub(crate) fn new(
        service: Handle,
        config: &ConsoleConfig,
        access: Arc<Access>,
        stop: CancellationToken,
    ) -> Result<Self, Error> {
        Ok(Self {
            access,
            named: service.tokens(),
            summariser: Summariser::new(&service).into(),
            summary: watch::Sender::default(),
            dock: Mutex::default(),
            service,
            stop,
            feed: Mutex::default(),
            instance: rand::random(),
            attached: Mutex::default(),
            profiles: cost::profiles(&config.profiles)?,
            card_readers: CardReaders::new(&config.card_readers)?,
            streams: Semaphore::new(events::MOST_STREAMS).into(),
            look_ups: Turns::new(4),
            uploads: Turns::new(1),
            costing: Turns::new(1),
            card_jobs: Turns::new(1),
        })
    }

    fn virtual_reader(&self, name: &str) -> Option<Arc<VirtualReader>> {
        let own = self.service.simulation(name).as_ref().and_then(VirtualReader::behind);
        own.or_else(|| self.attached.lock().get(name).cloned())
    }

    /// Runs a job that blocks on the registry or the history.
    async fn look_up<T: Send + 'static>(
        self: Arc<Self>,
        job: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        self.look_ups.take().await?.run(move || job(&self)).await
    }
}

fn routes() -> Vec<(&'static str, MethodRouter<Arc<App>>)> {
    vec![
        ("/openapi.json", get(([(header::CONTENT_TYPE, "application/json")], OPENAPI))),
        (SESSION, post(session)),
        ("/me", get(me)),
        ("/status", get(readers::status)),
        ("/events", get(events::stream)),
        ("/field", post(readers::present)),
        ("/tags", get(tags::search).post(tags::enrol)),
        ("/tags/{epc}/history", get(history::of_tag)),
        ("/tags/{epc}/revoke", post(tags::set_revoked::<true>)),
        ("/tags/{epc}/reinstate", post(tags::set_revoked::<false>)),
        ("/history", get(history::search)),
        ("/alarms/acknowledge", post(audit::acknowledge)),
        ("/audit", get(audit::entries)),
        ("/dock", get(dock::portals)),
        ("/shipments", get(dock::shipments).post(dock::add)),
        ("/shipments/report", get(dock::report)),
        ("/shipments/close", post(dock::close)),
        ("/cost", get(cost::compare)),
        ("/cost/choices", get(cost::choices)),
        ("/cards/readers", get(cards::readers)),
        ("/cards/connect", post(cards::connect)),
        ("/cards/authenticate", post(cards::authenticate)),
        ("/cards/read", post(cards::read)),
        ("/cards/write", post(cards::write)),
        ("/cards/records/list", post(cards::list)),
        ("/cards/records/get", post(cards::get)),
        ("/cards/records/put", post(cards::put)),
        ("/cards/records/remove", post(cards::remove)),
        ("/cards/verify", post(cards::verify)),
        ("/cards/provision", post(cards::provision)),
        ("/cards/reset", post(cards::reset)),
        ("/cards/ndef/read", post(cards::read_message)),
        ("/cards/ndef/write", post(cards::write_message)),
    ]
}

pub(crate) fn router(app: Arc<App>) -> Router {
    let wrong_method =
        async || Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this route takes another method");
    let add = |router: Router<_>, (path, methods)| router.route(path, methods);
    let router = routes().into_iter().fold(Router::new(), add);
    router.method_not_allowed_fallback(wrong_method).with_state(app)
}

async fn session(State(app): Shared) -> Json<Value> {
    Json(json!({"token": app.access.session()}))
}

async fn me(Extension(caller): Extension<Caller>) -> Json<Value> {
    Json(json!({"name": caller.name(), "role": caller.role().to_string()}))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The command's tests check the methods and the answers, against a running console.
    #[test]
    fn the_openapi_file_has_the_real_routes_and_no_others() {
        let described: Value = OPENAPI.parse().unwrap();
        assert_eq!(described["servers"][0]["url"], PREFIX);
        let paths = Vec::from_iter(described["paths"].as_object().unwrap().keys());
        assert_eq!(paths, Vec::from_iter(routes().into_iter().map(|(path, _)| path)));
    }
}
