//! The lattice study, the design tool's reports, and synthesis of the Verilog cores.

mod design;
mod paper;
mod synthesis;
mod today;

use tagvouch_report::Study;

use crate::{Context, Failure};

pub use design::{front, measured_errors};
pub use synthesis::{Library, SynthesisError, SynthesisOptions, synthesise};

pub(crate) fn study(context: &Context) -> Result<Study, Failure> {
    let mut study = Study::new("lattice", "Private identification with lattices");
    study.prose(
        "Yao et al., \"A Sub-0.5V Lattice-Based Public-Key Encryption Scheme for RFID Platforms in \
         130nm CMOS\", let a tag encrypt its identity with nothing but modular additions. Their \
         parameter table reproduces once its formulae are mended. But their parameters often \
         return a wrong EPC, and by today's estimates they are broken. A ring-LWE successor mends \
         both with a smaller circuit.",
    );
    paper::parameters(&mut study);
    paper::circuits(&mut study, context)?;
    paper::comparison(&mut study)?;
    paper::errata(&mut study);
    today::reliability(&mut study, context)?;
    today::security(&mut study)?;
    today::air_time(&mut study)?;
    Ok(study)
}
