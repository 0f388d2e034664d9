//! The host and the virtual chips against NXP's examples and real chips' sessions, byte for byte.

use serde_json::Value;

use super::chip::NativeChip;
use super::{File, Host, Native, Protocol, State, StoredKey, codes, number, stretch};
use crate::channel::{Algorithm, Channel, CipherKey, Command, Ev2, Handshake, Mode, Suite};
use crate::family::{Chip, desfire, ntag424};
use crate::recording::{Pair, bytes, load, pairs, play};
use crate::virtual_card::Simulation;
use crate::{Dialect, Dump, Kind};

struct Card {
    chip: NativeChip,
    simulation: Simulation,
}

impl Card {
    fn new(family: &dyn Native, kind: Kind) -> Self {
        let simulation = Simulation::new(Dump::blank(kind, None).unwrap(), Dialect::Acr1252);
        Self { chip: NativeChip::new(family.model()), simulation }
    }

    fn state(&mut self) -> &mut State {
        self.simulation.dump.chip.as_mut().unwrap()
    }

    fn set_key(&mut self, slot: u8, key: &CipherKey) {
        let application = self.chip.live.application;
        self.state().applications[application].keys[usize::from(slot)] = StoredKey::new(key, 0);
    }

    fn answers(&mut self, pairs: &[Pair]) {
        for [command, answer] in pairs {
            let given = self.chip.answer_unwrapped(&mut self.simulation, command);
            assert_eq!(given.as_ref(), Some(answer), "{command:02X?}");
        }
    }
}

fn aes_key(hex: &Value) -> CipherKey {
    CipherKey::new(Algorithm::Aes, &bytes(hex)).unwrap_or(CipherKey::zeros(Algorithm::Aes))
}

/// The channel of a recording that begins after its authentication.
fn channel_at(start: &Value, is_lrp: bool) -> Option<(u8, Channel)> {
    let transaction = bytes(&start["ti"]).try_into().ok()?;
    let suite = if is_lrp {
        Suite::lrp(&aes_key(&start["key"]), &bytes(&start["rnd_a"]), &bytes(&start["rnd_b"]))
    } else {
        Suite::Aes {
            cipher: aes_key(&start["k_enc"]),
            mac: (*aes_key(&start["k_mac"]).block()).into(),
        }
    };
    Some((0, Channel::Ev2(Ev2 { suite, transaction, counter: 0 })))
}

/// The counters jump where the source leaves commands out.
fn skip_to(step: &Value, session: &mut Option<(u8, Channel)>) {
    let Some((_, Channel::Ev2(channel))) = session else { panic!("no session at {step}") };
    channel.counter = step["cmd_ctr"].as_u64().unwrap() as u16;
    if let Suite::Lrp { blocks, .. } = &mut channel.suite {
        *blocks = (step["enc_ctr"].as_u64().unwrap() as u32).to_be_bytes();
    }
}

/// Gives the chip what the recorded one held when it ran this command.
fn furnish(card: &mut Card, command: &Command, answer: &[u8]) {
    let slot = card.chip.live.session.as_ref().unwrap().0;
    match command.code {
        codes::GET_VERSION => card.state().version = answer.into(),
        codes::READ_SIGNATURE => card.state().signature = answer.into(),
        codes::GET_CARD_UID => card.simulation.dump.uid = Some(answer.into()),
        codes::GET_FILE_SETTINGS => {
            let settings = [&answer[1..4], &answer[7..]].concat();
            card.state().applications[1].file(command.header[0]).unwrap().settings =
                settings[..].into();
        }
        codes::READ_ISO | codes::WRITE_ISO => {
            let application = &mut card.state().applications[1];
            if application.file(0).is_none() {
                application.files.push(File::new(0, None, [0; 3], 256));
            }
            let option = if command.mode == Mode::Full { 3 } else { 1 };
            application.file(command.header[0]).unwrap().settings =
                [option, slot << 4, 0xFF][..].into();
            // Any other read finds what the recording itself has written.
            if command.code == codes::READ_ISO && command.header[4] == 0 {
                card.simulation.dump.set(0, answer);
            }
        }
        _ => {}
    }
}

#[test]
fn both_ends_replay_the_ev2_sessions() {
    let mut replayed = 0;
    for name in ["ntag424-application-notes", "ntag424-real-tags", "desfire-ev2-channel"] {
        let Some(sessions) = load(name) else { return };
        for session in sessions.as_array().unwrap() {
            let is_lrp = session["suite"] == "lrp";
            let mut host =
                Host { session: channel_at(&session["start"], is_lrp), ..Host::default() };
            let mut card = Card::new(&ntag424::Ntag424, Kind::NTAG424_TT);
            card.state().lrp = is_lrp;
            card.chip.live.application = 1;
            card.chip.live.session = channel_at(&session["start"], is_lrp);
            for step in session["steps"].as_array().unwrap() {
                match step["key_no"].as_u64() {
                    Some(slot) => authenticate_ev2(step, slot as u8, is_lrp, &mut host, &mut card),
                    None => run_ev2(step, &mut host, &mut card),
                }
                card.answers(&pairs(&step["apdus"]));
                replayed += 1;
            }
        }
    }
    assert_eq!(replayed, 13 + 20 + 3);
}

fn authenticate_ev2(step: &Value, slot: u8, is_lrp: bool, host: &mut Host, card: &mut Card) {
    let (protocol, key) =
        (if is_lrp { Protocol::Lrp } else { Protocol::Ev2 }, aes_key(&step["key"]));
    play(Kind::NTAG424, pairs(&step["apdus"]), |wire| {
        host.authenticate(wire, protocol, (slot, &key), &bytes(&step["rnd_a"]))
    });
    card.simulation.scripted = [bytes(&step["rnd_b"]), bytes(&step["ti"])].into();
}

fn run_ev2(step: &Value, host: &mut Host, card: &mut Card) {
    let apdus = pairs(&step["apdus"]);
    let [header, data, expected] =
        ["header", "data", "response_data"].map(|name| bytes(&step[name]));
    let mode = if step["mode"] == "full" { Mode::Full } else { Mode::Mac };
    let command = Command { mode, ..Command::full(apdus[0][0][1], &header, &data) };
    skip_to(step, &mut host.session);
    skip_to(step, &mut card.chip.live.session);
    furnish(card, &command, &expected);
    let answer = play(Kind::NTAG424, apdus, |wire| match (command.code, &header[..]) {
        (codes::CHANGE_KEY, &[slot]) => {
            let [old, new] =
                [CipherKey::zeros(Algorithm::Aes), CipherKey::aes(data.first_chunk().unwrap())];
            host.change_key(wire, slot, [&old, &new], data[16]).map(|()| Vec::new())
        }
        (codes::SET_CONFIGURATION, [5]) => host.call_last(wire, &command).map(|()| Vec::new()),
        _ => host.call(wire, &command).map(|answer| answer.to_vec()),
    });
    assert_eq!(answer, expected);
}

/// A bare frame and its answer, as our host wraps them.
fn wrapped([command, answer]: &Pair) -> Pair {
    let length = [command.len() as u8 - 1];
    let apdu =
        [&[0x90, command[0], 0, 0], &length[..usize::from(length[0] > 0)], &command[1..], &[0]];
    [apdu.concat(), [&answer[1..], &[0x91, answer[0]]].concat()]
}

#[test]
fn both_ends_replay_a_real_desfire_ev1() {
    let Some(sessions) = load("desfire-ev1-real-card") else { return };
    // That reader sent bare frames, which can be longer.
    let mut host = Host { frame_len: 59, ..Host::default() };
    let (mut card, mut replayed) = (Card::new(&desfire::Desfire, Kind::DESFIRE_EV1), 0);
    for session in sessions.as_array().unwrap() {
        let algorithm = match session["cipher"].as_str().unwrap() {
            "AES" => Algorithm::Aes,
            "3K3DES" => Algorithm::ThreeKeyDes,
            _ => Algorithm::TwoKeyDes,
        };
        let mut other_key = CipherKey::zeros(algorithm);
        for step in session["steps"].as_array().unwrap() {
            let (frames, clear) = (pairs(&step["frames"]), bytes(&step["deciphered"]));
            let (&code, body) = frames[0][0].split_first().unwrap();
            let expected = bytes(&step["response_data"]);
            let answer = play(Kind::DESFIRE_EV1, frames.iter().map(wrapped).collect(), |wire| {
                match code {
                    codes::AUTHENTICATE_ISO | codes::AUTHENTICATE_AES => {
                        let key = CipherKey::new(algorithm, &bytes(&step["key"])).unwrap();
                        // The source leaves out the sessions that changed it back.
                        card.set_key(body[0], &key);
                        card.simulation.scripted.push_back(bytes(&step["rnd_b"]));
                        host.authenticate(
                            wire,
                            Protocol::Ev1,
                            (body[0], &key),
                            &bytes(&step["rnd_a"]),
                        )?;
                    }
                    codes::CHANGE_KEY => {
                        let old = if body[0] == 0 {
                            CipherKey::zeros(algorithm)
                        } else {
                            other_key.clone()
                        };
                        let new = Vec::from_iter(
                            old.bytes.iter().zip(&clear).map(|(old, sent)| old ^ sent),
                        );
                        other_key = CipherKey::new(algorithm, &new).unwrap();
                        host.change_key(wire, body[0], [&old, &other_key], clear[16])?;
                    }
                    codes::CHANGE_KEY_SETTINGS => {
                        drop(host.call(wire, &Command::full(code, &[], &clear[..1]))?)
                    }
                    codes::SELECT_APPLICATION => host.call_last(wire, &Command::new(code, body))?,
                    _ => return Ok(host.call(wire, &Command::new(code, body))?.to_vec()),
                }
                Ok(Vec::new())
            });
            assert_eq!(answer, expected);
            if code == codes::GET_VERSION {
                card.state().version = expected[..].into();
            }
            card.answers(&frames);
            replayed += 1;
        }
    }
    assert_eq!(replayed, 48);
}

#[test]
fn both_ends_replay_libfreefares_session_with_a_backup_file() {
    let Some(session) = load("desfire-ev1-libfreefare") else { return };
    let mut apdus = pairs(&session["apdus"]).into_iter();
    let keys = [
        CipherKey::zeros(Algorithm::Aes),
        aes_key(&session["keys"]["application 1, after ChangeKey"]),
    ];
    let (mut host, mut card) = (Host::default(), Card::new(&desfire::Desfire, Kind::DESFIRE_EV1));
    card.set_key(0, &keys[0]);
    let mut reads = Vec::new();
    while let Some(first) = apdus.next() {
        let (code, body) = (first[0][1], super::chip::data_of(&first[0]).unwrap().to_vec());
        let mut step = vec![first];
        step.extend((code == codes::AUTHENTICATE_AES).then(|| apdus.next().unwrap()));
        let mode = if body.first() == Some(&2) { Mode::Mac } else { Mode::Full };
        play(Kind::DESFIRE_EV1, step.clone(), |wire| match code {
            codes::AUTHENTICATE_AES => {
                let key = &keys[usize::from(body[0])];
                let mut eavesdropper = Handshake::chained(key.clone());
                card.simulation
                    .scripted
                    .push_back(eavesdropper.open(&step[0][1][..16], 16).unwrap().to_vec());
                let a = eavesdropper.open(&step[1][0][5..37], 32).unwrap();
                host.authenticate(wire, Protocol::Ev1, (body[0], key), &a[..16])
            }
            codes::CHANGE_KEY => host.change_key(wire, 1, [&keys[0], &keys[1]], 0),
            codes::SELECT_APPLICATION => host.call_last(wire, &Command::new(code, &body)),
            codes::WRITE => {
                let header = stretch(body[0], 0, number([body[4], body[5], body[6]]));
                let data = if mode == Mode::Full { b"hello" } else { b"world" };
                host.call(wire, &Command { mode, ..Command::full(code, &header, data) }).map(drop)
            }
            codes::READ | codes::GET_CARD_UID => {
                let answer = host.call(
                    wire,
                    &Command {
                        mode,
                        ..Command::query(code, &body, if body.is_empty() { 7 } else { 5 })
                    },
                )?;
                card.simulation.dump.uid = Some(answer.to_vec());
                reads.push(answer.to_vec());
                Ok(())
            }
            _ => host.call(wire, &Command::new(code, &body)).map(drop),
        });
        card.answers(&step);
    }
    assert_eq!(reads[..3], [&[0; 5], b"hello", b"world"]);
}
