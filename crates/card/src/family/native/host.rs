//! The host's end of the native commands.

use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::codes::{self, meaning, status};
use crate::channel::{
    Algorithm, Channel, CipherKey, Command, Ev1, Ev2, Handshake, Suite, crc, is_rotation,
};
use crate::wire::Wire;
use crate::{Error, SecureError};

/// More than a whole card holds. A reader that never says "done" cannot keep us for ever.
const MOST_FRAMES: usize = 256;
/// The host's capabilities, which ask for LRP.
const WANTS_LRP: [u8; 7] = [6, 2, 0, 0, 0, 0, 0];

type Data = Zeroizing<Vec<u8>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Protocol {
    Ev1,
    Ev2,
    Lrp,
}

#[derive(smart_default::SmartDefault)]
pub(crate) struct Host {
    /// The slot whose key opened it, and the channel.
    pub(crate) session: Option<(u8, Channel)>,
    /// The most bytes that follow a command's code in one frame.
    #[default(255)]
    pub(crate) frame_len: usize,
}

impl Host {
    pub(crate) fn call(&mut self, wire: &mut Wire, command: &Command) -> Result<Data, Error> {
        // A card ends the session at any error.
        let mut session = self.session.take();
        let (sealed, status) =
            self.exchange(wire, command, session.as_mut().map(|it| &mut it.1))?;
        let Some((slot, mut channel)) = session else { return Ok(sealed) };
        let answer = channel.open_answer(status, &sealed, command);
        let answer = answer.ok_or(SecureError::Altered(meaning(command.code)))?;
        self.session = Some((slot, channel));
        Ok(answer)
    }

    /// For a command that ends the session, and whose answer therefore has no MAC.
    pub(crate) fn call_last(&mut self, wire: &mut Wire, command: &Command) -> Result<(), Error> {
        let mut session = self.session.take();
        self.exchange(wire, command, session.as_mut().map(|it| &mut it.1)).map(drop)
    }

    /// `code` is the slot, with the new key's type on a DESFire's master key. `old` is needed for
    /// any key but the session's own.
    pub(crate) fn change_key(
        &mut self,
        wire: &mut Wire,
        code: u8,
        [old, new]: [&CipherKey; 2],
        version: u8,
    ) -> Result<(), Error> {
        let is_own = self.session.as_ref().is_some_and(|(slot, _)| *slot == code & 0xF);
        let mask = |(new, old): (&u8, &u8)| if is_own { *new } else { new ^ old };
        let mut data = Zeroizing::new(Vec::with_capacity(25));
        data.extend(new.bytes.iter().zip(old.bytes.iter().cycle()).map(mask));
        // A DES key has its version in its parity bits.
        data.extend((new.algorithm == Algorithm::Aes).then_some(version));
        let (header, check) = ([code], crc(&[&new.bytes]));
        let command = Command::full(codes::CHANGE_KEY, &header, &data);
        if is_own {
            return self.call_last(wire, &command);
        }
        self.call(wire, &Command { check: &check, ..command }).map(drop)
    }

    /// `a` is our random number, of the key's [length](Algorithm::nonce_len).
    pub(crate) fn authenticate(
        &mut self,
        wire: &mut Wire,
        protocol: Protocol,
        (slot, key): (u8, &CipherKey),
        a: &[u8],
    ) -> Result<(), Error> {
        let earlier = match self.session.take() {
            Some((_, Channel::Ev2(earlier))) => Some(earlier),
            _ => None,
        };
        let (code, capabilities): (u8, &[u8]) = match protocol {
            Protocol::Ev1 if key.algorithm == Algorithm::Aes => (codes::AUTHENTICATE_AES, &[]),
            Protocol::Ev1 => (codes::AUTHENTICATE_ISO, &[]),
            _ if earlier.is_some() => (codes::AUTHENTICATE_AGAIN, &[]),
            Protocol::Ev2 => (codes::AUTHENTICATE_FIRST, &[0]),
            Protocol::Lrp => (codes::AUTHENTICATE_FIRST, &WANTS_LRP),
        };
        let first = frame(wire, code, &[&[slot], capabilities].concat(), code);
        let (first, _) = first.map_err(|error| explain(error, SecureError::NoAuthentication))?;
        let second = |answer: &[u8]| match frame(wire, codes::MORE, answer, code) {
            Err(error) => Err(explain(error, SecureError::WrongKey)),
            Ok((proof, _)) => Ok(proof),
        };
        let channel = match protocol {
            Protocol::Ev1 => finish_ev1(key, a, &first, second),
            Protocol::Ev2 => finish_ev2(key, a, &first, earlier, second),
            Protocol::Lrp => finish_lrp(key, a, &first, earlier, second),
        };
        self.session = Some((slot, channel?));
        wire.has_authenticated = true;
        Ok(())
    }

    fn exchange(
        &self,
        wire: &mut Wire,
        command: &Command,
        channel: Option<&mut Channel>,
    ) -> Result<(Data, u8), Error> {
        let sealed = channel.map_or_else(|| command.data.into(), |it| it.seal_command(command));
        let body = Zeroizing::new([command.header, &sealed].concat());
        let (mut parts, mut answer) = (body.chunks(self.frame_len), Data::default());
        for index in 0..MOST_FRAMES {
            let code = if index == 0 { command.code } else { codes::MORE };
            let (data, status) = frame(wire, code, parts.next().unwrap_or_default(), command.code)?;
            answer.extend(data.iter());
            if status != status::MORE {
                return Ok((answer, status));
            }
        }
        Err(SecureError::Altered(meaning(command.code)).into())
    }
}

/// One frame of the `command`, in an APDU.
fn frame(wire: &mut Wire, code: u8, data: &[u8], command: u8) -> Result<(Data, u8), Error> {
    let length = [data.len() as u8];
    let apdu = [&[0x90, code, 0, 0][..], &length[..data.len().min(1)], data, &[0]].concat();
    let (answer, word) = wire.send(&Zeroizing::new(apdu), meaning(code).into())?;
    use status::{MORE, NO_CHANGES, OK, SIGNATURE_FOLLOWS};
    match word.to_be_bytes() {
        [0x91, status @ (OK | MORE | NO_CHANGES | SIGNATURE_FOLLOWS)] => Ok((answer, status)),
        _ => Err(SecureError::Refused { command: meaning(command), status: word }.into()),
    }
}

/// What a refusal in a handshake means. A fault of the chip or the reader stays what it is.
fn explain(error: Error, refusal: SecureError) -> Error {
    use status::{DELAY, LENGTH, NO_KEY, NOT_AUTHENTICATED, UNKNOWN_COMMAND};
    if status::is_one_of(&error, &[DELAY]) {
        return SecureError::Delayed.into();
    }
    let is_refusal =
        status::is_one_of(&error, &[NOT_AUTHENTICATED, UNKNOWN_COMMAND, NO_KEY, LENGTH])
            || matches!(error.status(), Some(0x6D00 | 0x6E00));
    if is_refusal { refusal.into() } else { error }
}

fn finish_ev1(
    key: &CipherKey,
    a: &[u8],
    first: &[u8],
    second: impl FnOnce(&[u8]) -> Result<Data, Error>,
) -> Result<Channel, Error> {
    let mut handshake = Handshake::chained(key.clone());
    let (b, answer) = handshake.answer(first, a).ok_or(SecureError::NoAuthentication)?;
    let proof = handshake.open(&second(&answer)?, a.len());
    proof.filter(|proof| is_rotation(proof, a)).ok_or(SecureError::WrongKey)?;
    Ok(Channel::Ev1(Ev1::new(key, a, &b)))
}

fn finish_ev2(
    key: &CipherKey,
    a: &[u8],
    first: &[u8],
    earlier: Option<Ev2>,
    second: impl FnOnce(&[u8]) -> Result<Data, Error>,
) -> Result<Channel, Error> {
    let mut handshake = Handshake::unchained(key.clone());
    let (b, answer) = handshake.answer(first, a).ok_or(SecureError::NoAuthentication)?;
    // A first authentication has the session's name before the proof, and capabilities after it.
    let (start, length) = if earlier.is_some() { (0, 16) } else { (4, 32) };
    let message = handshake.open(&second(&answer)?, length);
    let message = message.filter(|message| is_rotation(&message[start..][..16], a));
    let message = message.ok_or(SecureError::WrongKey)?;
    Ok(continued(Suite::aes(key, a, &b), earlier, &message))
}

fn finish_lrp(
    key: &CipherKey,
    a: &[u8],
    first: &[u8],
    earlier: Option<Ev2>,
    second: impl FnOnce(&[u8]) -> Result<Data, Error>,
) -> Result<Channel, Error> {
    let b = first.strip_prefix(&[1]).filter(|b| b.len() == 16);
    let b = b.ok_or(SecureError::NoAuthentication)?;
    let mut suite = Suite::lrp(key, a, b);
    let reply = second(&[a, &suite.mac(&[a, b])].concat())?;
    let (sealed, mac) = reply.split_last_chunk::<16>().ok_or(SecureError::WrongKey)?;
    let is_proof = sealed.len() == 16 * usize::from(earlier.is_none())
        && bool::from(suite.mac(&[b, a, sealed]).ct_eq(mac));
    let message = suite.decrypt([0; 16], sealed).filter(|_| is_proof);
    Ok(continued(suite, earlier, &message.ok_or(SecureError::WrongKey)?))
}

/// The earlier session under new keys, or else the one whose name starts `message`.
fn continued(suite: Suite, earlier: Option<Ev2>, message: &[u8]) -> Channel {
    Channel::Ev2(match earlier {
        Some(earlier) => Ev2 { suite, ..earlier },
        None => Ev2 { suite, transaction: std::array::from_fn(|at| message[at]), counter: 0 },
    })
}
