//! Rankings of schemes.

use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};
use tagvouch_auth::{Scheme, Via, schemes};
use tagvouch_cost::{Plan, Processor, Profile, Ranked, Ranking};
use tagvouch_sim::EngineKind;
use tagvouch_text::duration;

use super::Shared;
use super::input::{Params, parse, up_to};
use crate::Error;
use crate::problem::Problem;

/// A private scheme's registry is really built, and here on a machine that is verifying tags.
const MOST_TAGS: usize = 1_000_000;

/// The operator's profiles under their files' names, the usual default, then the other built-in ones.
pub(super) fn profiles(files: &[PathBuf]) -> Result<Vec<Profile>, Error> {
    let built_in = Profile::built_in().map(|(name, text)| Profile::parse(name, text));
    let mut profiles = built_in.collect::<Result<Vec<_>, _>>()?;
    profiles.sort_by_key(|profile| profile.name() != Profile::DEFAULT);
    for path in files.iter().rev() {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let same = profiles.iter().position(|other| other.name().eq_ignore_ascii_case(&name));
        let profile = match same {
            None => Profile::parse(&name, &tagvouch_text::file::read_text(path)?)?,
            Some(built_in) if !path.exists() => profiles.remove(built_in),
            Some(_) => return Err(Error::SameName(name.into())),
        };
        profiles.insert(0, profile);
    }
    Ok(profiles)
}

pub(super) async fn choices(State(app): Shared) -> Json<Value> {
    let scheme = |scheme: &&dyn Scheme| {
        let about = scheme.about();
        json!({
            "name": scheme.name(),
            "proves": scheme.proves().name(),
            "private": about.hides_identity,
            "summary": about.summary,
        })
    };
    let engine = |engine: &EngineKind| {
        let khz = (*engine != EngineKind::Native).then(|| engine.usual_khz());
        json!({"name": engine.to_string(), "khz": khz})
    };
    let profile = |profile: &Profile| {
        let carriers = Value::from_iter(profile.carriers().iter().map(|via| via.name()));
        json!({"name": profile.name(), "description": profile.description(), "carriers": carriers})
    };
    Json(json!({
        "schemes": Value::from_iter(schemes().iter().map(scheme)),
        "engines": Value::from_iter(EngineKind::ALL.iter().map(engine)),
        "profiles": Value::from_iter(app.profiles.iter().map(profile)),
    }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Question {
    schemes: Option<String>,
    tags: Option<usize>,
    window: Option<String>,
    foreign: Option<usize>,
    tid: Option<bool>,
    enrolled: Option<usize>,
    profile: Option<String>,
    carrier: Option<String>,
    engine: Option<String>,
    khz: Option<f64>,
    #[serde(default)]
    format: Format,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Json,
    Csv,
    Svg,
}

impl Question {
    /// A profile is only ever found among those on offer, since its name could also be a path.
    fn plan(&self, profiles: &[Profile], tags: usize) -> Result<Plan, Problem> {
        let name = self.profile.as_deref().unwrap_or(profiles[0].name());
        let profile = choose("profile", name, profiles, Profile::name)?;
        let mut plan = Plan::new(profile.clone());
        let carrier = |name| choose("carrier", name, profile.carriers(), |via| Via::name(*via));
        plan.carrier = self.carrier.as_deref().map(carrier).transpose()?.copied();
        let engine = self.engine.as_deref().map(|name| parse("engine", name)).transpose()?;
        plan.enrolled = up_to("enrolled", self.enrolled.unwrap_or(tags), MOST_TAGS)?;
        let foreign = self.foreign.filter(|&count| count > 0);
        plan.foreign = foreign.map_or(Ok(0), |count| up_to("foreign", count, MOST_TAGS))?;
        plan.reads_tid = self.tid.unwrap_or(true);
        plan.processor =
            Processor::of(engine.unwrap_or_default(), self.khz).map_err(Problem::cannot)?;
        Ok(plan)
    }

    fn schemes(&self) -> Result<Vec<&'static dyn Scheme>, Problem> {
        let Some(names) = &self.schemes else { return Ok(schemes().into()) };
        let named = |name| choose("schemes", name, schemes(), |scheme| scheme.name()).copied();
        let named = names.split(',').map(named).collect::<Result<Vec<_>, _>>()?;
        // Schemes that cost the same are ranked in this order, as they are by the command.
        Ok(named.into_iter().unique_by(|scheme| scheme.name()).collect())
    }
}

fn choose<'a, T>(
    field: &str,
    name: &str,
    choices: &'a [T],
    name_of: impl Fn(&T) -> &str,
) -> Result<&'a T, Problem> {
    let found = choices.iter().find(|choice| name_of(choice).eq_ignore_ascii_case(name.trim()));
    let names = choices.iter().map(&name_of).format(", ");
    found.ok_or_else(|| Problem::bad(format_args!("{field}: choose from {names}")))
}

pub(super) async fn compare(
    State(app): Shared,
    Params(question): Params<Question>,
) -> Result<Response, Problem> {
    let tags = up_to("tags", question.tags.unwrap_or(200), MOST_TAGS)?;
    let (plan, schemes) = (question.plan(&app.profiles, tags)?, question.schemes()?);
    let window = duration::parse(question.window.as_deref().unwrap_or("2s"))
        .map_err(|error| Problem::bad(format_args!("window: {error}")))?;
    // When the client goes away, the schemes that have not been run yet never are.
    let wanted = Arc::new(());
    let still = Arc::downgrade(&wanted);
    let schemes = schemes.into_iter().take_while(move |_| still.strong_count() > 0);
    let compare = move || plan.compare(schemes, tags, window).map_err(Problem::cannot);
    let ranking = app.costing.take().await?.run(compare).await?;
    let (kind, text) = match question.format {
        Format::Json => return Ok(Json(to_json(&ranking)).into_response()),
        Format::Csv => ("text/csv; charset=utf-8", ranking.to_table(true).to_csv()),
        Format::Svg => ("image/svg+xml", ranking.to_plot("ranking", &ranking.title).to_svg()),
    };
    Ok(([(header::CONTENT_TYPE, kind)], text).into_response())
}

fn to_json(ranking: &Ranking) -> Value {
    json!({
        "title": ranking.title,
        "advice": ranking.advice(),
        "available_ms": 1e3 * ranking.window.as_secs_f64() / ranking.tags as f64,
        "ranked": Value::from_iter(ranking.ranked.iter().map(Ranked::to_json)),
        "left_out": ranking.explain_left_out(ToString::to_string),
    })
}
