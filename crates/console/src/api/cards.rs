//! Cards. Each request is one transaction, so the server holds neither a card nor a key between two.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use tagvouch_card::classic::{KeyList, SectorKey};
use tagvouch_card::ndef::{self, Record};
use tagvouch_card::pcsc::PcscError;
use tagvouch_card::plain::{self, Cipher, Transfer};
use tagvouch_card::secure::Setup;
use tagvouch_card::{Card, Exchange, Kind, MapRow};
use tagvouch_gateway::Verification;
use tagvouch_gateway::cards::{Cards, Error};
use tagvouch_text::hex;
use zeroize::Zeroizing;

use super::input::{JsonBody, parse};
use super::{Answer, App, Shared};
use crate::callers::Caller;
use crate::problem::Problem;

/// Text that is wiped when it is dropped.
#[derive(Clone, Default, Deserialize, derive_more::Deref, derive_more::From)]
#[serde(from = "String")]
#[deref(forward)]
#[from(String)]
struct Secret(Zeroizing<String>);

/// The body of every route here. Each says which of the optional fields it needs.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    reader: String,
    uid: Option<String>,
    sector_key: Option<Secret>,
    block: Option<usize>,
    length: Option<usize>,
    cipher: Option<String>,
    #[serde(default)]
    key: Secret,
    text: Option<Secret>,
    passphrase: Option<Secret>,
    name: Option<String>,
    value: Option<Secret>,
    #[serde(default)]
    overwrite: bool,
    label: Option<String>,
    url: Option<String>,
}

type Body = JsonBody<Request>;

impl Request {
    fn cipher(&self) -> Result<Cipher, Problem> {
        self.cipher.as_deref().map_or(Ok(Cipher::Aes128), |name| parse("cipher", name))
    }

    fn uid(&self) -> Result<Option<Vec<u8>>, Problem> {
        let decode = |text| hex::decode(text).ok().filter(|uid| matches!(uid.len(), 4 | 7 | 10));
        let malformed = || Problem::bad("uid: it has 8, 14 or 20 hex digits");
        self.uid.as_deref().map(|text| decode(text).ok_or_else(malformed)).transpose()
    }

    fn sector_keys(&self) -> Result<KeyList, Problem> {
        let Some(text) = &self.sector_key else { return Ok(KeyList::default()) };
        let key: SectorKey = parse("sector_key", text)?;
        Ok(KeyList::for_each_sector(Kind::CLASSIC_4K, |_, _| key.clone()))
    }
}

fn needed<T: Clone>(field: &str, value: &Option<T>) -> Result<T, Problem> {
    value.clone().ok_or_else(|| Problem::bad(format_args!("give a {field}")))
}

pub(super) async fn readers(State(app): Shared) -> Answer {
    let turn = app.card_jobs.take().await?;
    let (readers, problem) = turn.run(move || Ok(app.card_readers.list())).await?;
    let names = Value::from_iter(readers.into_iter().map(|(name, _)| name));
    Ok(Json(json!({"readers": names, "warning": problem})))
}

pub(super) async fn connect(State(app): Shared, JsonBody(request): Body) -> Answer {
    operate(app, request, |_, _, card| {
        let kind = card.kind();
        let unit = |row: MapRow| {
            json!({
                "block": row.unit,
                "sector": row.sector,
                "for_data": kind.is_data(row.unit),
                "hex": row.hex,
                "access": row.access,
            })
        };
        let map = Value::from_iter(card.dump()?.map(false).into_iter().map(unit));
        Ok(json!({
            "kind": kind.to_string(),
            "unit": kind.unit_name(),
            "proves_a_key": kind.is_secure(),
            "signature": card.originality()?.to_string(),
            "map": map,
        }))
    })
    .await
}

/// A card that has keys gives up a block only after an authentication, so reading it is the proof.
pub(super) async fn authenticate(State(app): Shared, JsonBody(request): Body) -> Answer {
    let block = needed("block", &request.block)?;
    operate(app, request, move |_, _, card| {
        card.read(&[block])?;
        Ok(json!({"used_a_key": card.has_used_a_key()}))
    })
    .await
}

pub(super) async fn verify(State(app): Shared, JsonBody(request): Body) -> Answer {
    operate(app, request, |_, cards, card| {
        let Verification { verdict, reason, label, .. } = cards.verify(card, false)?;
        Ok(json!({"verdict": verdict.name(), "reason": reason, "label": label}))
    })
    .await
}

pub(super) async fn provision(
    State(app): Shared,
    Extension(caller): Extension<Caller>,
    JsonBody(request): Body,
) -> Answer {
    let link = request.url.as_deref().map(|url| parse("url", url)).transpose()?;
    let (setup, registry) =
        (Setup { link, ..Setup::default() }, app.service.registry().by(caller.author(None)?));
    operate(app, request, move |request, _, card| {
        let done =
            Cards::new(Some(&registry), None).provision(card, &setup, request.label.as_deref())?;
        Ok(json!({"new": done.is_new}))
    })
    .await
}

pub(super) async fn reset(
    State(app): Shared,
    Extension(caller): Extension<Caller>,
    JsonBody(request): Body,
) -> Answer {
    needed("uid", &request.uid)?;
    let registry = app.service.registry().by(caller.author(None)?);
    operate(app, request, move |_, _, card| {
        Cards::new(Some(&registry), None).reset(card).map(|()| json!({}))
    })
    .await
}

pub(super) async fn read_message(State(app): Shared, JsonBody(request): Body) -> Answer {
    operate(app, request, |_, _, card| Ok(json!({"records": ndef::read(card)?}))).await
}

pub(super) async fn write_message(State(app): Shared, JsonBody(request): Body) -> Answer {
    let text = request.text.as_ref().map(|text| Record::text("en", text));
    let records = request.url.as_deref().map(Record::url).into_iter().chain(text);
    let records = records.collect::<Result<Vec<_>, _>>().map_err(Problem::bad)?;
    if records.is_empty() {
        return Err(Problem::bad("give a url or a text"));
    }
    operate(app, request, move |request, _, card| {
        Ok(ndef::write(card, &records, request.overwrite).map(|()| json!({}))?)
    })
    .await
}

pub(super) async fn read(State(app): Shared, JsonBody(request): Body) -> Answer {
    let (block, length) = (needed("block", &request.block)?, needed("length", &request.length)?);
    let cipher = request.cipher()?;
    operate(app, request, move |request, _, card| {
        Ok(transfer(plain::read(card, block, length, cipher, &request.key)?))
    })
    .await
}

pub(super) async fn write(State(app): Shared, JsonBody(request): Body) -> Answer {
    let (block, text) = (needed("block", &request.block)?, needed("text", &request.text)?);
    let cipher = request.cipher()?;
    operate(app, request, move |Request { key, overwrite, .. }, _, card| {
        Ok(transfer(plain::write(card, block, text.as_bytes(), cipher, key, *overwrite)?))
    })
    .await
}

fn transfer(Transfer { text, ciphertext, cipher_time, .. }: Transfer) -> Value {
    json!({"text": text, "ciphertext": hex::encode(&ciphertext), "cipher_ms": ms(cipher_time)})
}

pub(super) async fn list(State(app): Shared, JsonBody(request): Body) -> Answer {
    operate(app, request, |_, cards, card| {
        let listing = cards.list(card)?;
        let record = |(name, bytes)| json!({"name": name, "bytes": bytes});
        let records = Value::from_iter(listing.sizes.into_iter().map(record));
        Ok(json!({"records": records, "free_bytes": listing.free}))
    })
    .await
}

pub(super) async fn get(State(app): Shared, JsonBody(request): Body) -> Answer {
    let name = needed("name", &request.name)?;
    operate(app, request, move |_, cards, card| {
        let value = cards.get(card, &name)?;
        Ok(json!({"value": str::from_utf8(&value).ok(), "hex": hex::encode(&value)}))
    })
    .await
}

pub(super) async fn put(State(app): Shared, JsonBody(request): Body) -> Answer {
    let (name, value) = (needed("name", &request.name)?, needed("value", &request.value)?);
    if value.is_empty() {
        return Err(Problem::bad("the value is empty; to delete a record, remove it"));
    }
    operate(app, request, move |request, cards, card| {
        Ok(json!({"free_bytes": cards.put(card, &name, value.as_bytes(), request.overwrite)?.free}))
    })
    .await
}

pub(super) async fn remove(State(app): Shared, JsonBody(request): Body) -> Answer {
    let name = needed("name", &request.name)?;
    operate(app, request, move |_, cards, card| {
        Ok(json!({"free_bytes": cards.remove(card, &name)?.free}))
    })
    .await
}

/// Runs a job on the card. Its UID comes with the answer, and its APDUs with a failure too.
async fn operate(
    app: Arc<App>,
    request: Request,
    job: impl FnOnce(&Request, Cards, &mut Card) -> Result<Value, Error> + Send + 'static,
) -> Answer {
    let turn = app.card_jobs.take().await?;
    turn.run(move || {
        let mut target = app.card_readers.find(&request.reader)?;
        target.credentials.sector_keys = request.sector_keys()?;
        target.uid = request.uid()?;
        let registry = app.service.registry();
        let passphrase = request.passphrase.as_deref().map(String::as_str);
        let cards =
            Cards::new(Some(registry), passphrase).insisting_on_a_passphrase(passphrase.is_some());
        let mut apdus = Vec::new();
        let log = |exchange: &Exchange| apdus.push(apdu(exchange));
        let done = cards.run(&target, log, |card| {
            let mut answer = job(&request, cards, card)?;
            answer["uid"] = hex::encode(card.uid()).into();
            Ok::<_, Error>(answer)
        });
        let done = done.map_err(Error::from).and_then(|done| Ok((done.value?, done.usage)));
        let (mut answer, usage) = match done {
            Ok(done) => done,
            Err(error) => return Err(problem(error).with("apdus", apdus.into())),
        };
        answer["apdus"] = apdus.into();
        answer["time"] = usage
            .map_or(Value::Null, |usage| json!({"ms": ms(usage.time), "source": usage.source()}));
        Ok(Json(answer))
    })
    .await
}

/// The error, and what the page's user can do about it.
fn problem(error: Error) -> Problem {
    use tagvouch_card::Error::{NoKey, OtherCard, OtherData, Pcsc, WouldDestroy};
    let advice = match error {
        Error::Registry(error) => return error.into(),
        Error::Card(OtherCard { .. }) => return Problem::new(StatusCode::CONFLICT, error),
        Error::Card(Pcsc(PcscError::NoCard)) => "put one there",
        Error::Card(Pcsc(PcscError::NoReader)) => "plug one in",
        Error::Card(NoKey(_)) => "give its sector key",
        Error::Card(OtherData(_)) => "choose to overwrite it if it may be lost",
        Error::Card(WouldDestroy(_)) => "choose to overwrite if that may be lost",
        Error::UnfinishedReset => "press Reset again",
        Error::Revoked(_) => "reinstate it on the Tags page",
        _ => return Problem::cannot(error),
    };
    Problem::cannot(format_args!("{error}; {advice}"))
}

fn apdu(Exchange { command, reply, meaning, outcome, time, .. }: &Exchange) -> Value {
    json!({"command": command, "meaning": meaning, "reply": reply, "outcome": outcome, "ms": ms(*time)})
}

fn ms(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

#[cfg(test)]
mod tests {
    use axum::response::IntoResponse;

    use super::*;

    #[test]
    fn a_registry_outage_is_not_blamed_on_the_card() {
        let status = |error: Error| problem(error).into_response().status().as_u16();
        assert_eq!(status(tagvouch_registry::Error::Busy("registry.db".into()).into()), 503);
        assert_eq!(status(tagvouch_card::Error::NoKey(1).into()), 422);
    }
}
