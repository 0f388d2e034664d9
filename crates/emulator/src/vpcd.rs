//! Lays a virtual card on the virtual reader of vsmartcard's vpcd, where any PC/SC program finds it.
//!
//! Each message is a two-byte length and a payload: a control code of one byte, or an APDU. A
//! DESFire's bare commands can have one byte too, but none of them is such a code.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;

use tagvouch_card::{Transport, VirtualCard};

/// vpcd asks this twice a second to see whether the card is there, so it resets nothing.
const GET_ATR: u8 = 4;

/// Serves the card until the driver hangs up or the card is pulled. `on_apdu` sees the card after
/// each APDU, before the reply is sent.
pub fn serve(
    mut driver: TcpStream,
    card: &mut VirtualCard,
    mut on_apdu: impl FnMut(&VirtualCard) -> io::Result<()>,
) -> io::Result<()> {
    loop {
        let message = match receive(&mut driver) {
            Err(e) if matches!(e.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) => {
                return Ok(());
            }
            message => message?,
        };
        let reply = match message[..] {
            [GET_ATR] => card.atr(),
            // Power off, power on and reset, none of which is answered.
            [0..=2] if card.reselect().is_ok() => continue,
            _ => {
                let reply = card.transmit(&message).unwrap_or_default();
                on_apdu(card)?;
                reply
            }
        };
        if reply.is_empty() {
            return Ok(());
        }
        driver.write_all(&[&(reply.len() as u16).to_be_bytes(), &reply[..]].concat())?;
    }
}

fn receive(driver: &mut TcpStream) -> io::Result<Vec<u8>> {
    // The driver sends length and payload apart, and a delayed ACK would cost 40 ms each time.
    #[cfg(target_os = "linux")]
    std::os::linux::net::TcpStreamExt::set_quickack(driver, true)?;
    let mut length = [0; 2];
    driver.read_exact(&mut length)?;
    let mut payload = vec![0; u16::from_be_bytes(length).into()];
    driver.read_exact(&mut payload).map(|()| payload)
}
