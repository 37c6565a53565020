//! Defines the error codes and their messages, and the guard that stops panics from unwinding into
//! C.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use throng_client::{ActionError, ConnectError, Disconnect};

/// Later releases may add codes. Those from 20 up say why a session has ended.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThrongStatus {
    Ok = 0,
    NullPointer = 1,
    InvalidArgument = 2,
    /// The bytes are not a baked level that this library can use.
    BadLevel = 3,
    /// The bytes are not a ticket.
    BadTicket = 4,
    /// A UDP socket could not be opened.
    Socket = 5,
    /// The character has not joined. For an action, the session may also have ended.
    NotPlaying = 6,
    NotFound = 7,
    TooManyActions = 8,
    /// A bug in the library. Free the handle.
    Panic = 9,
    TicketExpired = 20,
    /// No gateway answered: none can be reached, or the ticket is used, damaged or for another
    /// cluster.
    NoAnswer = 21,
    /// The cluster is full, or cannot take the player now. A new ticket may work later.
    Unavailable = 22,
    /// The cluster's level cannot be loaded by this client.
    WrongLevel = 23,
    /// The cluster speaks another version of the protocol.
    WrongVersion = 24,
    /// The game's backend has removed the character.
    Kicked = 25,
    /// The character has logged in again elsewhere.
    Replaced = 26,
    /// The connection was lost, and could not be resumed.
    TimedOut = 27,
    LoggedOut = 28,
    /// The cluster has ended the session for another reason.
    Closed = 29,
}

impl ThrongStatus {
    pub(crate) fn because(self, cause: impl Display) -> Failure {
        Failure(self, cause.to_string())
    }

    pub(crate) fn of_disconnect(reason: &Disconnect) -> Self {
        match reason.label() {
            "ticket_expired" => Self::TicketExpired,
            "no_answer" => Self::NoAnswer,
            "unavailable" => Self::Unavailable,
            "wrong_level" => Self::WrongLevel,
            "wrong_version" => Self::WrongVersion,
            "kicked" => Self::Kicked,
            "replaced" => Self::Replaced,
            "timed_out" => Self::TimedOut,
            "logged_out" => Self::LoggedOut,
            _ => Self::Closed,
        }
    }
}

pub(crate) struct Failure(ThrongStatus, String);

impl From<ConnectError> for Failure {
    fn from(error: ConnectError) -> Self {
        match error {
            ConnectError::Ticket(_) => ThrongStatus::BadTicket.because(error),
            _ => ThrongStatus::Socket.because(error),
        }
    }
}

impl From<ActionError> for Failure {
    fn from(error: ActionError) -> Self {
        match error {
            ActionError::NotPlaying => ThrongStatus::NotPlaying.because(error),
            ActionError::TooMany => ThrongStatus::TooManyActions.because(error),
            _ => ThrongStatus::InvalidArgument.because(error),
        }
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the work of an exported function. It turns a failure or a panic into a status, and keeps
/// the message for `throng_last_error`.
pub(crate) fn guard(work: impl FnOnce() -> Result<(), Failure>) -> ThrongStatus {
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref().copied());
        Err(ThrongStatus::Panic.because(format_args!(
            "a bug in Throng: {}",
            cause.unwrap_or("unknown")
        )))
    });
    let Err(Failure(status, message)) = outcome else {
        return ThrongStatus::Ok;
    };
    // A thread that is ending may have dropped `LAST_ERROR` already.
    _ = LAST_ERROR.try_with(|last| {
        last.replace(CString::new(message.replace('\0', " ")).unwrap_or_default())
    });
    status
}

/// Why this thread's last failed call failed, in UTF-8. It is never null, and lasts until another
/// fails.
#[unsafe(no_mangle)]
pub extern "C" fn throng_last_error() -> *const c_char {
    LAST_ERROR
        .try_with(|last| last.borrow().as_ptr())
        .unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_code_and_a_message() {
        assert_eq!(guard(|| panic!("oh\0no")), ThrongStatus::Panic);
        assert_eq!(
            unsafe { std::ffi::CStr::from_ptr(throng_last_error()) },
            c"a bug in Throng: oh no"
        );
    }
}
