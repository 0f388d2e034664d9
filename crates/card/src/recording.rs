//! A card that gives a recorded session's answers, and insists on its commands.

use std::collections::VecDeque;

use serde_json::Value;
use tagvouch_text::hex;

use crate::wire::Wire;
use crate::{Dialect, Error, Kind, Transport};

pub(crate) type Pair = [Vec<u8>; 2];

struct Recording(Kind, VecDeque<Pair>);

impl Transport for Recording {
    fn name(&self) -> &str {
        "recording"
    }

    fn atr(&self) -> Vec<u8> {
        self.0.family.atr(self.0)
    }

    fn transmit(&mut self, apdu: &[u8]) -> Result<Vec<u8>, Error> {
        if apdu[..2] == [0xFF, 0xCA] {
            return Ok(vec![4, 1, 2, 3, 4, 5, 6, 0x90, 0]);
        }
        let [command, answer] = self.1.pop_front().expect("the recording has ended");
        assert_eq!(hex::encode(apdu), hex::encode(&command));
        Ok(answer)
    }

    fn reselect(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

/// Runs `host` against these APDUs, all of which it must send.
pub(crate) fn play<T>(
    kind: Kind,
    apdus: Vec<Pair>,
    host: impl FnOnce(&mut Wire) -> Result<T, Error>,
) -> T {
    let mut recording = Recording(kind, apdus.into());
    let outcome = host(&mut Wire::open(&mut recording, Some(Dialect::Acr122), None).unwrap());
    assert_eq!(recording.1, [] as [Pair; 0]);
    outcome.unwrap()
}

/// `None` without the corpus.
pub(crate) fn load(name: &str) -> Option<Value> {
    let path = tagvouch_testkit::corpus(&format!("cards/{name}.json"))?;
    Some(std::fs::read_to_string(path).unwrap().parse().unwrap())
}

pub(crate) fn bytes(hex: &Value) -> Vec<u8> {
    hex::decode(hex.as_str().unwrap_or_default()).unwrap_or_default()
}

pub(crate) fn pairs(list: &Value) -> Vec<Pair> {
    list.as_array().unwrap().iter().map(|pair| [bytes(&pair[0]), bytes(&pair[1])]).collect()
}
