use tagvouch_crypto::Task;

use crate::{Firmware, Routine, Usage};

/// What one call of a firmware's routine took, found by running it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Measurement {
    pub firmware: Firmware,
    pub routine: Routine,
    /// The bits that it encrypts or decrypts; 0 for a routine that prepares.
    pub bits: usize,
    /// The routine with every word and table that it uses.
    pub rom_bytes: usize,
    pub usage: Usage,
}

impl Firmware {
    /// Runs each of its [`routines`](Self::routines) once, and gives their figures in that order.
    ///
    /// Key, nonce and block all count up from byte 00h. Only the baseline's cycles depend on them.
    pub fn measure(self) -> Vec<Measurement> {
        let algorithm = self.algorithm();
        let counting: [u8; 32] = std::array::from_fn(|index| index as u8);
        let mut task = Task::new(algorithm, &counting[..algorithm.block_len()]);
        task.key = &counting[..algorithm.key_len()];
        task.nonce = &counting[..algorithm.nonce_len()];
        let measure = |&routine: &Routine| {
            task.decrypt = matches!(routine, Routine::PrepareDecrypt | Routine::Decrypt);
            let mut found = None;
            let record = |called, usage| found = found.or((called == routine).then_some(usage));
            self.execute(&task, |_| (), record).expect("the tests run every firmware");
            let word = self.program().symbol(routine.word()).expect("it has just run");
            let takes_block = matches!(routine, Routine::Encrypt | Routine::Decrypt);
            Measurement {
                firmware: self,
                routine,
                bits: if takes_block { 8 * algorithm.block_len() } else { 0 },
                rom_bytes: word.total_size.into(),
                usage: found.expect("the task needs that routine"),
            }
        };
        self.routines().iter().map(measure).collect()
    }
}
