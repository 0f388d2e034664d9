//! From pcap and pcapng to TCP segments.

use std::io::Read;
use std::net::{IpAddr, SocketAddr};
use std::ops::ControlFlow;
use std::time::{Duration, SystemTime};

use etherparse::{EtherType, LaxNetSlice, LaxSlicedPacket, TransportSlice};
use pcap_parser::{Block, Linktype, PIB_MAGIC, PcapBlockOwned, PcapError};

use super::tcp::{Reassembler, Segment};
use super::{CaptureError, Packet, Receiver};

/// Room for the largest packet that capture tools write, several times over.
const BUFFER_LEN: usize = 1 << 20;

pub(super) fn is_capture(start: &[u8]) -> bool {
    let Some(&magic) = start.first_chunk() else { return false };
    let known = [0xA1B2_C3D4, 0xA1B2_3C4D, 0x0A0D_0D0A];
    known.contains(&u32::from_be_bytes(magic)) || known.contains(&u32::from_le_bytes(magic))
}

struct Interface {
    link: Linktype,
    ticks_per_second: u64,
}

pub(super) fn read(input: impl Read + Send, receive: &mut Receiver<'_>) -> ControlFlow<()> {
    let Ok(mut reader) = pcap_parser::create_reader(BUFFER_LEN, input) else {
        return receive(Err(CaptureError::Damaged("capture's header")));
    };
    let (mut streams, mut interfaces, mut number) = (Reassembler::default(), Vec::new(), 0);
    let mut is_pcapng = false;
    let problem = loop {
        if is_pcapng && is_short_process_block(reader.data()) {
            break Some(CaptureError::Damaged("capture"));
        }
        let (length, block) = match reader.next() {
            Ok(next) => next,
            Err(PcapError::Eof) => break None,
            Err(PcapError::UnexpectedEof) => break Some(CaptureError::PacketCutShort),
            Err(PcapError::Incomplete(_)) => match reader.refill() {
                Ok(()) => continue,
                Err(_) => break Some(CaptureError::Unreadable),
            },
            Err(_) => break Some(CaptureError::Damaged("capture")),
        };
        is_pcapng = matches!(block, PcapBlockOwned::NG(_));
        if let Some((interface, time, data)) = packet_in(&block, &mut interfaces) {
            number += 1;
            let Some(sliced) = slice(interface.link, data) else {
                break Some(CaptureError::LinkType);
            };
            if let Some(segment) = sliced.and_then(|sliced| segment(sliced, number, time)) {
                streams.handle(segment, receive)?;
            }
        }
        reader.consume_noshift(length);
    };
    streams.finish(receive)?;
    match problem {
        Some(problem) => receive(Err(problem.at(format!("after packet {number}")))),
        None => ControlFlow::Continue(()),
    }
}

/// For this one type of block, pcap-parser 0.17 takes the 12 bytes of framing from the length
/// unchecked, which panics in a build that checks for overflow.
fn is_short_process_block(data: &[u8]) -> bool {
    let [kind, length, ..] = *data.as_chunks().0 else { return false };
    let orders = [u32::from_le_bytes, u32::from_be_bytes];
    orders.iter().any(|number| number(kind) == PIB_MAGIC && number(length) < 12)
}

/// Notes what a block says about interfaces, and returns its packet if it holds one.
fn packet_in<'a, 'b>(
    block: &PcapBlockOwned<'b>,
    interfaces: &'a mut Vec<Interface>,
) -> Option<(&'a Interface, SystemTime, &'b [u8])> {
    let (index, seconds, ticks, data, length) = match block {
        PcapBlockOwned::Legacy(p) => (0, p.ts_sec, p.ts_usec.into(), p.data, p.caplen),
        PcapBlockOwned::NG(Block::SimplePacket(p)) => (0, 0, 0, p.data, p.origlen),
        PcapBlockOwned::NG(Block::EnhancedPacket(p)) => {
            (p.if_id, 0, (u64::from(p.ts_high) << 32) | u64::from(p.ts_low), p.data, p.caplen)
        }
        PcapBlockOwned::LegacyHeader(header) => {
            let digits = if header.is_nanosecond_precision() { 9 } else { 6 };
            interfaces
                .push(Interface { link: header.network, ticks_per_second: 10_u64.pow(digits) });
            return None;
        }
        PcapBlockOwned::NG(Block::InterfaceDescription(description)) => {
            let (base, exponent) = match description.if_tsresol {
                decimal @ ..0x80 => (10_u64, decimal),
                binary => (2, binary & 0x7F),
            };
            let ticks_per_second = base.saturating_pow(exponent.into());
            interfaces.push(Interface { link: description.linktype, ticks_per_second });
            return None;
        }
        PcapBlockOwned::NG(Block::SectionHeader(_)) => {
            interfaces.clear();
            return None;
        }
        PcapBlockOwned::NG(_) => return None,
    };
    let interface = interfaces.get(index as usize)?;
    let micros = u128::from(ticks) * 1_000_000 / u128::from(interface.ticks_per_second);
    let since =
        Duration::from_micros(micros.try_into().unwrap_or(0)) + Duration::from_secs(seconds.into());
    let time = SystemTime::UNIX_EPOCH.checked_add(since).unwrap_or(SystemTime::UNIX_EPOCH);
    Some((interface, time, &data[..data.len().min(length as usize)]))
}

/// `None` for an unknown link type, `Some(None)` for a packet that cannot be parsed.
fn slice(link: Linktype, data: &[u8]) -> Option<Option<LaxSlicedPacket<'_>>> {
    let ip_after = |header: usize| LaxSlicedPacket::from_ip(data.get(header..)?).ok();
    let typed_after = |type_at: usize, header: usize| {
        let ether_type = u16::from_be_bytes(*data.get(type_at..)?.first_chunk()?);
        Some(LaxSlicedPacket::from_ether_type(EtherType(ether_type), data.get(header..)?))
    };
    Some(match link {
        Linktype::ETHERNET => typed_after(12, 14),
        Linktype::LINUX_SLL => typed_after(14, 16),
        Linktype::LINUX_SLL2 => typed_after(0, 20),
        Linktype::NULL | Linktype::LOOP => ip_after(4),
        Linktype::RAW | Linktype::IPV4 | Linktype::IPV6 => ip_after(0),
        _ => return None,
    })
}

fn segment(sliced: LaxSlicedPacket<'_>, number: u64, time: SystemTime) -> Option<Segment<'_>> {
    let TransportSlice::Tcp(tcp) = sliced.transport? else { return None };
    let (from, to): (IpAddr, IpAddr) = match sliced.net? {
        LaxNetSlice::Ipv4(ip) => {
            (ip.header().source_addr().into(), ip.header().destination_addr().into())
        }
        LaxNetSlice::Ipv6(ip) => {
            (ip.header().source_addr().into(), ip.header().destination_addr().into())
        }
        LaxNetSlice::Arp(_) => return None,
    };
    let from = SocketAddr::new(from, tcp.source_port());
    let to = SocketAddr::new(to, tcp.destination_port());
    Some(Segment {
        packet: Packet { number, time, from, to },
        sequence: tcp.sequence_number(),
        opens: tcp.syn(),
        data: tcp.payload(),
    })
}
