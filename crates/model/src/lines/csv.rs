use csv::{ByteRecord, WriterBuilder};
use tagvouch_gen2::gs1;
use tagvouch_text::{hex, safe};

use crate::row::{Fields, Row, Value};
use crate::time;

#[derive(Debug, Default)]
pub(super) struct Csv {
    is_header_written: bool,
    names: ByteRecord,
    cells: ByteRecord,
}

impl Csv {
    pub(super) fn write(&mut self, row: &impl Row, out: &mut Vec<u8>) {
        self.names.clear();
        self.cells.clear();
        row.fields(self);
        // Many spreadsheets split at a semicolon, and the writer quotes its comment character.
        let mut writer =
            WriterBuilder::new().comment(Some(b';')).buffer_capacity(512).from_writer(out);
        let header = (!self.is_header_written).then_some(&self.names);
        for record in header.into_iter().chain([&self.cells]) {
            writer.write_byte_record(record).expect("memory takes any write");
        }
        self.is_header_written = true;
    }
}

impl Fields for Csv {
    fn always(&mut self, name: &'static str, value: Option<Value<'_>>) {
        let text = match value {
            None => String::new(),
            Some(Value::Text(text)) => safe::for_spreadsheet(&safe::for_terminal(text)).into(),
            Some(Value::Hex(bytes)) => hex::encode(bytes),
            Some(Value::UriOf(epc)) => {
                tagvouch_gen2::Epc::new(epc).ok().as_ref().and_then(gs1::uri).unwrap_or_default()
            }
            Some(Value::Count(count)) => count.to_string(),
            Some(Value::True) => true.to_string(),
            Some(Value::Measure(measure)) => measure.to_string(),
            Some(Value::Time(micros)) => time::format_micros(micros),
            Some(Value::Nested(value)) => value.to_string(),
        };
        self.names.push_field(name.as_bytes());
        self.cells.push_field(text.as_bytes());
    }

    fn if_any(&mut self, name: &'static str, value: Option<Value<'_>>) {
        self.always(name, value);
    }

    fn if_any_in_json(&mut self, _: &'static str, _: Option<Value<'_>>) {}
}
