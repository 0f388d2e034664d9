//! One tag report. A flood has millions, so a field becomes a Python object only when it is read.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use smallvec::SmallVec;
use tagvouch_gen2::{Epc, gs1};
use tagvouch_model::format_time;
use tagvouch_text::hex;

use crate::error::Result;
use crate::options::invalid;

/// The end of the year 9999, past which `datetime` cannot count.
const LATEST_MICROS: u64 = 253_402_300_799_999_999;

/// One sighting of one tag, with the fields of `tagvouch inventory --json`.
#[pyclass(module = "tagvouch", frozen, eq)]
#[derive(PartialEq)]
pub(crate) struct TagRead {
    /// In place up to 128 bits: memory that one thread takes and another frees is slow.
    epc: SmallVec<[u8; 16]>,
    /// When the report arrived, by the host's clock.
    #[pyo3(get)]
    time: SystemTime,
    reader: Arc<str>,
    /// The application family, if the tag marks its EPC as an ISO identifier.
    #[pyo3(get)]
    afi: Option<u8>,
    /// The antenna, from 1.
    #[pyo3(get)]
    antenna: Option<u16>,
    /// The signal strength.
    #[pyo3(get)]
    rssi_dbm: Option<f64>,
    /// The channel's place in the reader's frequency table.
    #[pyo3(get)]
    channel: Option<u16>,
    /// How many sightings the reader merged into this report.
    #[pyo3(get)]
    count: Option<u16>,
    /// The last sighting, by the reader's clock.
    #[pyo3(get)]
    reader_time: Option<SystemTime>,
    tid: Option<Box<[u8]>>,
    /// The phase of the tag's reply, with `measurements=True`.
    #[pyo3(get)]
    phase_deg: Option<f64>,
    /// The Doppler shift, with `measurements=True`.
    #[pyo3(get)]
    doppler_hz: Option<f64>,
}

impl TagRead {
    pub(crate) fn batch(reads: &tagvouch_gateway::Reads) -> Vec<Self> {
        // A name for each batch, so that the threads do not contend for one reference count.
        let reader = Arc::<str>::from(reads.reader());
        let convert = |read: tagvouch_gateway::TagRead<'_>| {
            let since_1970 = read.time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            Self {
                epc: SmallVec::from_slice(read.epc),
                afi: read.measured.afi,
                time: at_micros(since_1970.as_micros() as u64),
                reader: reader.clone(),
                antenna: read.measured.antenna,
                rssi_dbm: read.measured.rssi_dbm,
                channel: read.measured.channel,
                count: read.measured.count,
                reader_time: read.measured.reader_time.map(at_micros),
                tid: read.tid.map(Into::into),
                phase_deg: read.measured.phase_deg,
                doppler_hz: read.measured.doppler_hz,
            }
        };
        reads.iter().map(convert).collect()
    }
}

fn at_micros(micros: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_micros(micros.min(LATEST_MICROS))
}

#[pymethods]
impl TagRead {
    #[new]
    #[pyo3(signature = (
        epc, time, reader, antenna=None, rssi_dbm=None, channel=None, count=None, reader_time=None,
        tid=None, phase_deg=None, doppler_hz=None, afi=None
    ))]
    #[expect(clippy::too_many_arguments, reason = "Python names them")]
    fn new(
        epc: &str,
        time: SystemTime,
        reader: &str,
        antenna: Option<u16>,
        rssi_dbm: Option<f64>,
        channel: Option<u16>,
        count: Option<u16>,
        reader_time: Option<SystemTime>,
        tid: Option<&str>,
        phase_deg: Option<f64>,
        doppler_hz: Option<f64>,
        afi: Option<u8>,
    ) -> Result<Self> {
        let bytes = |name, text| hex::decode(text).map_err(|e| invalid(name, e));
        Ok(Self {
            epc: bytes("epc", epc)?.into(),
            time,
            reader: reader.into(),
            afi,
            antenna,
            rssi_dbm,
            channel,
            count,
            reader_time,
            tid: tid.map(|tid| bytes("tid", tid)).transpose()?.map(Box::from),
            phase_deg,
            doppler_hz,
        })
    }

    /// The EPC, in upper-case hex.
    #[getter]
    fn epc(&self) -> String {
        hex::encode(&self.epc)
    }

    /// Its GS1 URI, if it has one.
    #[getter]
    fn uri(&self) -> Option<String> {
        gs1::uri(&Epc::new(&self.epc).ok().filter(|_| self.afi.is_none())?)
    }

    /// The reader's name.
    #[getter]
    fn reader(&self) -> &str {
        &self.reader
    }

    /// The TID in hex, with `measurements=True`.
    #[getter]
    fn tid(&self) -> Option<String> {
        self.tid.as_deref().map(hex::encode)
    }

    /// The object that the command prints.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let fields = PyDict::new(py);
        macro_rules! always {
            ($($name:ident: $value:expr),+) => { $(fields.set_item(stringify!($name), $value)?;)+ };
        }
        macro_rules! if_any {
            ($($name:ident: $value:expr),+) => {
                $(if let Some(value) = $value { always!($name: value); })+
            };
        }
        always!(time: format_time(self.time), reader: self.reader(), antenna: self.antenna);
        always!(rssi_dbm: self.rssi_dbm, epc: self.epc(), uri: self.uri());
        if_any!(afi: self.afi, channel: self.channel, count: self.count);
        if_any!(reader_time: self.reader_time.map(format_time), tid: self.tid());
        if_any!(phase_deg: self.phase_deg, doppler_hz: self.doppler_hz);
        Ok(fields)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let Self { time, antenna, rssi_dbm, channel, count, reader_time, .. } = *self;
        let (epc, reader, tid) = (self.epc(), self.reader(), self.tid());
        let Self { phase_deg: phase, doppler_hz: doppler, afi, .. } = *self;
        (
            epc,
            time,
            reader,
            antenna,
            rssi_dbm,
            channel,
            count,
            reader_time,
            tid,
            phase,
            doppler,
            afi,
        )
            .into_pyobject(py)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let mut fields = Vec::new();
        for (name, value) in self.to_dict(py)? {
            fields.push(format!("{name}={}", value.repr()?));
        }
        Ok(format!("TagRead({})", fields.join(", ")))
    }
}
