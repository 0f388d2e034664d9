use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::anyhow;
use serde_json::json;
use tagvouch_avr::{Image, Machine, Stop};
use tagvouch_text::{file, hex, safe};

use super::ending::Ending;
use crate::args::hex_bytes;
use crate::terminal::note;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "AVR")]
pub(super) struct AvrArgs {
    /// Bytes for the firmware to read from a USART
    #[arg(long, value_name = "HEX", value_parser = hex_bytes)]
    input: Option<Box<[u8]>>,
    /// The same, as the raw bytes of a file
    #[arg(long, value_name = "FILE", conflicts_with = "input")]
    input_file: Option<PathBuf>,
    /// Print what it sends as hex, not as text
    #[arg(long)]
    hex: bool,
    /// Fill the EEPROM from this .eep file
    #[arg(long, value_name = "FILE")]
    eeprom: Option<PathBuf>,
    /// The lowest address for the stack; 0x100 for tasks with stacks of their own [default: the
    /// end of the static variables]
    #[arg(long, value_name = "0xADDRESS", value_parser = ram_address)]
    stack_floor: Option<u16>,
}

fn ram_address(text: &str) -> Result<u16, &'static str> {
    let address = text.strip_prefix("0x").and_then(|digits| u16::from_str_radix(digits, 16).ok());
    address.filter(|address| (0x100..=0x10FF).contains(address)).ok_or("write 0x100 to 0x10FF")
}

impl AvrArgs {
    pub(super) fn run(
        &self,
        mut image: Image,
        khz: f64,
        cap: u64,
        json: bool,
    ) -> anyhow::Result<Ending> {
        if let Some(path) = &self.eeprom {
            image.load_eeprom(path)?;
        }
        let mut machine = Machine::new(&image, (1e3 * khz).round() as u32);
        machine.send_input(self.input.as_deref().unwrap_or_default());
        if let Some(path) = &self.input_file {
            machine.send_input(&file::read(path, file::TEXT_LIMIT)?);
        }
        if let Some(floor) = self.stack_floor {
            machine.set_stack_floor(floor);
        }
        let ended = machine.run(cap);
        let output = machine.take_output();
        if !json {
            self.print(&output)?;
        }
        if output.is_empty() && matches!(ended, Ok(Stop::Halted)) {
            note("no output: to print, set TXEN0 in UCSR0B and write bytes to UDR0");
        }
        let (pc, stack) = (machine.pc(), machine.stack_depth());
        let function = image.symbol_at(pc).map(|symbol| format!(" in {}", symbol.name));
        let place = format!("at 0x{pc:05X}{}", function.unwrap_or_default());
        let (stop, outcome) = match ended {
            Ok(Stop::CycleCap) => (
                "cycle-cap",
                Err(anyhow!(
                    "{place}: still running at the cap of {cap} cycles; raise --max-cycles, or \
                     if it polls for input, give more --input"
                )),
            ),
            Ok(full @ Stop::OutputFull) => {
                ("output-full", Err(anyhow!("{place}: {full}, the limit")))
            }
            Ok(stop @ Stop::Break) => ("break", Ok(format!("{stop} {place}"))),
            Ok(stop @ Stop::Waiting) => ("waiting", Ok(stop.to_string())),
            Ok(stop) => ("halted", Ok(stop.to_string())),
            Err(fault) => (fault.kind.name(), Err(anyhow!("{fault}"))),
        };
        Ok(Ending {
            stop,
            outcome,
            cycles: machine.cycles(),
            usage: format!("the stack reached {stack} bytes"),
            fields: json!({"output": hex::encode(&output), "address": pc, "stack_bytes": stack}),
        })
    }

    /// Lines stay lines. Other control characters, and bytes that are no text, become escapes.
    fn print(&self, output: &[u8]) -> io::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        if self.hex {
            writeln!(out, "{}", hex::encode(output))?;
            return out.flush();
        }
        for line in output.split_inclusive(|&byte| byte == b'\n') {
            let text = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
            for chunk in text.utf8_chunks() {
                write!(out, "{}", safe::for_terminal(chunk.valid()))?;
                chunk.invalid().iter().try_for_each(|byte| write!(out, "\\x{byte:02X}"))?;
            }
            writeln!(out)?;
        }
        out.flush()
    }
}
