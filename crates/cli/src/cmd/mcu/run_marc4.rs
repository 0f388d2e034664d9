use std::io::{self, BufWriter, Write};

use anyhow::{anyhow, bail};
use serde_json::{Map, json};
use tagvouch_marc4::{Fault, Machine, Profile, Program, RunError, Step, Usage};
use tagvouch_text::safe::for_terminal;

use super::ending::Ending;
use crate::BadUsage;
use crate::terminal::{json_line, note, table};

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "MARC4")]
pub(super) struct Marc4Args {
    /// What IN reads from a port, a hex digit each time; the last one stays
    #[arg(long, value_name = "PORT=NIBBLES", value_parser = port)]
    port: Vec<(u8, Nibbles)>,
    /// Raise this interrupt once the chip sleeps; repeat it for more
    #[arg(long, value_name = "LEVEL", value_delimiter = ',', conflicts_with = "call")]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=7))]
    interrupt: Vec<u8>,
    /// Call this word in place of a reset; repeat it for more
    #[arg(long, value_name = "WORD")]
    call: Vec<String>,
    /// Push these before the first call, the last on top
    #[arg(long, value_name = "NIBBLES", value_parser = nibbles, requires = "call")]
    push: Option<Nibbles>,
    /// Fill a variable before the run, from its lowest address
    #[arg(long, value_name = "NAME=NIBBLES", value_parser = assignment)]
    set: Vec<(String, Nibbles)>,
    /// Print a variable after the run, from its lowest address
    #[arg(long, value_name = "NAME")]
    show: Vec<String>,
    /// Print each instruction, with the registers after it
    #[arg(long)]
    trace: bool,
    /// Print a profile: each word's calls and cycles
    #[arg(long)]
    by_word: bool,
}

/// From reset to sleep, in a program without a `$RESET` of its own.
const IDLE_CYCLES: u64 = 8;

type Nibbles = Box<[u8]>;

fn nibbles(text: &str) -> Result<Nibbles, &'static str> {
    let digits = text.trim_start_matches("0x").chars().filter(|digit| !digit.is_whitespace());
    let nibbles: Option<Nibbles> = digits.map(|digit| Some(digit.to_digit(16)? as u8)).collect();
    nibbles.filter(|all| !all.is_empty()).ok_or("write one hex digit for each nibble, as in 3F0")
}

fn assignment(text: &str) -> Result<(String, Nibbles), &'static str> {
    let (name, value) =
        text.rsplit_once('=').ok_or("write a name and hex digits, as in Key=3F0")?;
    Ok((name.into(), nibbles(value)?))
}

fn port(text: &str) -> Result<(u8, Nibbles), &'static str> {
    const USAGE: &str = "write a port from 0 to 15 and hex digits, as in 1=3F0";
    let (port, value) = text.split_once('=').ok_or(USAGE)?;
    Ok((port.parse().ok().filter(|port| *port < 16).ok_or(USAGE)?, nibbles(value)?))
}

fn digits(nibbles: &[u8]) -> String {
    nibbles.iter().map(|nibble| format!("{nibble:X}")).collect()
}

impl Marc4Args {
    pub(super) fn run(&self, program: &Program, cap: u64, json: bool) -> anyhow::Result<Ending> {
        let mut machine = self.prepare(program)?;
        let mut profile = self.by_word.then(|| Profile::new(program));
        let mut out = BufWriter::new(io::stdout().lock());
        let mut printed = Ok(());
        let ended = self.execute(&mut machine, cap, |step| {
            profile.iter_mut().for_each(|profile| profile.record(step));
            if printed.is_ok() {
                printed = self.print_step(&mut out, step, json);
            }
        });
        printed?;
        let deepest = |depth: fn(&Usage) -> usize| ended.as_ref().ok()?.iter().map(depth).max();
        let (nibbles, entries) = (deepest(|it| it.expression_depth), deepest(|it| it.return_depth));
        let (stop, outcome) = match ended {
            Ok(_) if machine.is_asleep() => ("asleep", Ok("asleep".into())),
            Ok(_) => ("returned", Ok("returned".into())),
            Err(error @ RunError::Stopped { fault, .. }) => (fault.name(), Err(anyhow!("{error}"))),
            Err(refused) => bail!(refused),
        };

        let only_reset = self.call.is_empty() && self.interrupt.is_empty();
        if only_reset && machine.is_asleep() && machine.cycles() <= IDLE_CYCLES {
            note("the chip soon slept; to run more, add --call WORD or --interrupt LEVEL");
        }

        let mut variables = Map::new();
        for name in &self.show {
            let value = digits(machine.read(name)?);
            if !json {
                writeln!(out, "{} = {value}", for_terminal(name))?;
            }
            variables.insert(name.clone(), value.into());
        }
        let stack = digits(&machine.stack());
        if !json && !self.call.is_empty() && !stack.is_empty() {
            writeln!(out, "stack: {stack}")?;
        }
        if let Some(profile) = profile {
            print_profile(&mut out, &profile, machine.cycles(), json)?;
        }
        out.flush()?;
        Ok(Ending {
            stop,
            outcome,
            cycles: machine.cycles(),
            usage: format!(
                "the stacks reached {} nibbles and {} return entries",
                nibbles.unwrap_or(0),
                entries.unwrap_or(0)
            ),
            fields: json!({
                "stack": stack,
                "variables": variables,
                "stack_nibbles": nibbles,
                "return_entries": entries,
            }),
        })
    }

    /// A machine with its inputs in place. A wrong name is better found before the run.
    fn prepare<'a>(&self, program: &'a Program) -> anyhow::Result<Machine<'a>> {
        let names = self.call.len() + self.set.len() + self.show.len();
        if names > 0 && program.symbols().is_empty() {
            bail!(BadUsage::new(
                "a ROM image has no names for --call, --set or --show; give the qForth source"
            ));
        }
        let mut machine = Machine::new(program);
        for (index, (port, nibbles)) in self.port.iter().enumerate() {
            if self.port[..index].iter().any(|(earlier, _)| earlier == port) {
                bail!(BadUsage(format!(
                    "--port {port} is given twice; put all of its digits in one"
                )));
            }
            machine.feed(*port, nibbles)?;
        }
        self.set.iter().try_for_each(|(name, nibbles)| machine.write(name, nibbles))?;
        self.show.iter().try_for_each(|name| machine.read(name).map(drop))?;
        machine.push(self.push.as_deref().unwrap_or_default())?;
        Ok(machine)
    }

    /// The calls, or else the reset and the interrupts, under one cap. Gives what each used.
    fn execute(
        &self,
        machine: &mut Machine<'_>,
        cap: u64,
        mut watch: impl FnMut(&Step),
    ) -> Result<Vec<Usage>, RunError> {
        let mut go = |machine: &mut Machine<'_>, word: Option<&str>| {
            machine.trace(word, cap - machine.cycles(), &mut watch).map_err(|mut error| {
                if let RunError::Stopped { fault: Fault::CycleCap { cap: left }, .. } = &mut error {
                    *left = cap;
                }
                error
            })
        };
        if !self.call.is_empty() {
            return self.call.iter().map(|word| go(machine, Some(word))).collect();
        }
        let mut usages = vec![go(machine, None)?];
        for &level in &self.interrupt {
            machine.interrupt(level)?;
            usages.push(go(machine, None)?);
        }
        Ok(usages)
    }

    fn print_step(&self, out: &mut impl Write, step: &Step, json: bool) -> io::Result<()> {
        let Step { cycles, instruction, registers, .. } = step;
        if self.trace && !json {
            return writeln!(out, "{step}");
        }
        if self.trace {
            let object = json!({
                "type": "step",
                "cycles": cycles,
                "address": (!step.injected).then_some(instruction.address),
                "text": instruction.to_string(),
                "top": registers.top,
                "sp": registers.sp,
                "rp": registers.rp,
                "x": registers.x,
                "y": registers.y,
                "carry": registers.carry,
                "branch": registers.branch,
                "interrupts_enabled": registers.interrupts_enabled,
            });
            writeln!(out, "{object}")?;
        }
        let Some((port, nibble)) = step.output else { return Ok(()) };
        if !json {
            return writeln!(out, "port {port:X} <- {nibble:X}");
        }
        let object = json!({"type": "output", "cycles": cycles, "port": port, "nibble": nibble});
        writeln!(out, "{object}")
    }
}

fn print_profile(
    out: &mut impl Write,
    profile: &Profile<'_>,
    cycles: u64,
    json: bool,
) -> io::Result<()> {
    let mut rows = vec![["Word", "Calls", "Own cycles", "Share", "With callees"].map(String::from)];
    for word in profile.words() {
        if json {
            let object = json!({
                "type": "word",
                "name": word.name,
                "calls": word.calls,
                "own_cycles": word.own_cycles,
                "total_cycles": word.total_cycles,
            });
            writeln!(out, "{}", json_line(&object))?;
            continue;
        }
        rows.push([
            for_terminal(&word.name).into(),
            format!("{:>5}", word.calls),
            format!("{:>10}", word.own_cycles),
            format!("{:>4.0}%", 100.0 * word.own_cycles as f64 / cycles as f64),
            format!("{:>12}", word.total_cycles),
        ]);
    }
    if json { Ok(()) } else { writeln!(out, "{}", table(&rows).join("\n")) }
}
