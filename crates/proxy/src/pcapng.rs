//! Messages as TCP packets in a pcapng file (IETF draft "PCAP Now Generic").

use std::fs::File;
use std::io::{self, BufWriter};
use std::net::{IpAddr, SocketAddr};
use std::time::SystemTime;

use etherparse::{PacketBuilder, TcpHeader};
use pcap_file::DataLink;
use pcap_file::pcapng::blocks::enhanced_packet::{EnhancedPacketBlock, EnhancedPacketOption};
use pcap_file::pcapng::blocks::interface_description::InterfaceDescriptionBlock;
use pcap_file::pcapng::blocks::opt_common::CommonOption;
use pcap_file::pcapng::blocks::section_header::{SectionHeaderBlock, SectionHeaderOption};
use pcap_file::pcapng::{PcapNgWriteError, PcapNgWriter};

/// Wireshark knows LLRP by this port, so the reader is shown on it whatever its real one.
const LLRP_PORT: u16 = 5084;
/// Fits an IP packet, and leaves room in the advertised window.
const SEGMENT_LEN: usize = 60_000;
const HOP_LIMIT: u8 = 64;

pub(super) type Writer = PcapNgWriter<BufWriter<File>>;

/// Writes the file's header.
pub(super) fn start(file: File) -> io::Result<Writer> {
    let comment = "LLRP as tagvouch proxy passed it on, with passwords masked. TCP is synthetic.";
    let options = vec![SectionHeaderOption::Common(CommonOption::Comment(comment.into()))];
    let section = SectionHeaderBlock { options, ..Default::default() };
    let mut out = Writer::with_section_header(BufWriter::new(file), section).map_err(to_io)?;
    out.write_pcapng_block(InterfaceDescriptionBlock::new(DataLink::RAW, 0)).map_err(to_io)?;
    Ok(out)
}

/// One TCP connection, as if the caller (side 0) had reached the target (side 1) directly.
pub(super) struct Flow {
    pub(super) peers: [SocketAddr; 2],
    reader: usize,
    sequence: [u32; 2],
}

impl Flow {
    pub(super) fn new(peers: [SocketAddr; 2], reader: usize) -> Self {
        Self { peers, reader, sequence: rand::random() }
    }

    pub(super) fn open(&mut self, out: &mut Writer, time: SystemTime) -> io::Result<()> {
        for (side, syn, ack) in [(0, true, false), (1, true, true), (0, false, true)] {
            self.packet(out, time, side, TcpHeader { syn, ack, ..self.header(side) }, &[], None)?;
        }
        Ok(())
    }

    pub(super) fn data(
        &mut self,
        out: &mut Writer,
        time: SystemTime,
        side: usize,
        message: &[u8],
        remark: Option<&str>,
    ) -> io::Result<()> {
        message.chunks(SEGMENT_LEN).try_for_each(|segment| {
            let header = TcpHeader { psh: true, ..self.header(side) };
            self.packet(out, time, side, header, segment, remark)
        })
    }

    pub(super) fn close(&mut self, out: &mut Writer, time: SystemTime) -> io::Result<()> {
        (0..2).try_for_each(|side| {
            self.packet(out, time, side, TcpHeader { fin: true, ..self.header(side) }, &[], None)
        })
    }

    fn header(&self, side: usize) -> TcpHeader {
        let port =
            |side: usize| if side == self.reader { LLRP_PORT } else { self.peers[side].port() };
        let header = TcpHeader::new(port(side), port(1 - side), self.sequence[side], u16::MAX);
        TcpHeader { ack: true, ..header }
    }

    fn packet(
        &mut self,
        out: &mut Writer,
        time: SystemTime,
        side: usize,
        mut header: TcpHeader,
        data: &[u8],
        remark: Option<&str>,
    ) -> io::Result<()> {
        header.acknowledgment_number = if header.ack { self.sequence[1 - side] } else { 0 };
        let advance = data.len() as u32 + u32::from(header.syn || header.fin);
        self.sequence[side] = self.sequence[side].wrapping_add(advance);
        let wide = |address| match address {
            IpAddr::V4(address) => address.to_ipv6_mapped().octets(),
            IpAddr::V6(address) => address.octets(),
        };
        let builder = match (self.peers[side].ip(), self.peers[1 - side].ip()) {
            (IpAddr::V4(from), IpAddr::V4(to)) => {
                PacketBuilder::ipv4(from.octets(), to.octets(), HOP_LIMIT)
            }
            (from, to) => PacketBuilder::ipv6(wide(from), wide(to), HOP_LIMIT),
        };
        let mut packet = Vec::with_capacity(data.len() + 60);
        builder.tcp_header(header).write(&mut packet, data).map_err(io::Error::other)?;
        let comment = remark.map(|remark| CommonOption::Comment(remark.into()));
        let block = EnhancedPacketBlock {
            interface_id: 0,
            timestamp: time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default(),
            original_len: packet.len() as u32,
            data: packet.into(),
            options: Vec::from_iter(comment.map(EnhancedPacketOption::Common)),
        };
        out.write_pcapng_block(block).map(drop).map_err(to_io)
    }
}

/// The library's own message leaves out the cause, such as a full disk.
fn to_io(error: PcapNgWriteError) -> io::Error {
    match error {
        PcapNgWriteError::Io(cause) => cause,
        other => io::Error::other(other),
    }
}
