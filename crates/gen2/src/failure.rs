/// Why an operation on a tag failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The tag's reply never came. A wrong password looks like this in LLRP 1.0.1.
    #[error("the tag did not answer")]
    NoReply,
    /// The tag sent an error. LLRP 1.0.1 says no more about a read that is locked or out of range.
    #[error("the tag refused")]
    Tag,
    #[error("the reader reported an error of its own")]
    Reader,
    /// The address is past the end of the bank.
    #[error("the memory bank is too short")]
    Overrun,
    #[error("the memory is locked")]
    Locked,
    #[error("the tag has too little power; move it closer")]
    LowPower,
    #[error("the password is wrong")]
    WrongPassword,
    #[error("the tag's kill password is zero, so it cannot be killed")]
    ZeroKillPassword,
    /// The result's data disagrees with its own count, or is not whole bytes.
    #[error("the answer was cut short")]
    Incomplete,
    /// A code whose meaning is not published.
    #[error("the reader gave result code {0}")]
    Code(u8),
}
