//! EPCs and LLRP messages. Structured values have the fields of the command's JSON.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::PathBuf;

use itertools::Itertools;
use pyo3::prelude::*;
use pythonize::pythonize;
use serde_json::{Value, json};
use tagvouch_gen2::gs1::{self, EncodeOptions};
use tagvouch_llrp::capture::{self, Captured};
use tagvouch_llrp::{Message, text};
use tagvouch_model::format_time;
use tagvouch_text::safe::for_terminal;

use crate::error::{Error, Result};
use crate::options::{Options, invalid};
use crate::{Object, runtime};

#[pyfunction]
pub(crate) fn epc_decode<'py>(py: Python<'py>, hex: &str) -> Result<Object<'py>> {
    let epc = gs1::parse_hex(hex).map_err(|error| invalid(&for_terminal(hex), error))?;
    let found = gs1::decode(&epc).map_err(|error| invalid(&for_terminal(hex), error))?;
    let fields = json!({
        "epc": epc.to_string(), "scheme": found.scheme, "filter": found.filter,
        "uri": found.uri, "tag_uri": found.tag_uri, "digital_link": found.digital_link,
    });
    Ok(pythonize(py, &fields)?)
}

#[pyfunction]
pub(crate) fn epc_encode(uri: &str, options: &Bound<'_, pyo3::types::PyDict>) -> Result<String> {
    let (options, mut wanted) = (Options::new(options)?, EncodeOptions::default());
    wanted.filter = options.get("filter")?;
    wanted.scheme = options.get("scheme")?;
    wanted.prefix_digits = options.get("prefix_digits")?;
    let epc = gs1::encode(uri, &wanted).map_err(|error| invalid(&for_terminal(uri), error))?;
    Ok(epc.to_string())
}

#[derive(FromPyObject)]
pub(crate) enum Input {
    Content(pyo3::pybacked::PyBackedBytes),
    File(PathBuf),
}

/// Returns each message as the codec's JSON text with its packet, if it has one, and the faults.
#[pyfunction]
pub(crate) fn llrp_decode(py: Python<'_>, input: Input) -> Result<Object<'_>> {
    let decoded = match input {
        Input::Content(bytes) => py.detach(|| decode(Cursor::new(&*bytes), "", || false)),
        Input::File(path) => runtime::run(py, async move |interrupt| {
            let name = path.display();
            let file =
                File::open(&path).map_err(|e| Error::input(format!("cannot read {name}: {e}")));
            decode(file?, &format!("{name}, "), || interrupt.is_cancelled())
        }),
    };
    Ok(pythonize(py, &decoded?)?)
}

type Decoded = (Vec<(String, Option<Value>)>, Vec<String>);

fn decode(input: impl Read + Send, place: &str, is_over: impl Fn() -> bool) -> Result<Decoded> {
    let (mut messages, mut faults) = (Vec::new(), Vec::new());
    let read = capture::read(input, |found| {
        match found {
            Ok(Captured { message, packet }) => {
                let packet = packet.map(|packet| {
                    let (from, to) = (packet.from.to_string(), packet.to.to_string());
                    let time = format_time(packet.time);
                    json!({"packet": packet.number, "time": time, "from": from, "to": to})
                });
                messages.push((text::to_json(&message), packet));
            }
            Err(fault) => faults.push(format!("{place}{fault}")),
        }
        runtime::go_on_unless(is_over())
    });
    read.map_err(|cause| Error::input(format!("{place}{cause}")))?;
    Ok((messages, faults))
}

#[pyfunction]
pub(crate) fn llrp_encode(py: Python<'_>, text: &str) -> Result<Vec<u8>> {
    py.detach(|| {
        let mut bytes = Vec::new();
        for message in messages(text, "")? {
            message.encode_into(&mut bytes).map_err(Error::input)?;
        }
        Ok(bytes)
    })
}

#[pyfunction]
pub(crate) fn llrp_to_xml(py: Python<'_>, text: &str) -> Result<String> {
    let elements: Vec<_> = py.detach(|| messages(text, ""))?.iter().map(text::to_xml).collect();
    let (start, end) = if elements.len() == 1 { ("", "") } else { text::XML_SEQUENCE };
    Ok(format!("{start}{}{end}", elements.concat()))
}

/// The messages in XML or JSON text. Each fault's line begins with `place`.
pub(crate) fn messages(text: &str, place: &str) -> Result<Vec<Message>> {
    text::parse(text).map_err(|faults| {
        Error::input(faults.iter().map(|fault| format!("{place}{fault}")).join("\n"))
    })
}
