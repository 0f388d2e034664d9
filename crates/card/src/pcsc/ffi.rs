//! The ten functions of `winscard.h` that we need. Errors are the library's return codes.

use std::ffi::{CString, OsStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::time::Duration;

use libloading::Library;
use parking_lot::Mutex;
pub(super) use platform::LIBRARY;
use platform::{ATR_LEN, Dword, Long, Raw, SUFFIX};
use zeroize::Zeroizing;

use super::{PcscError, Reader, UNKNOWN_READER};

#[cfg(windows)]
mod platform {
    pub(super) type Dword = u32;
    pub(super) type Long = i32;
    pub(super) type Raw = usize;
    pub(super) const ATR_LEN: usize = 36;
    pub(crate) const LIBRARY: &str = "winscard.dll";
    pub(super) const SUFFIX: &str = "A";
}

#[cfg(target_os = "macos")]
mod platform {
    pub(super) type Dword = u32;
    pub(super) type Long = i32;
    pub(super) type Raw = i32;
    pub(super) const ATR_LEN: usize = 33;
    pub(crate) const LIBRARY: &str = "/System/Library/Frameworks/PCSC.framework/PCSC";
    pub(super) const SUFFIX: &str = "";
}

#[cfg(not(any(windows, target_os = "macos")))]
mod platform {
    pub(super) type Dword = std::ffi::c_ulong;
    pub(super) type Long = std::ffi::c_long;
    pub(super) type Raw = std::ffi::c_long;
    pub(super) const ATR_LEN: usize = 33;
    pub(crate) const LIBRARY: &str = "libpcsclite.so.1";
    pub(super) const SUFFIX: &str = "";
}

const SCOPE_SYSTEM: Dword = 2;
const SHARED: Dword = 2;
const T0_OR_T1: Dword = 3;
const LEAVE_CARD: Dword = 0;
const RESET_CARD: Dword = 1;
const STATE_CHANGED: u32 = 0x02;
const STATE_PRESENT: u32 = 0x20;
/// The flags that say only who is using a card.
const STATE_SHARING: u32 = 0x180;

#[cfg_attr(target_os = "macos", repr(C, packed))]
#[cfg_attr(not(target_os = "macos"), repr(C))]
struct ReaderState {
    name: *const c_char,
    user_data: *mut c_void,
    current: Dword,
    event: Dword,
    atr_len: Dword,
    atr: [u8; ATR_LEN],
}

#[repr(C)]
struct IoRequest {
    protocol: Dword,
    length: Dword,
}

macro_rules! functions {
    ($($field:ident = $name:literal $suffix:tt ($($argument:ty),*);)*) => {
        struct Functions {
            $($field: unsafe extern "system" fn($($argument),*) -> Long,)*
            /// Keeps the pointers above valid.
            _library: Library,
        }

        impl Functions {
            fn load(path: &OsStr) -> Result<Self, libloading::Error> {
                // SAFETY: this is the system's PC/SC library, or the user's choice of one, and the
                // types are those of its header.
                unsafe {
                    let library = Library::new(path)?;
                    Ok(Self {
                        $($field: *library.get([$name, $suffix].concat().as_str())?,)*
                        _library: library,
                    })
                }
            }
        }
    };
}

functions! {
    establish = "SCardEstablishContext" "" (Dword, *const c_void, *const c_void, *mut Raw);
    release = "SCardReleaseContext" "" (Raw);
    list = "SCardListReaders" SUFFIX (Raw, *const c_char, *mut u8, *mut Dword);
    status_change = "SCardGetStatusChange" SUFFIX (Raw, Dword, *mut ReaderState, Dword);
    connect = "SCardConnect" SUFFIX (Raw, *const c_char, Dword, Dword, *mut Raw, *mut Dword);
    reconnect = "SCardReconnect" "" (Raw, Dword, Dword, Dword, *mut Dword);
    disconnect = "SCardDisconnect" "" (Raw, Dword);
    begin = "SCardBeginTransaction" "" (Raw);
    end = "SCardEndTransaction" "" (Raw, Dword);
    transmit = "SCardTransmit" ""
        (Raw, *const IoRequest, *const u8, Dword, *mut IoRequest, *mut u8, *mut Dword);
}

pub(super) struct Context {
    functions: Functions,
    /// `None` until the service has been reached, and after it has stopped.
    raw: Mutex<Option<Raw>>,
}

pub(super) struct Handle<'a> {
    functions: &'a Functions,
    raw: Raw,
    protocol: Dword,
}

fn checked(code: Long) -> Result<(), u32> {
    if code == 0 { Ok(()) } else { Err(code as u32) }
}

impl Context {
    pub(super) fn load(path: &OsStr) -> Result<Self, PcscError> {
        let functions =
            Functions::load(path).map_err(|_| PcscError::NoLibrary(path.display().to_string()))?;
        Ok(Self { functions, raw: Mutex::new(None) })
    }

    /// Reaches the service, unless that has been done.
    pub(super) fn established(&self) -> Result<Raw, u32> {
        let mut held = self.raw.lock();
        if let Some(raw) = *held {
            return Ok(raw);
        }
        let mut raw = 0;
        // SAFETY: the reserved pointers are null, and `raw` outlives the call.
        checked(unsafe { (self.functions.establish)(SCOPE_SYSTEM, null(), null(), &mut raw) })?;
        Ok(*held.insert(raw))
    }

    /// Lets go of the service. The next call reaches it anew.
    pub(super) fn release(&self) {
        if let Some(raw) = self.raw.lock().take() {
            // SAFETY: it was established, and is released once. The library looks up each handle
            // that it is given, so one that outlives this gets an error code.
            unsafe { (self.functions.release)(raw) };
        }
    }

    pub(super) fn reader_names(&self) -> Result<Vec<String>, u32> {
        let (context, mut buffer) = (self.established()?, vec![0; 1 << 15]);
        let mut length = buffer.len() as Dword;
        // SAFETY: the buffer has `length` bytes.
        checked(unsafe {
            (self.functions.list)(context, null(), buffer.as_mut_ptr(), &mut length)
        })?;
        let names = buffer.split(|byte| *byte == 0).take_while(|name| !name.is_empty());
        Ok(names.map(|name| String::from_utf8_lossy(name).into()).collect())
    }

    /// Waits until a reader differs from what is known of it, and brings them all up to date.
    pub(super) fn status_change(
        &self,
        readers: &mut [Reader],
        timeout: Duration,
    ) -> Result<(), u32> {
        let names: Vec<_> = readers.iter().map(|r| c_name(&r.name)).collect::<Result<_, _>>()?;
        let state = |(reader, name): (&Reader, &CString)| ReaderState {
            name: name.as_ptr(),
            user_data: null_mut(),
            current: reader.state as Dword,
            event: 0,
            atr_len: 0,
            atr: [0; ATR_LEN],
        };
        let mut states: Vec<_> = readers.iter().zip(&names).map(state).collect();
        let (timeout, count) = (timeout.as_millis() as Dword, states.len() as Dword);
        let context = self.established()?;
        // SAFETY: there are `count` states, and their names outlive the call.
        checked(unsafe {
            (self.functions.status_change)(context, timeout, states.as_mut_ptr(), count)
        })?;
        for (reader, state) in readers.iter_mut().zip(states) {
            reader.state = state.event as u32 & !STATE_CHANGED;
            let atr = &state.atr[..ATR_LEN.min(state.atr_len as usize)];
            reader.atr = (reader.state & STATE_PRESENT != 0 && !atr.is_empty()).then(|| atr.into());
        }
        Ok(())
    }

    pub(super) fn connect(&self, reader: &str) -> Result<Handle<'_>, u32> {
        let name = c_name(reader)?;
        let (connect, context) = (self.functions.connect, self.established()?);
        let (mut raw, mut protocol) = (0, 0);
        // SAFETY: the name ends in a zero, and every pointer outlives the call.
        checked(unsafe {
            connect(context, name.as_ptr(), SHARED, T0_OR_T1, &mut raw, &mut protocol)
        })?;
        Ok(Handle { functions: &self.functions, raw, protocol })
    }
}

impl Reader {
    /// Whether this is the same reader with the same card, which has not been away in between.
    pub fn is_unchanged(&self, earlier: &Self) -> bool {
        self.name == earlier.name
            && self.atr == earlier.atr
            && (self.state ^ earlier.state) & !STATE_SHARING == 0
    }
}

fn c_name(reader: &str) -> Result<CString, u32> {
    CString::new(reader).map_err(|_| UNKNOWN_READER)
}

impl Handle<'_> {
    pub(super) fn begin(&mut self) -> Result<(), u32> {
        // SAFETY: the handle is open.
        checked(unsafe { (self.functions.begin)(self.raw) })
    }

    pub(super) fn reconnect(&mut self, reset: bool) -> Result<(), u32> {
        let reconnect = self.functions.reconnect;
        let how = if reset { RESET_CARD } else { LEAVE_CARD };
        // SAFETY: the handle is open, and the pointer outlives the call.
        checked(unsafe { reconnect(self.raw, SHARED, T0_OR_T1, how, &mut self.protocol) })
    }

    pub(super) fn transmit(&mut self, apdu: &[u8]) -> Result<Vec<u8>, u32> {
        let request =
            IoRequest { protocol: self.protocol, length: size_of::<IoRequest>() as Dword };
        let mut reply = Zeroizing::new([0; 258]);
        let (sent, mut length) = (apdu.len() as Dword, reply.len() as Dword);
        let (transmit, buffer) = (self.functions.transmit, reply.as_mut_ptr());
        // SAFETY: both buffers have the lengths given, and the reply's header may be null.
        checked(unsafe {
            transmit(self.raw, &request, apdu.as_ptr(), sent, null_mut(), buffer, &mut length)
        })?;
        Ok(reply[..reply.len().min(length as usize)].into())
    }
}

impl Drop for Handle<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is not used again.
        unsafe {
            (self.functions.end)(self.raw, RESET_CARD);
            (self.functions.disconnect)(self.raw, LEAVE_CARD);
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.release();
    }
}
