use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use crate::{Program, Step};

/// Where a run's cycles went, word by word. A macro's cycles count for the word that uses it.
///
/// ```
/// # use tagvouch_marc4::{Machine, Profile, Program};
/// let program = Program::compile("wait.scr", ": Pause NOP ;  : Wait 3 #DO Pause #LOOP ;")?;
/// let mut profile = Profile::new(&program);
/// Machine::new(&program).trace(Some("Wait"), 1000, |step| profile.record(step))?;
/// let pause = &profile.words()[1];
/// assert_eq!((pause.name.as_str(), pause.calls, pause.own_cycles), ("Pause", 3, 15));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Profile<'a> {
    program: &'a Program,
    /// By the address at which each word starts, and as yet without names.
    tallies: BTreeMap<u16, WordProfile>,
    /// The words that have not yet returned, outermost first.
    frames: Vec<Frame>,
    cycles: u64,
}

/// One word's share of a run.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WordProfile {
    /// Its name, or in a bare image its address.
    pub name: String,
    /// How often it was entered.
    pub calls: u64,
    /// The cycles of its own instructions and of the calls to it.
    pub own_cycles: u64,
    /// The same with the words that it calls, and the interrupts that came meanwhile.
    pub total_cycles: u64,
}

#[derive(Debug, Clone)]
struct Frame {
    word: u16,
    return_level: u8,
    entered_at: u64,
}

impl<'a> Profile<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, tallies: BTreeMap::new(), frames: Vec::new(), cycles: 0 }
    }

    /// Counts the next step of a run.
    pub fn record(&mut self, step: &Step) {
        let instruction = step.instruction;
        if instruction.is_call() {
            self.leave(|frame| frame.return_level >= step.return_level);
            self.enter(step.registers.pc, step.return_level);
        } else {
            let symbol = self.program.symbol_at(instruction.address);
            let running = self.frames.last();
            if running.is_none_or(|frame| symbol.is_some_and(|it| it.address != frame.word)) {
                // Reached without a call: by reset, a branch, EXECUTE or falling through.
                let popped = u8::from(step.returns());
                let level = running.map_or(step.return_level + popped, |frame| frame.return_level);
                self.leave(|frame| frame.return_level >= level);
                self.enter(instruction.address, level);
            }
        }
        let cycles = u64::from(instruction.cycles());
        let word = self.frames.last().expect("a word was entered above").word;
        self.tallies.entry(word).or_default().own_cycles += cycles;
        self.cycles += cycles;
        if step.returns() {
            self.leave(|frame| frame.return_level > step.return_level);
        }
    }

    /// Each word that ran, the costliest by its own cycles first. Those add up to the run's.
    pub fn words(&self) -> Vec<WordProfile> {
        let mut finished = self.clone();
        finished.leave(|_| true);
        let named = |(address, tally)| {
            let symbol = self.program.symbol_at(address);
            let name = symbol.map_or_else(|| format!("{address:03X}h"), |it| it.name.clone());
            WordProfile { name, ..tally }
        };
        finished.tallies.into_iter().map(named).sorted_by_key(|it| Reverse(it.own_cycles)).collect()
    }

    fn enter(&mut self, address: u16, return_level: u8) {
        let word = self.program.symbol_at(address).map_or(address, |symbol| symbol.address);
        self.tallies.entry(word).or_default().calls += 1;
        self.frames.push(Frame { word, return_level, entered_at: self.cycles });
    }

    fn leave(&mut self, is_over: impl Fn(&Frame) -> bool) {
        while let Some(frame) = self.frames.pop_if(|frame| is_over(frame)) {
            // In a recursion only the outermost call counts, or cycles would count twice.
            if self.frames.iter().all(|outer| outer.word != frame.word) {
                let tally = self.tallies.entry(frame.word).or_default();
                tally.total_cycles += self.cycles - frame.entered_at;
            }
        }
    }
}
