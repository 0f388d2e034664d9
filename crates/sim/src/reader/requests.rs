//! Answers what the client sends.

use std::mem;
use std::time::Duration;

use tagvouch_llrp::types::{self, Body, ErrorMessage, LlrpStatus, StatusCode};
use tagvouch_llrp::{Frame, IMPINJ, Message, Version};

use super::dialect::Dialect;
use super::refusal::{Refusal, no_extensions};
use super::{Reader, capabilities};

const CLOSE_CONNECTION: u16 = 14;
const GET_SUPPORTED_VERSION: u16 = 46;
const SET_PROTOCOL_VERSION: u16 = 47;
const KEEPALIVE_ACK: u16 = 72;
const ERROR_MESSAGE: u16 = 100;

impl Reader {
    /// Bytes have arrived from the client. Replies do not wait for the air.
    pub fn handle_bytes(&mut self, now: Duration, bytes: &[u8]) {
        self.now = now;
        let Some(connection) = self.connection.as_mut().filter(|c| !c.is_closing()) else { return };
        let mut inbox = mem::take(&mut connection.inbox);
        inbox.push(bytes);
        while let Some(connection) = self.connection.as_mut().filter(|c| !c.is_closing()) {
            match inbox.next_frame() {
                Ok(Some(frame)) => {
                    let dialect = connection.dialect;
                    self.handle_frame(frame, dialect);
                }
                Ok(None) => {
                    connection.inbox = inbox;
                    return;
                }
                Err(error) => {
                    let refusal = Refusal::new(StatusCode::M_FIELD_ERROR, error);
                    connection.notify(ErrorMessage::new(refusal.into_status()));
                    self.hang_up();
                }
            }
        }
    }

    fn handle_frame(&mut self, frame: Frame<'_>, dialect: Dialect) {
        // Never answered. An acknowledgement may also have crossed a change of version.
        if matches!(frame.type_number, KEEPALIVE_ACK | ERROR_MESSAGE) {
            return;
        }
        let answer = match check_header(frame, dialect) {
            Err(refusal) => Some(ErrorMessage::new(refusal.into_status()).into()),
            Ok(()) => {
                decode(frame).and_then(|body| self.serve(frame, body, dialect)).unwrap_or_else(
                    |refusal| Some(bare_reply(frame.type_number, refusal.into_status())),
                )
            }
        };
        if let (Some(body), Some(connection)) = (answer, &mut self.connection) {
            let closes = frame.type_number == CLOSE_CONNECTION
                && body.status().is_some_and(LlrpStatus::is_success);
            connection.reply(&Message::new(frame.version, frame.id, body), self.now);
            if closes {
                connection.close();
            }
        }
        // Only now, since some clients ignore reports that come before the reply to ENABLE_ROSPEC.
        self.start_next();
    }

    /// Carries out a request, and returns its reply if it has one.
    fn serve(
        &mut self,
        frame: Frame<'_>,
        body: Body,
        dialect: Dialect,
    ) -> Result<Option<Body>, Refusal> {
        let reply = |body: Body| Ok(Some(body));
        match body {
            Body::GetReaderCapabilities(request) => {
                return reply(capabilities::describe(&request, dialect)?.into());
            }
            Body::GetReaderConfig(request) => {
                return reply(self.config.describe(&request, dialect)?.into());
            }
            Body::SetReaderConfig(request) => self.configure(&request, dialect)?,
            Body::AddRoSpec(request) => self.add_ro_spec(request.ro_spec, dialect)?,
            Body::DeleteRoSpec(request) => self.delete_ro_spec(request.ro_spec_id)?,
            Body::StartRoSpec(request) => self.start_ro_spec(request.ro_spec_id)?,
            Body::StopRoSpec(request) => self.stop_ro_spec(request.ro_spec_id)?,
            Body::EnableRoSpec(request) => self.enable_ro_spec(request.ro_spec_id)?,
            Body::DisableRoSpec(request) => self.disable_ro_spec(request.ro_spec_id)?,
            Body::GetRoSpecs(_) => {
                let ro_spec = self.list_ro_specs();
                return reply(types::GetRoSpecsResponse { ro_spec, ..Default::default() }.into());
            }
            Body::AddAccessSpec(request) => {
                self.access_specs.add(request.access_spec, dialect)?;
                self.config.note_change();
            }
            Body::DeleteAccessSpec(request) => {
                self.access_specs.delete(request.access_spec_id)?;
                self.config.note_change();
            }
            Body::EnableAccessSpec(request) => {
                self.access_specs.switch(request.access_spec_id, true)?
            }
            Body::DisableAccessSpec(request) => {
                self.access_specs.switch(request.access_spec_id, false)?
            }
            Body::GetAccessSpecs(_) => {
                let access_spec = self.access_specs.list();
                let specs = types::GetAccessSpecsResponse { access_spec, ..Default::default() };
                return reply(specs.into());
            }
            Body::CloseConnection(_) => self.deliver_all(),
            other => return self.serve_connection(frame, other),
        }
        reply(bare_reply(frame.type_number, LlrpStatus::default()))
    }

    /// The requests that concern the connection rather than the reader.
    fn serve_connection(&mut self, frame: Frame<'_>, body: Body) -> Result<Option<Body>, Refusal> {
        let Some(connection) = &mut self.connection else { return Ok(None) };
        let (dialect, success) = (connection.dialect, LlrpStatus::default());
        let newest = dialect.model.newest_version;
        Ok(match body {
            Body::GetReport(_) => {
                self.reports.answer(connection, frame.id);
                None
            }
            Body::EnableEventsAndReports(_) => {
                connection.holding = false;
                None
            }
            Body::GetSupportedVersion(_) => {
                let current = dialect.version.0;
                Some(types::GetSupportedVersionResponse::new(current, newest.0, success).into())
            }
            Body::SetProtocolVersion(request) => {
                if connection.version_is_set {
                    let text = "the version of this connection has been set already";
                    return Err(Refusal::new(StatusCode::M_UNEXPECTED_MESSAGE, text));
                }
                if !(1..=newest.0).contains(&request.protocol_version) {
                    let text = format!("this reader speaks versions 1 to {}", newest.0);
                    return Err(Refusal::new(StatusCode::M_UNSUPPORTED_VERSION, text));
                }
                connection.dialect.version = Version(request.protocol_version);
                connection.version_is_set = true;
                Some(bare_reply(frame.type_number, success))
            }
            Body::CustomMessage(message) if dialect.model.manufacturer == IMPINJ => {
                let request = types::ImpinjEnableExtensions::from_custom(&message);
                let request = request.ok_or_else(|| unsupported(frame))?;
                let request = request.map_err(|it| Refusal::malformed(frame.type_number, &it))?;
                no_extensions(&request.custom)?;
                connection.dialect.impinj_enabled = true;
                Some(types::ImpinjEnableExtensionsResponse::new(success).to_custom().into())
            }
            _ => return Err(unsupported(frame)),
        })
    }

    fn configure(
        &mut self,
        request: &types::SetReaderConfig,
        dialect: Dialect,
    ) -> Result<(), Refusal> {
        self.config = self.config.changed_by(request, dialect)?;
        if request.reset_to_factory_default {
            self.delete_ro_spec(0)?;
            self.access_specs.delete(0)?;
            self.reports.clear();
        }
        if let Some(connection) = &mut self.connection {
            connection.holding &= self.config.holds_reports;
            if request.reset_to_factory_default || request.keepalive_spec.is_some() {
                connection.next_keepalive = self.config.keepalive.map(|period| self.now + period);
            }
        }
        Ok(())
    }

    /// Sends every finished report ahead of the reply, after which a client may stop listening.
    pub(super) fn deliver_all(&mut self) {
        if let Some(connection) = &mut self.connection {
            while self.reports.send_one(connection) {}
        }
    }
}

fn check_header(frame: Frame<'_>, dialect: Dialect) -> Result<(), Refusal> {
    let negotiates = matches!(frame.type_number, GET_SUPPORTED_VERSION | SET_PROTOCOL_VERSION);
    if negotiates && frame.version == Version::V1_0_1 {
        return Err(unsupported(frame));
    }
    if frame.version == dialect.version
        || negotiates && frame.version <= dialect.model.newest_version
    {
        return Ok(());
    }
    let text = format!("this connection speaks LLRP {}", dialect.version);
    Err(Refusal::new(StatusCode::M_UNSUPPORTED_VERSION, text))
}

fn decode(frame: Frame<'_>) -> Result<Body, Refusal> {
    Message::decode_strictly(frame).map(|message| message.body).map_err(|error| {
        let first_parameter =
            frame.body.first_chunk().map_or(0, |&start| u16::from_be_bytes(start));
        let holds_one_spec = matches!(error.path.get(1), Some(&("ROSpec" | "AccessSpec")));
        Refusal::malformed(if holds_one_spec { first_parameter } else { 0 }, &error)
    })
}

fn unsupported(frame: Frame<'_>) -> Refusal {
    let text = format!("this reader does not take this message of type {}", frame.type_number);
    Refusal::new(StatusCode::M_UNSUPPORTED_MESSAGE, text)
}

/// The reply to a type of request, with nothing in it but a status.
fn bare_reply(request: u16, status: LlrpStatus) -> Body {
    match request {
        1 => types::GetReaderCapabilitiesResponse::new(status).into(),
        2 => types::GetReaderConfigResponse::new(status).into(),
        3 => types::SetReaderConfigResponse::new(status).into(),
        CLOSE_CONNECTION => types::CloseConnectionResponse::new(status).into(),
        20 => types::AddRoSpecResponse::new(status).into(),
        21 => types::DeleteRoSpecResponse::new(status).into(),
        22 => types::StartRoSpecResponse::new(status).into(),
        23 => types::StopRoSpecResponse::new(status).into(),
        24 => types::EnableRoSpecResponse::new(status).into(),
        25 => types::DisableRoSpecResponse::new(status).into(),
        26 => types::GetRoSpecsResponse::new(status).into(),
        40 => types::AddAccessSpecResponse::new(status).into(),
        41 => types::DeleteAccessSpecResponse::new(status).into(),
        42 => types::EnableAccessSpecResponse::new(status).into(),
        43 => types::DisableAccessSpecResponse::new(status).into(),
        44 => types::GetAccessSpecsResponse::new(status).into(),
        SET_PROTOCOL_VERSION => types::SetProtocolVersionResponse::new(status).into(),
        _ => ErrorMessage::new(status).into(),
    }
}
