use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tagvouch_llrp::Message;
use tagvouch_llrp::capture::{self, Captured, Packet};
use tagvouch_llrp::text::{XML_SEQUENCE, to_json, to_xml};
use tagvouch_model::format_time;
use tagvouch_text::hex;

use crate::args::read_messages;
use crate::terminal::{self, counted};

/// Translate LLRP messages
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch llrp decode dock.pcapng --format xml")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// From binary, hex, pcap or pcapng to JSON or XML
    #[command(after_help = "Example:\n  tagvouch llrp decode dock.pcapng --format xml")]
    Decode {
        /// The file, recognised by its content, or - for standard input
        file: PathBuf,
        /// How to print the messages
        #[arg(long, value_enum, default_value_t, ignore_case = true)]
        format: Format,
    },
    /// From the LLRP Toolkit's XML, or JSON, to binary
    #[command(after_help = "Example:\n  tagvouch llrp encode ADD_ROSPEC.xml > add_rospec.bin")]
    Encode {
        /// The file, or - for standard input
        file: PathBuf,
        /// Print a line of hex for each message, as on a terminal
        #[arg(long)]
        hex: bool,
    },
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    /// One message a line
    #[default]
    Json,
    /// As the LLRP Toolkit writes it
    Xml,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        match self.command {
            Command::Decode { file, format } => decode(&file, format),
            Command::Encode { file, hex } => {
                let as_hex = hex || io::stdout().is_terminal();
                let mut out = BufWriter::new(io::stdout().lock());
                for message in read_messages(&file)? {
                    let bytes = message.encode()?;
                    if as_hex {
                        writeln!(out, "{}", hex::encode(&bytes))
                    } else {
                        out.write_all(&bytes)
                    }?;
                }
                Ok(out.flush()?)
            }
        }
    }
}

fn decode(path: &Path, format: Format) -> anyhow::Result<()> {
    let unreadable = || format!("cannot read {}", path.display());
    let input: Box<dyn Read + Send> = if path == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).with_context(unreadable)?)
    };
    let (mut printer, mut faults, mut written) = (Printer::new(format), 0, Ok(()));
    let read = capture::read(input, |found| {
        match found {
            Ok(Captured { message, packet }) => written = printer.print(&message, packet),
            Err(fault) => {
                faults += 1;
                terminal::error(format_args!("{}, {fault}", path.display()));
            }
        }
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    written?;
    let messages = printer.finish()?;
    read.with_context(unreadable)?;
    let decoded = counted(messages, "message");
    ensure!(faults == 0, "{decoded} decoded, with {}", counted(faults, "fault"));
    ensure!(messages > 0, "{} holds no LLRP message", path.display());
    Ok(())
}

/// Prints messages as JSON lines, or as one XML document.
pub(crate) struct Printer {
    format: Format,
    out: BufWriter<io::Stdout>,
    count: u64,
    /// A lone message is a document by itself, so the first waits to see whether it is one.
    first: Option<String>,
}

impl Printer {
    pub(crate) fn new(format: Format) -> Self {
        Self { format, out: BufWriter::new(io::stdout()), count: 0, first: None }
    }

    pub(crate) fn print(&mut self, message: &Message, packet: Option<Packet>) -> io::Result<()> {
        self.count += 1;
        let packet =
            packet.map(|packet| (packet.number, format_time(packet.time), packet.from, packet.to));
        if self.format == Format::Json {
            let place = packet.map(|(number, time, from, to)| {
                format!(r#""packet":{number},"time":"{time}","from":"{from}","to":"{to}","#)
            });
            return writeln!(self.out, "{{{}{}", place.unwrap_or_default(), &to_json(message)[1..]);
        }
        let place = packet.map(|(number, time, from, to)| {
            format!("<!-- packet {number}, {time}, {from} to {to} -->\n")
        });
        let element = place.unwrap_or_default() + &to_xml(message);
        if self.count == 1 {
            self.first = Some(element);
            return Ok(());
        }
        let opening = self.first.take().map(|first| format!("{}{first}", XML_SEQUENCE.0));
        write!(self.out, "{}{element}", opening.unwrap_or_default())
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// Returns how many messages there were.
    pub(crate) fn finish(mut self) -> io::Result<u64> {
        let closing = (self.format == Format::Xml && self.count > 1).then_some(XML_SEQUENCE.1);
        write!(self.out, "{}", self.first.as_deref().or(closing).unwrap_or_default())?;
        self.out.flush().map(|()| self.count)
    }
}
