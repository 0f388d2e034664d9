use object::LittleEndian as LE;
use object::elf::{self, FileHeader32};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use tagvouch_text::safe::for_terminal;

use super::{Contents, EEPROM_OFFSET, ImageError, RAM_OFFSET, Symbol};

/// Symbols can share their text, so without a limit their names could outgrow the file by far.
const NAME_LIMIT: usize = 128;

/// The chips with the ATmega128's registers, vectors and RAM.
const SAME_DEVICES: [&str; 4] = ["atmega128", "atmega128a", "atmega64", "atmega64a"];

pub(super) fn parse(bytes: &[u8]) -> Result<Contents, ImageError> {
    let header = header(bytes)?;
    if let Some(device) =
        device(header, bytes).filter(|name| !SAME_DEVICES.contains(&name.as_str()))
    {
        return Err(ImageError::OtherAvr(format!("the {device}")));
    }
    let mut contents = Contents::default();
    for (number, segment) in header.program_headers(LE, bytes).map_err(damaged)?.iter().enumerate()
    {
        if segment.p_type(LE) != elf::PT_LOAD {
            continue;
        }
        let data = segment.data(LE, bytes);
        let data = data.map_err(|_| damaged(format!("segment {number} runs past its end")))?;
        let placed = contents.place(segment.p_paddr(LE).into(), data);
        placed.map_err(|problem| ImageError::InSegment(number, problem.into()))?;
        if let start @ RAM_OFFSET..EEPROM_OFFSET = segment.p_vaddr(LE).into() {
            let end = start - RAM_OFFSET + u64::from(segment.p_memsz(LE));
            contents.variables_end = contents.variables_end.max(end.try_into().unwrap_or(u16::MAX));
        }
    }
    contents.symbols = symbols(header, bytes).map_err(damaged)?;
    Ok(contents)
}

fn header(bytes: &[u8]) -> Result<&FileHeader32<LE>, ImageError> {
    // The class, 32 or 64 bits, and the byte order follow the magic number.
    let foreign = bytes.get(4..6).is_some_and(|ident| ident != [1, 1]);
    let header = match FileHeader32::<LE>::parse(bytes) {
        Ok(header) if !foreign && header.e_machine(LE) == elf::EM_AVR => header,
        Err(cause) if !foreign => return Err(damaged(cause)),
        _ => return Err(ImageError::NotAvr),
    };
    if header.e_type(LE) != elf::ET_EXEC {
        return Err(ImageError::NotLinked);
    }
    // avr6 has three-byte return addresses. From 100 on come the reduced core and the XMEGAs.
    if matches!(header.e_flags(LE).0 & elf::EF_AVR_ARCH, 6 | 100..) {
        return Err(ImageError::OtherAvr("another AVR family".into()));
    }
    Ok(header)
}

/// The chip that avr-libc's start-up code was made for. Its name ends that code's note.
fn device(header: &FileHeader32<LE>, bytes: &[u8]) -> Option<String> {
    let sections = header.sections(LE, bytes).ok()?;
    let (_, note) = sections.section_by_name(LE, b".note.gnu.avr.deviceinfo")?;
    let name = note.data(LE, bytes).ok()?.rsplit(|&byte| byte == 0).find(|it| !it.is_empty())?;
    let is_name = name.starts_with(b"at") && name.iter().all(u8::is_ascii_alphanumeric);
    (is_name && name.len() <= NAME_LIMIT).then(|| String::from_utf8_lossy(name).into())
}

fn symbols(header: &FileHeader32<LE>, bytes: &[u8]) -> object::Result<Vec<Symbol>> {
    let sections = header.sections(LE, bytes)?;
    let table = sections.symbols(LE, bytes, elf::SHT_SYMTAB)?;
    if table.is_empty() {
        return Ok(Vec::new());
    }
    let names = sections.section(table.string_section())?.data(LE, bytes)?;
    let placed = table.iter().filter(|symbol| symbol.st_shndx(LE).index().is_some());
    let symbols = placed.filter_map(|symbol| {
        let name = names.get(symbol.st_name(LE) as usize..)?;
        let length = name.iter().take(NAME_LIMIT).take_while(|&&byte| byte != 0).count();
        (length > 0).then(|| Symbol {
            name: for_terminal(&String::from_utf8_lossy(&name[..length])).into(),
            address: symbol.st_value(LE),
            size: symbol.st_size(LE),
            is_data: symbol.st_type() == elf::STT_OBJECT,
        })
    });
    Ok(symbols.collect())
}

fn damaged(cause: impl ToString) -> ImageError {
    ImageError::DamagedElf(cause.to_string())
}
