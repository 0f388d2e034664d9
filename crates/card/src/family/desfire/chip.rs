//! A virtual DESFire of 8 KB, with standard and backup files.

use super::{
    APPLICATION, DATA_FILE, FREE_CREATION, FREE_LISTING, HAS_ISO_IDS, ROOT, SETTINGS_MAY_CHANGE,
};
use crate::Kind;
use crate::channel::{Algorithm, Mode};
use crate::family::native::chip::{Greeting, Model, Outcome, Run, Status, Step, sent};
use crate::family::native::codes::{self, status};
use crate::family::native::{Application, File, State, number, three_bytes};

const MEMORY: usize = 7936;
/// Memory is given out in pieces of this size.
const PIECE: usize = 32;
const MOST_APPLICATIONS: usize = 28;

type Answer = Result<Vec<u8>, Status>;

pub(super) struct DesfireModel;

impl Model for DesfireModel {
    fn factory_state(&self, kind: Kind, uid: &[u8]) -> State {
        let [hardware, major, minor] = match kind {
            _ if kind == Kind::DESFIRE_EV1 => [0x01, 1, 4],
            _ if kind == Kind::DESFIRE_EV2 => [0x12, 2, 1],
            _ => [0x33, 3, 0],
        };
        let version = [4, 1, 1, hardware, 0, 0x1A, 5, 4, 1, 1, major, minor, 0x1A, 5];
        State::new(version, uid, vec![Application::new(ROOT, 0x0F, Algorithm::TwoKeyDes, 1)])
    }

    fn command(&self, run: &mut Run, code: u8, body: &[u8]) -> Outcome {
        use codes::*;
        let is_ev1 = run.card.dump.kind() == Kind::DESFIRE_EV1;
        let act: fn(&mut Run, &[u8]) -> Answer = match code {
            AUTHENTICATE_FIRST | AUTHENTICATE_AGAIN | READ_ISO | WRITE_ISO | READ_SIGNATURE
                if is_ev1 =>
            {
                return Err(status::UNKNOWN_COMMAND);
            }
            AUTHENTICATE_ISO | AUTHENTICATE_AES => {
                return run.greet(Greeting::Ev1 { is_aes: code == AUTHENTICATE_AES }, body);
            }
            SELECT_APPLICATION => {
                run.select(run.state.position(body).ok_or(status::NO_APPLICATION)?);
                return Ok(Step::Done(status::OK, Vec::new()));
            }
            READ => return run.read_file(code, body),
            WRITE => return run.write_file(code, body),
            CHANGE_FILE_SETTINGS => {
                return run.change_file_settings(body, |_, data, _| Ok(data[..3].into()));
            }
            CHANGE_KEY_SETTINGS | SET_CONFIGURATION => return change_settings(run, code, body),
            GET_FILE_SETTINGS => {
                return allow(run, FREE_LISTING).and_then(|()| run.common_command(code, body));
            }
            CREATE_APPLICATION => create_application,
            DELETE_APPLICATION => delete_application,
            LIST_APPLICATIONS => list_applications,
            FORMAT => format,
            FREE_MEMORY => {
                |run, _| Ok(three_bytes(MEMORY.saturating_sub(run.state.used_bytes)).into())
            }
            GET_KEY_SETTINGS => key_settings,
            CREATE_FILE => |run, header| create_file(run, header, false),
            CREATE_BACKUP_FILE => |run, header| create_file(run, header, true),
            DELETE_FILE => delete_file,
            LIST_FILES => list_files,
            COMMIT => commit,
            ABORT => |run, _| {
                run.live.drafts.clear();
                Ok(Vec::new())
            },
            _ => return run.common_command(code, body),
        };
        run.simply(code, body, act)
    }

    fn data_files(&self) -> ([u8; 3], &'static [(u8, usize)]) {
        (APPLICATION, &[(DATA_FILE, 0)])
    }

    fn frame_len(&self) -> usize {
        59
    }

    fn takes_bare_frames(&self) -> bool {
        true
    }
}

/// Fails unless the selected application's settings have this freedom, or its key 0 is in use.
fn allow(run: &mut Run, freedom: u8) -> Result<(), Status> {
    if run.application().key_settings & freedom != 0 { Ok(()) } else { run.require(0) }
}

fn require_level(run: &Run, is_root: bool) -> Result<(), Status> {
    ((run.live.application == 0) == is_root).then_some(()).ok_or(status::DENIED)
}

fn allocate(run: &mut Run, bytes: usize) -> Result<(), Status> {
    let used = run.state.used_bytes.saturating_add(bytes.next_multiple_of(PIECE));
    run.state.used_bytes =
        Some(used).filter(|used| *used <= MEMORY).ok_or(status::OUT_OF_MEMORY)?;
    run.card.program(bytes);
    Ok(())
}

fn create_application(run: &mut Run, header: &[u8]) -> Answer {
    require_level(run, true)?;
    allow(run, FREE_CREATION)?;
    let (&[a, b, c, settings, keys], iso) = header.split_first_chunk().ok_or(status::LENGTH)?;
    let (id, count) = ([a, b, c], keys & 0xF);
    let algorithm = Algorithm::of_code(keys).filter(|_| (1..=14).contains(&count));
    let mut application =
        Application::new(id, settings, algorithm.ok_or(status::PARAMETER)?, count);
    if let Some((iso_id, name)) = iso.split_first_chunk().filter(|_| keys & HAS_ISO_IDS != 0) {
        application.iso_id = Some(u16::from_le_bytes(*iso_id));
        application.name = Some(name.into());
    }
    if run.state.position(&id).is_some() {
        return Err(status::EXISTS);
    }
    if run.state.applications.len() > MOST_APPLICATIONS {
        return Err(status::TOO_MANY);
    }
    allocate(run, PIECE * (1 + usize::from(count)))?;
    run.state.applications.push(application);
    Ok(Vec::new())
}

/// With the card's master key or, if the card lets anybody create one, with the application's own.
fn delete_application(run: &mut Run, id: &[u8]) -> Answer {
    let position =
        run.state.position(id).filter(|position| *position > 0).ok_or(status::NO_APPLICATION)?;
    run.require(0)?;
    if run.live.application != 0 {
        if run.live.application != position
            || run.state.applications[0].key_settings & FREE_CREATION == 0
        {
            return Err(status::DENIED);
        }
        run.select(0);
    }
    run.state.applications.remove(position);
    run.card.program(PIECE);
    Ok(Vec::new())
}

fn list_applications(run: &mut Run, _: &[u8]) -> Answer {
    require_level(run, true)?;
    allow(run, FREE_LISTING)?;
    Ok(run.state.applications[1..].iter().flat_map(|application| application.id.to_vec()).collect())
}

fn format(run: &mut Run, _: &[u8]) -> Answer {
    require_level(run, true)?;
    run.require(0)?;
    run.state.applications.truncate(1);
    run.card.program(std::mem::take(&mut run.state.used_bytes).min(MEMORY));
    Ok(Vec::new())
}

fn key_settings(run: &mut Run, _: &[u8]) -> Answer {
    allow(run, FREE_LISTING)?;
    let Application { key_settings, keys, .. } = run.application();
    Ok(vec![*key_settings, keys[0].algorithm.code() | keys.len() as u8])
}

fn change_settings(run: &mut Run, code: u8, body: &[u8]) -> Outcome {
    run.require(0)?;
    let sent = sent(code, body, usize::from(code == codes::SET_CONFIGURATION), Mode::Full)?;
    run.securely(&sent, 1, |run, data| {
        match sent.header {
            [] if run.application().key_settings & SETTINGS_MAY_CHANGE == 0 => {
                return Err(status::DENIED);
            }
            [] => run.application().key_settings = data[0],
            [0] => run.state.random_uid |= require_level(run, true).map(|()| data[0] & 2 != 0)?,
            _ => return Err(status::PARAMETER),
        }
        run.card.program(1);
        Ok(Vec::new())
    })
}

fn create_file(run: &mut Run, header: &[u8], is_backup: bool) -> Answer {
    require_level(run, false)?;
    allow(run, FREE_CREATION)?;
    let (start, &[option, first, second, a, b, c]) =
        header.split_last_chunk().ok_or(status::LENGTH)?;
    let (file_number, iso_id) = match *start {
        [number @ 0..32] => (number, None),
        [number @ 0..32, low, high] => (number, Some(u16::from_le_bytes([low, high]))),
        _ => return Err(status::PARAMETER),
    };
    if run.file(file_number).is_ok() {
        return Err(status::EXISTS);
    }
    let size = number([a, b, c]);
    allocate(run, size.next_multiple_of(PIECE) << u8::from(is_backup))?;
    let file = File::new(file_number, iso_id, [option & 3, first, second], size);
    run.application().files.push(File { is_backup, ..file });
    Ok(Vec::new())
}

fn delete_file(run: &mut Run, header: &[u8]) -> Answer {
    allow(run, FREE_CREATION)?;
    let &[number] = header else { return Err(status::LENGTH) };
    run.file(number)?;
    run.application().files.retain(|file| file.number != number);
    run.live.drafts.remove(&number);
    run.card.program(PIECE);
    Ok(Vec::new())
}

fn list_files(run: &mut Run, _: &[u8]) -> Answer {
    require_level(run, false)?;
    allow(run, FREE_LISTING)?;
    Ok(run.application().files.iter().map(|file| file.number).collect())
}

fn commit(run: &mut Run, _: &[u8]) -> Answer {
    for (number, draft) in std::mem::take(&mut run.live.drafts) {
        run.file(number)?.data = draft[..].into();
    }
    run.card.program(PIECE);
    Ok(Vec::new())
}
