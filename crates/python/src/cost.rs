//! What a proof costs.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use serde_json::{Value, json};
use tagvouch_auth::{Scheme, Via};
use tagvouch_cost::{Plan, Processor, Profile, Ranked};
use tagvouch_text::safe::for_terminal;

use crate::error::{Error, Result};
use crate::options::{Options, invalid, require};
use crate::{Object, runtime};

#[pyfunction]
pub(crate) fn cost_estimate<'py>(name: &str, options: &Bound<'py, PyDict>) -> Result<Object<'py>> {
    let (py, options) = (options.py(), Options::new(options)?);
    let (scheme, plan) = (scheme(name)?, plan(&options, 1)?);
    options.finish()?;
    let cost = runtime::run(py, async move |_| Ok(plan.estimate(scheme)?))?;
    Ok(pythonize(py, &cost.to_json())?)
}

#[pyfunction]
pub(crate) fn cost_compare<'py>(options: &Bound<'py, PyDict>) -> Result<Object<'py>> {
    let (py, options) = (options.py(), Options::new(options)?);
    let (tags, window) = (population(&options, "tags")?, options.duration("window")?);
    let (tags, window) = tags.zip(window).ok_or_else(|| Error::input("give tags and window"))?;
    let names: Vec<String> = options.many("schemes")?;
    let schemes = match &names[..] {
        [] => tagvouch_auth::schemes().to_vec(),
        names => names.iter().map(|name| scheme(name)).collect::<Result<_>>()?,
    };
    let mut plan = plan(&options, tags)?;
    plan.foreign = options.get("foreign")?.unwrap_or(0);
    let limit = format!("it is from 0 to {}", Plan::MOST_ENROLLED);
    require(plan.foreign <= Plan::MOST_ENROLLED, "foreign", &limit)?;
    plan.reads_tid = options.flag("tid")?;
    options.finish()?;
    let ranking = runtime::run(py, async move |interrupt| {
        let schemes = schemes.into_iter().take_while(|_| !interrupt.is_cancelled());
        Ok(plan.compare(schemes, tags, window)?)
    })?;
    let left_out = ranking.left_out.iter().map(|(scheme, why)| (scheme.name(), why.to_string()));
    let fields = json!({
        "ranked": ranking.ranked.iter().map(Ranked::to_json).collect::<Value>(),
        "best": ranking.best().map(Ranked::to_json),
        "left_out": Value::from_iter(left_out),
        "csv": ranking.to_table(true).to_csv(),
        "svg": ranking.to_plot("ranking", &ranking.title).to_svg(),
    });
    Ok(pythonize(py, &fields)?)
}

pub(crate) fn scheme(name: &str) -> Result<&'static dyn Scheme> {
    tagvouch_auth::scheme(name).ok_or_else(|| {
        let hint = tagvouch_auth::scheme_hint(name);
        Error::input(format!("\"{}\" is not a scheme; {hint}", for_terminal(name)))
    })
}

fn plan(options: &Options<'_>, tags: usize) -> Result<Plan> {
    let profile = options.get::<PathBuf>("profile")?.unwrap_or(Profile::DEFAULT.into());
    let mut plan = Plan::new(Profile::load(&profile).map_err(Error::input)?);
    let carrier = |name: String| {
        let named = |via: &Via| via.name().eq_ignore_ascii_case(&name);
        let found = [Via::Authenticate, Via::Mailbox].into_iter().find(named);
        found.ok_or_else(|| invalid("carrier", "choose authenticate or mailbox"))
    };
    plan.carrier = options.get("carrier")?.map(carrier).transpose()?;
    let engine = options.parsed("engine")?.unwrap_or_default();
    plan.processor = Processor::of(engine, options.get("khz")?)?;
    plan.enrolled = population(options, "enrolled")?.unwrap_or(tags);
    Ok(plan)
}

fn population(options: &Options<'_>, name: &str) -> Result<Option<usize>> {
    let count = options.get(name)?;
    let is_within = count.is_none_or(|count| (1..=Plan::MOST_ENROLLED).contains(&count));
    require(is_within, name, &format!("it is from 1 to {}", Plan::MOST_ENROLLED)).map(|()| count)
}
