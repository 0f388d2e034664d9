//! Maps the Verilog cores to a cell library with Yosys, and asks OpenSTA for their power.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use tagvouch_lattice::model::{Core, PAPER_VOLTS, RANDOM_SOURCE_GE};
use tagvouch_lattice::{Params, Protocol, Rom, SecretKey, Suite};
use tagvouch_report::Source::{Modelled, Simulated};
use tagvouch_report::{Cell, Column, Study, Table, row};
use tagvouch_text::safe::{self, for_terminal};
use tagvouch_text::{encoding, file};
use tempfile::TempDir;

macro_rules! sources {
    ($($name:literal),*) => {
        concat!($(include_str!(concat!("../../../../hardware/rtl/", $name, ".v"))),*)
    };
}

const CORES: &str = sources!(
    "accumulator_ram",
    "lwe_controller",
    "lwe_core",
    "mod_adder",
    "ring_adder",
    "ring_controller",
    "ring_core"
);
/// Whatever the library calls its NAND2, this maps to it.
const UNIT: &str = "module unit(input a, input b, output y); assign y = !(a && b); endmodule\n";
const SKY130: &str = include_str!("../../../../hardware/sky130_area.lib");
const OSU018: &str = "/usr/share/qflow/tech/osu018/osu018_stdcells.lib";
const LIBERTY_LIMIT: u64 = 256 << 20;
/// Past this, mapping a ROM to gates takes many minutes.
const MOST_ROM_BITS: u64 = 1 << 19;

/// A cell library.
pub enum Library {
    /// The sizes of 24 sky130 cells. It is built in, and has no power data.
    Sky130,
    /// The 180 nm library of Debian's qflow-tech-osu018.
    Osu018,
    File(PathBuf),
}

pub struct SynthesisOptions {
    pub library: Library,
    /// Whether to leave the memories to the paper's model, which is much quicker.
    pub logic_only: bool,
    /// The supply of the modelled power, in place of the paper's 0.5 V.
    pub volts: Option<f64>,
}

#[derive(Debug, thiserror::Error)]
pub enum SynthesisError {
    /// A Debian package is needed.
    #[error("this needs {0}; install the package of that name")]
    Missing(&'static str),
    #[error("{0} runs on a processor, and has no core")]
    NoCore(Suite),
    /// Only the logic of this suite can be mapped.
    #[error("a ROM of over {MOST_ROM_BITS} bits is not mapped")]
    RomTooLarge,
    #[error(
        "{} is not a Liberty file with cells and their areas; unpack it if it is compressed",
        safe::path(.0)
    )]
    NotLiberty(PathBuf),
    #[error(transparent)]
    Read(#[from] file::ReadError),
    #[error("{0} failed: {1}")]
    Tool(&'static str, String),
    #[error("cannot use a temporary folder: {0}")]
    Temporary(io::Error),
}

/// The area of a suite's core by block, and its power.
pub fn synthesise(
    suite: &Suite,
    options: &SynthesisOptions,
    progress: &dyn Fn(&str),
) -> Result<Study, SynthesisError> {
    let core = Core::of(suite).ok_or(SynthesisError::NoCore(*suite))?;
    if !options.logic_only && core.memories.rom_bits > MOST_ROM_BITS {
        return Err(SynthesisError::RomTooLarge);
    }
    let flow = Flow::new(&options.library)?;
    progress("the logic");
    let (top, adders) = top(suite);
    let blocks = flow.map(&top, "synth -noabc")?;
    let block = |part: &str| blocks.iter().find(|(name, _)| name.contains(part)).map(|(_, ge)| *ge);
    let logic = flow.area(&top)?;
    let measured = flow.power(core.khz)?;
    let (mut rom, mut ram) = (None, None);
    if !options.logic_only {
        // Restructuring takes minutes over this many gates.
        flow.write("area.abc", "strash; amap -m\n")?;
        progress("the ROM");
        let key = SecretKey::from_seed(*suite, b"any key has much the same area").rom();
        flow.write("rom.v", &rom_module(&key))?;
        rom = Some(flow.map(&Top("rom", String::new()), "techmap")?[0].1);
        progress("the RAM");
        let words = (core.memories.ram_bits / u64::from(key.word_bits)).div_ceil(adders.into());
        let shape = format!("-set WORDS {words} -set W {}", key.word_bits * adders);
        ram = Some(flow.area(&Top("accumulator_ram", shape))?);
    }

    let columns = [
        Column::text("Block"),
        Column::figure("Cells", "GE", Simulated).decimals(0),
        Column::figure("With the paper's memories", "GE", Modelled).decimals(0),
    ];
    let mut area = Table::new("area", "Area, in NAND2 gates of this library", columns).note(
        "The logic is mapped whole, so it differs from the sum of its blocks. As cells, the ROM is \
         gates with one port and the RAM is flip-flops. The random source is not synthesised.",
    );
    let (model_rom, model_ram) = (core.memories.rom_ge(), core.memories.ram_ge());
    let cells = rom.zip(ram).map(|(rom, ram)| logic + rom + ram);
    area.push(row!["controller", block("_controller")]);
    area.push(row!["adders", block("_adder").map(|one| one * f64::from(adders))]);
    area.push(row!["addresses and loading", block("_core")]);
    area.push(row!["logic", logic, logic]);
    area.push(row!["ROM", rom, model_rom]);
    area.push(row!["RAM", ram, model_ram]);
    area.push(row!["random source", Cell::Empty, RANDOM_SOURCE_GE]);
    area.push(row!["total", cells, logic + model_rom + model_ram + RANDOM_SOURCE_GE]);

    let mut study = Study::new("lattice-synth", format!("The core of {suite}"));
    study.table(area).table(power_table(&core, measured, options.volts.unwrap_or(PAPER_VOLTS)));
    Ok(study)
}

/// The area of a core's logic in sky130 cells.
pub(super) fn logic_ge(suite: &Suite) -> Result<f64, SynthesisError> {
    Flow::new(&Library::Sky130)?.area(&top(suite).0)
}

/// `measured` is OpenSTA's microwatts and the library's supply.
fn power_table(core: &Core, measured: Option<(f64, f64)>, volts: f64) -> Table {
    let columns = [
        Column::text("Block"),
        Column::figure("OpenSTA", "µW", Simulated),
        Column::figure("OpenSTA scaled", "µW", Modelled),
        Column::figure("The paper's model", "µW", Modelled),
    ];
    let mut table = Table::new("power", format!("Power at {} kHz", core.khz), columns);
    let model = core.power(volts);
    let scaled = measured.map(|(uw, nominal)| uw * (volts / nominal).powi(2));
    table.push(row!["logic", measured.map(|(uw, _)| uw), scaled, model.logic_uw]);
    for (block, uw) in [
        ("ROM", model.rom_uw),
        ("RAM", model.ram_uw),
        ("random source", model.random_uw),
        ("total", model.total_uw()),
    ] {
        table.push(row![block, Cell::Empty, Cell::Empty, uw]);
    }
    table.note(match measured {
        Some((_, nominal)) => format!(
            "OpenSTA's figure is for {nominal} V, an input activity of 0.5 and no wires. The others \
             are for {volts} V, at which these cells may not reach the clock rate."
        ),
        None => format!("The model is for {volts} V. This library has no power data; osu018 has."),
    })
}

/// A module, and Yosys's arguments that set its parameters.
struct Top(&'static str, String);

/// A suite's core, and how many adders it has.
fn top(suite: &Suite) -> (Top, u32) {
    let Suite::Lwe(lwe) = suite else { return (Top("ring_core", String::new()), 1) };
    let (Params { n, m, l, t, r, q, .. }, adders) = (lwe.design().params, lwe.design().adders);
    let protocol = 1 + u8::from(lwe.protocol() == Protocol::Two);
    let settings = format!(
        "-set N {n} -set M {m} -set L {l} -set T {t} -set R {r} -set Q {q} -set ADDERS {adders} \
         -set PROTOCOL {protocol}"
    );
    (Top("lwe_core", settings), adders)
}

/// The key as a tree of multiplexers over the 256 functions of the lowest three address bits. Yosys
/// takes many times longer over the same words as a memory.
fn rom_module(rom: &Rom) -> String {
    let last = rom.words.len().next_power_of_two().ilog2().max(3) - 1;
    let mut text = format!(
        "module rom(input [{last}:0] address, output [{}:0] word);\n\
         wire [7:0] line = 8'd1 << address[2:0];\nwire [255:0] leaf;\n",
        rom.word_bits - 1
    );
    text.extend((0..256).map(|bits| format!("assign leaf[{bits}] = |(line & 8'd{bits});\n")));
    for bit in 0..rom.word_bits {
        let leaf = |words: &[u32]| words.iter().rfold(0, |bits, word| bits << 1 | word >> bit & 1);
        let mut level: Vec<String> =
            rom.words.chunks(8).map(|words| format!("leaf[{}]", leaf(words))).collect();
        for select in 3..=last {
            let join = |pair: &[String]| match pair {
                [low, high] => format!("(address[{select}] ? {high} : {low})"),
                single => single.concat(),
            };
            level = level.chunks(2).map(join).collect();
        }
        text += &format!("assign word[{bit}] = {};\n", level.concat());
    }
    text + "endmodule\n"
}

/// A folder with the sources and the library, under names that need no quoting in a script.
struct Flow {
    folder: TempDir,
    /// The area of a NAND2.
    unit: f64,
    /// The library's supply, if it has power data.
    volts: Option<f64>,
}

impl Flow {
    fn new(library: &Library) -> Result<Self, SynthesisError> {
        let read =
            |path: &Path| file::read(path, LIBERTY_LIMIT).map(|b| encoding::decode(&b).into());
        let liberty: String = match library {
            Library::Sky130 => SKY130.into(),
            Library::Osu018 => {
                read(OSU018.as_ref()).or(Err(SynthesisError::Missing("qflow-tech-osu018")))?
            }
            Library::File(path) => read(path)?,
        };
        // Yosys crashes on a file without cells.
        if let Library::File(path) = library
            && !["library", "cell", "area"].iter().all(|word| liberty.contains(word))
        {
            return Err(SynthesisError::NotLiberty(path.into()));
        }
        let supply = liberty.split_once("nom_voltage").and_then(|(_, rest)| rest.split_once(';'));
        let volts =
            supply.and_then(|(value, _)| value.trim_matches([' ', '\t', ':', '"']).parse().ok());
        let folder = tempfile::tempdir().map_err(SynthesisError::Temporary)?;
        let volts = volts.filter(|_| liberty.contains("internal_power"));
        let mut flow = Self { folder, unit: 1.0, volts };
        flow.write("cells.lib", &liberty)?;
        flow.write("cores.v", &[CORES, UNIT].concat())?;
        flow.write("rom.v", "")?;
        flow.write("area.abc", "strash; dc2; dch; amap -m\n")?;
        flow.unit = flow.area(&Top("unit", String::new()))?;
        Ok(flow)
    }

    fn area(&self, top: &Top) -> Result<f64, SynthesisError> {
        Ok(self.map(top, "synth -flatten -noabc")?[0].1)
    }

    /// The gate equivalents of each module, without those of the modules inside it. `passes` turn
    /// the design into simple gates.
    fn map(
        &self,
        Top(top, settings): &Top,
        passes: &str,
    ) -> Result<Vec<(String, f64)>, SynthesisError> {
        let set =
            if settings.is_empty() { String::new() } else { format!("chparam {settings} {top};") };
        let script = format!(
            "read_verilog -defer cores.v rom.v; {set} hierarchy -top {top}; {passes}; \
             rename -top {top}; dfflibmap -liberty cells.lib; \
             abc -liberty cells.lib -script area.abc; splitnets -ports; opt_clean -purge; \
             tee -o area.txt stat -liberty cells.lib; write_verilog -noattr -noexpr netlist.v"
        );
        self.run("yosys", "yosys", &["-q", "-p", &script])?;
        let report = fs::read_to_string(self.folder.path().join("area.txt")).unwrap_or_default();
        let areas = report.lines().filter_map(|line| {
            let (module, area) = line.split_once("Chip area for module")?.1.rsplit_once(':')?;
            Some((module.to_owned(), area.trim().parse::<f64>().ok()? / self.unit))
        });
        let areas: Vec<_> = areas.collect();
        if areas.is_empty() || report.contains("cell type $_") {
            let reason = "the library lacks a cell or its area";
            return Err(SynthesisError::Tool("yosys", reason.into()));
        }
        Ok(areas)
    }

    /// The microwatts of the core that was mapped last, and the supply.
    fn power(&self, khz: f64) -> Result<Option<(f64, f64)>, SynthesisError> {
        let Some(volts) = self.volts else { return Ok(None) };
        let netlist = fs::read_to_string(self.folder.path().join("netlist.v")).unwrap_or_default();
        let top = if netlist.contains("module ring_core") { "ring_core" } else { "lwe_core" };
        let script = format!(
            "read_liberty cells.lib\nread_verilog netlist.v\nlink_design {top}\n\
             set_cmd_units -time ns\ncreate_clock -period {} clock\n\
             set_power_activity -input -activity 0.5\nreport_power -digits 4\n",
            1e6 / khz
        );
        self.write("power.tcl", &script)?;
        let report =
            self.run("sta", "opensta", &["-no_init", "-no_splash", "-exit", "power.tcl"])?;
        let total = report.lines().find_map(|line| line.strip_prefix("Total"));
        let watts = total.and_then(|line| line.split_whitespace().nth(3)?.parse::<f64>().ok());
        let watts = watts.ok_or_else(|| SynthesisError::Tool("sta", last_line(&report)))?;
        Ok(Some((1e6 * watts, volts)))
    }

    fn write(&self, name: &str, text: &str) -> Result<(), SynthesisError> {
        fs::write(self.folder.path().join(name), text).map_err(SynthesisError::Temporary)
    }

    fn run(
        &self,
        program: &'static str,
        package: &'static str,
        arguments: &[&str],
    ) -> Result<String, SynthesisError> {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.folder).stdin(Stdio::null());
        let output = command.output().map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => SynthesisError::Missing(package),
            _ => SynthesisError::Tool(program, cause.to_string()),
        })?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if !output.status.success() {
            return Err(SynthesisError::Tool(program, last_line(&text)));
        }
        Ok(text)
    }
}

fn last_line(text: &str) -> String {
    for_terminal(text.trim().lines().last().unwrap_or("it gave no reason")).into()
}
