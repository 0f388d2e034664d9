//! Puts a run's specs on a reader, and takes them off again.

use std::time::{Duration, Instant};

use tagvouch_llrp::client::{Capabilities, Event, Radio};
use tagvouch_llrp::types::*;

use super::job::Job;
use super::{Notice, PortalWiring, RunOptions};
use crate::control::output_levels;
use crate::{Connection, Driver, Error, RO_SPEC_ID};

/// How often to ask for reports that a reader would otherwise sit on. It is well within the
/// lifetime of a challenge.
const REPORT_POLL: Duration = Duration::from_millis(200);

/// Starts the inventory. Returns how often reports must be asked for, if they must.
pub(super) async fn begin(
    connection: &mut Connection,
    options: &RunOptions,
    job: &mut Job,
) -> Result<Option<Duration>, Error> {
    let reader = connection.capabilities().await?;
    // Settings that the reader cannot follow are refused before anything on it changes.
    let mut specs = ro_specs(options, &options.radio, &reader)?;
    connection.clear_for(&reader, &options.script).await?;
    connection.take_warnings().into_iter().for_each(|warning| job.warn(warning));
    if reader.maker.is_impinj() && (options.radio.measurements || !options.script.is_empty()) {
        let enabled = connection.attempt(ImpinjEnableExtensions::default().to_custom()).await?;
        job.warn((!enabled).then(|| "the reader refuses Impinj's extensions".to_owned()));
    }
    run_script(connection, &options.script).await?;
    if !connection.set_keepalive(options.keepalive).await? && options.keepalive.is_some() {
        job.warn("the reader refuses keepalives, so a dead link may go unnoticed".to_owned());
    }
    // What the reader still held has come by now. After a lost link it is ours, and is kept.
    if job.summary.connections == 0 {
        discard_stale_reports(connection, job);
    }
    let inputs: Vec<u16> = specs.iter().flat_map(trigger_inputs).collect();
    if !inputs.is_empty() {
        connection.enable_inputs(&inputs).await?;
        job.warn(
            (!options.script.is_empty())
                .then(|| format!("the ROSpec waits for input {}", inputs[0])),
        );
    }
    if let Some(portal) = &job.portal {
        wire(connection, portal).await?;
    }
    issue_first_challenge(connection, &reader, job).await?;

    let measured = options.radio.measurements && options.script.is_empty();
    if measured && !reader.maker.is_impinj() && !reader.maker.is_zebra() {
        job.warn("only Impinj and Zebra readers give phase and the like".to_owned());
    }
    let mut radio = options.radio.clone();
    radio.fast_id = reader.maker.is_impinj()
        && options.script.is_empty()
        && job.driver.as_deref().is_some_and(Driver::wants_fast_id)
        && connection.attempt(ImpinjEnableExtensions::default().to_custom()).await?;
    if radio.fast_id {
        specs = ro_specs(options, &radio, &reader)?;
    }
    match start_all(connection, &specs).await {
        Err(refusal @ Error::Refused { request: "ADD_ROSPEC", .. })
            if measured || radio.fast_id =>
        {
            let what = if measured { "measurements" } else { "FastID" };
            radio.measurements = false;
            radio.fast_id = false;
            specs = ro_specs(options, &radio, &reader)?;
            start_all(connection, &specs).await?;
            job.warn(format!("going on without {what}, since {refusal}"));
        }
        started => started?,
    }
    if let Some(driver) = job.driver.as_mut().filter(|_| options.script.is_empty()) {
        driver.handle_start(&radio);
    }
    job.summary.connections += 1;
    let (link, version) = (connection.link().clone().into(), connection.version());
    job.notify(Notice::Started { link, version, capabilities: reader.into() });
    Ok(specs.iter().any(sits_on_reports).then_some(REPORT_POLL))
}

/// Puts out a lamp that a lost link left lit, and has the reader tell of the photo eye. A reader
/// that lacks one of these ports is refused, since its portal could not work.
async fn wire(connection: &mut Connection, portal: &PortalWiring) -> Result<(), Error> {
    if !portal.lamps.is_empty() {
        connection
            .set_outputs(&Vec::from_iter(portal.lamps.iter().map(|&port| (port, false))))
            .await?;
    }
    let Some(port) = portal.input else { return Ok(()) };
    connection.enable_inputs(&[port]).await?;
    let wanted = EventNotificationState::new(NotificationEventType::GPI_EVENT, true);
    let reader_event_notification_spec = Some(ReaderEventNotificationSpec::new(vec![wanted]));
    connection
        .request(SetReaderConfig { reader_event_notification_spec, ..Default::default() })
        .await?;
    let level = connection.gpio().await?.inputs.into_iter().find(|input| input.0 == port);
    level.and_then(|input| input.1).into_iter().for_each(|it| portal.observer.handle_input(it));
    Ok(())
}

/// Stops our specs, and leaves the reader's outputs at these levels.
pub(super) async fn end(
    connection: &mut Connection,
    options: &RunOptions,
    outputs: &[(u16, bool)],
) -> Result<(), Error> {
    for level in outputs {
        connection.attempt(output_levels(&[*level])).await?;
    }
    let scripted: Vec<u32> = scripted_specs(&options.script).map(|spec| spec.ro_spec_id).collect();
    for id in if scripted.is_empty() { vec![RO_SPEC_ID] } else { scripted } {
        connection.stop(id).await?;
    }
    connection.attempt(DeleteAccessSpec::new(0)).await?;
    if options.keepalive.is_some() {
        connection.set_keepalive(None).await?;
    }
    Ok(())
}

/// Reads from an earlier client's specs may be days old, and would pass for current ones.
fn discard_stale_reports(connection: &mut Connection, job: &mut Job) {
    let tags = |event| if let Event::Report(report) = event { report.tags().count() } else { 0 };
    let stale: usize = std::iter::from_fn(|| connection.take_held()).map(tags).sum();
    job.warn((stale > 0).then(|| format!("passed over an earlier client's reads ({stale})")));
}

fn ro_specs(
    options: &RunOptions,
    radio: &Radio,
    reader: &Capabilities,
) -> Result<Vec<RoSpec>, Error> {
    if options.script.is_empty() {
        return Ok(vec![radio.ro_spec(RO_SPEC_ID, reader)?]);
    }
    Ok(scripted_specs(&options.script).cloned().collect())
}

fn scripted_specs(script: &[Body]) -> impl Iterator<Item = &RoSpec> {
    script.iter().filter_map(|body| match body {
        Body::AddRoSpec(add) => Some(&add.ro_spec),
        _ => None,
    })
}

/// Sends the script's configuration and AccessSpecs. The life of its ROSpecs is the run's business.
async fn run_script(connection: &mut Connection, script: &[Body]) -> Result<(), Error> {
    for body in script {
        if matches!(
            body,
            Body::SetReaderConfig(_) | Body::CustomMessage(_) | Body::AddAccessSpec(_)
        ) {
            connection.command(body.clone()).await?;
        }
        if let Body::AddAccessSpec(add) = body {
            connection.request(EnableAccessSpec::new(add.access_spec.access_spec_id)).await?;
        }
    }
    Ok(())
}

/// Done before the inventory starts, since a tag in session 2 may be seen only once.
async fn issue_first_challenge(
    connection: &mut Connection,
    reader: &Capabilities,
    job: &mut Job,
) -> Result<(), Error> {
    let Some(driver) = &mut job.driver else { return Ok(()) };
    driver.handle_link(Instant::now(), reader, connection.version())?;
    job.advance(Instant::now(), Some(&mut connection.client))?;
    while let Some(driver) = job.driver.as_mut().filter(|driver| driver.awaits_replies()) {
        let (id, reply) = connection.next_reply().await?;
        driver.handle_reply(Instant::now(), id, reply)?;
    }
    job.collect_warnings();
    Ok(())
}

async fn start_all(connection: &mut Connection, specs: &[RoSpec]) -> Result<(), Error> {
    for spec in specs {
        connection.start(spec.clone()).await?;
    }
    Ok(())
}

fn trigger_inputs(spec: &RoSpec) -> Option<u16> {
    let start = &spec.ro_boundary_spec.ro_spec_start_trigger;
    let waits = start.ro_spec_start_trigger_type == RoSpecStartTriggerType::GPI;
    start.gpi_trigger_value.as_ref().filter(|_| waits).map(|trigger| trigger.gpi_port_num)
}

/// Whether the last few tags, or all of them, could wait on the reader for ever.
fn sits_on_reports(spec: &RoSpec) -> bool {
    let Some(report) = &spec.ro_report_spec else { return true };
    let ro_spec_ends = spec.ro_boundary_spec.ro_spec_stop_trigger.ro_spec_stop_trigger_type
        != RoSpecStopTriggerType::NULL;
    let endless = |step: &SpecParameter| {
        let SpecParameter::AiSpec(ai) = step else { return false };
        ai.ai_spec_stop_trigger.ai_spec_stop_trigger_type == AiSpecStopTriggerType::NULL
    };
    match report.ro_report_trigger {
        RoReportTriggerType::NONE => true,
        RoReportTriggerType::UPON_N_TAGS_OR_END_OF_AI_SPEC
        | RoReportTriggerType::UPON_N_TAGS_OR_END_OF_RO_SPEC => {
            report.n != 1 && !ro_spec_ends && spec.spec_parameter.iter().any(endless)
        }
        _ => false,
    }
}
