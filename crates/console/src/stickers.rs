//! The demo's virtual stickers. Following a link stands in for holding a phone to one.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use axum::Router;
use axum::extract::{self, State};
use axum::http::header::CACHE_CONTROL;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use parking_lot::Mutex;
use tagvouch_card::secure::Setup;
use tagvouch_card::{Dump, Kind, Target, ndef};
use tagvouch_gateway::cards::Cards;
use tagvouch_registry::Registry;
use tagvouch_service::web::{self, Proxies};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::Error;
use crate::problem::Problem;

const SHELF: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Virtual stickers</title>
<link rel="icon" href="data:,">
<style>
body { max-width: 26rem; margin: auto; padding: 1rem; font: 18px/1.45 system-ui, sans-serif }
a { display: block; margin: 0.8rem 0; padding: 1rem; border-radius: 0.8rem; background: #eaf1fb; color: #1d4f91 }
</style>
<h1>Virtual stickers</h1>
<p>Each link taps a virtual NTAG 424 DNA TagTamper, and opens what a customer's phone would. Reload that page to see a used link.</p>
<a href="tap/sealed">Tap a sealed bottle</a>
<a href="tap/opened">Tap an opened bottle</a>
<a href="tap/forged">Tap a forgery</a>
</html>
"#;

/// A page with stickers that a site has provisioned. Dropping it stops it.
#[derive(Debug)]
pub struct Stickers {
    url: String,
    _stop: DropGuard,
}

impl Stickers {
    /// Their links lead to `tap_page`.
    pub async fn start(registry: &Registry, tap_page: &str) -> Result<Self, Error> {
        let folder = TempDir::with_prefix("tagvouch-stickers-");
        let folder = folder.map_err(|cause| Error::Write(std::env::temp_dir(), cause))?;
        let link = format!("{tap_page}/").parse().map_err(tagvouch_card::Error::from)?;
        let (cards, setup) =
            (Cards::new(Some(registry), None), Setup { link: Some(link), ..Setup::default() });
        for (name, label) in
            [("sealed", "Olive oil, bottle 117"), ("opened", "Olive oil, bottle 118")]
        {
            let path = folder.path().join(name).with_extension("json");
            Dump::blank(Kind::NTAG424_TT, None)?.save_new(&path)?;
            cards
                .run(&target(&path), |_| {}, |card| cards.provision(card, &setup, Some(label)))?
                .value?;
            if name == "opened" {
                let (mut dump, format) = Dump::load(&path)?;
                dump.open_seal();
                dump.save(&path, format)?;
            }
        }
        let address = SocketAddr::from(([127, 0, 0, 1], 0));
        let unbound = |cause| Error::Listen(address, cause);
        let listener = TcpListener::bind(address).await.map_err(unbound)?;
        let url = format!("http://{}/", listener.local_addr().map_err(unbound)?);
        let router = Router::new().route("/", get(Html(SHELF))).route("/tap/{name}", get(tap));
        let (router, stop) =
            (router.with_state(Arc::new(Mutex::new(folder))), CancellationToken::new());
        tokio::spawn(web::serve(listener, None, Proxies::default(), router, stop.clone()));
        Ok(Self { url, _stop: stop.drop_guard() })
    }

    pub fn url(&self) -> &str {
        &self.url
    }
}

async fn tap(
    State(folder): State<Arc<Mutex<TempDir>>>,
    extract::Path(name): extract::Path<String>,
) -> Result<Response, Problem> {
    let file = match &*name {
        "sealed" | "forged" => "sealed.json",
        "opened" => "opened.json",
        _ => return Err(Problem::not_found("there is no such sticker")),
    };
    let read = move || -> Result<String, tagvouch_card::Error> {
        let folder = folder.lock();
        target(&folder.path().join(file)).run(|_| {}, ndef::tap)?.value
    };
    let link = tokio::task::spawn_blocking(read).await.map_err(Problem::internal)?;
    let mut link = link.map_err(Problem::internal)?;
    if name == "forged" {
        // A forger can copy all of a link, but must guess the next MAC.
        link.replace_range(
            link.len() - 16..,
            &tagvouch_text::hex::encode(&rand::random::<[u8; 8]>()),
        );
    }
    Ok(([(CACHE_CONTROL, "no-store")], Redirect::to(&link)).into_response())
}

fn target(path: &Path) -> Target {
    Target::new(&format!("virtual:{}", path.display()))
}
