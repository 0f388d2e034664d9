//! The native commands and their statuses.

macro_rules! commands {
    ($($name:ident = $code:literal, $meaning:literal;)*) => {
        $(pub(crate) const $name: u8 = $code;)*

        /// A command in words.
        pub(crate) fn meaning(code: u8) -> &'static str {
            match code {
                $($name => $meaning,)*
                _ => "an unknown command",
            }
        }
    };
}

commands! {
    AUTHENTICATE_ISO = 0x1A, "authenticate with DES";
    AUTHENTICATE_AES = 0xAA, "authenticate with AES";
    AUTHENTICATE_FIRST = 0x71, "authenticate";
    AUTHENTICATE_AGAIN = 0x77, "authenticate again";
    MORE = 0xAF, "the next frame";
    GET_VERSION = 0x60, "get the version";
    GET_CARD_UID = 0x51, "get the real UID";
    READ_SIGNATURE = 0x3C, "read the signature";
    SET_CONFIGURATION = 0x5C, "set the configuration";
    GET_TAMPER_STATUS = 0xF7, "get the seal's state";
    GET_KEY_VERSION = 0x64, "get a key's version";
    CHANGE_KEY = 0xC4, "change a key";
    GET_KEY_SETTINGS = 0x45, "get the key settings";
    CHANGE_KEY_SETTINGS = 0x54, "change the key settings";
    CREATE_APPLICATION = 0xCA, "create the application";
    SELECT_APPLICATION = 0x5A, "select an application";
    DELETE_APPLICATION = 0xDA, "delete the application";
    LIST_APPLICATIONS = 0x6A, "list the applications";
    FREE_MEMORY = 0x6E, "get the free memory";
    FORMAT = 0xFC, "format the card";
    CREATE_FILE = 0xCD, "create a file";
    CREATE_BACKUP_FILE = 0xCB, "create a backup file";
    DELETE_FILE = 0xDF, "delete a file";
    LIST_FILES = 0x6F, "list the files";
    GET_FILE_SETTINGS = 0xF5, "get a file's settings";
    CHANGE_FILE_SETTINGS = 0x5F, "change a file's settings";
    GET_FILE_COUNTER = 0xF6, "get the tap counter";
    READ = 0xBD, "read a file";
    WRITE = 0x3D, "write to a file";
    READ_ISO = 0xAD, "read a file";
    WRITE_ISO = 0x8D, "write to a file";
    COMMIT = 0xC7, "commit";
    ABORT = 0xA7, "abort";
}

pub(crate) mod status {
    pub(crate) const OK: u8 = 0x00;
    pub(crate) const NO_CHANGES: u8 = 0x0C;
    pub(crate) const OUT_OF_MEMORY: u8 = 0x0E;
    pub(crate) const UNKNOWN_COMMAND: u8 = 0x1C;
    pub(crate) const INTEGRITY: u8 = 0x1E;
    pub(crate) const NO_KEY: u8 = 0x40;
    pub(crate) const LENGTH: u8 = 0x7E;
    pub(crate) const SIGNATURE_FOLLOWS: u8 = 0x90;
    pub(crate) const DENIED: u8 = 0x9D;
    pub(crate) const PARAMETER: u8 = 0x9E;
    pub(crate) const NO_APPLICATION: u8 = 0xA0;
    pub(crate) const DELAY: u8 = 0xAD;
    pub(crate) const NOT_AUTHENTICATED: u8 = 0xAE;
    pub(crate) const MORE: u8 = 0xAF;
    pub(crate) const OUT_OF_BOUNDS: u8 = 0xBE;
    pub(crate) const ABORTED: u8 = 0xCA;
    pub(crate) const TOO_MANY: u8 = 0xCE;
    pub(crate) const EXISTS: u8 = 0xDE;
    pub(crate) const NO_FILE: u8 = 0xF0;

    /// The status word of a native status.
    pub(crate) const fn word(status: u8) -> u16 {
        0x9100 | status as u16
    }

    /// Whether a command failed with one of these.
    pub(crate) fn is_one_of(error: &crate::Error, statuses: &[u8]) -> bool {
        statuses.iter().any(|status| error.status() == Some(word(*status)))
    }
}
