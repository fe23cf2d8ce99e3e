use std::ffi::{CStr, CString};
use std::fmt;
use std::path::Path;

use crate::{sys, Code};

macro_rules! codes {
    ($($name:ident = $number:literal,)*) => {
        /// The kind of an [`Error`](crate::Error).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub enum Code {
            $($name = $number,)*
        }

        impl Code {
            pub(crate) fn from_number(number: i32) -> Self {
                match number {
                    $($number => Self::$name,)*
                    _ => Self::Unknown,
                }
            }
        }
    };
}
pub(crate) use codes;

/// A failure, with its code and its message. A call that fails has changed nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    code: Code,
    message: String,
}

/// A value, or an [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An error of your own, as for [`Signal::fail`](crate::Signal::fail).
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    /// The error of a status from a C function, unless that is 0.
    #[inline]
    pub fn check(status: sys::TB_Status) -> Result<()> {
        if status == 0 {
            Ok(())
        } else {
            Err(Self::from_status(status))
        }
    }

    /// The kind of failure.
    pub fn code(&self) -> Code {
        self.code
    }

    /// The function, the argument or file, and the cause.
    pub fn message(&self) -> &str {
        &self.message
    }

    #[cold]
    fn from_status(status: sys::TB_Status) -> Self {
        let mut text = [0; sys::TB_MESSAGE_CAPACITY as usize];
        // SAFETY: any number may be a status, and the message ends with a NUL within the capacity.
        let (code, message) = unsafe {
            let message = sys::TB_Message(status, text.as_mut_ptr(), text.len());
            (sys::TB_GetCode(status), CStr::from_ptr(message).to_string_lossy())
        };
        Self::new(Code::from_number(code), message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

pub(crate) fn load() -> Result<()> {
    sys::load().map_err(|reason| Error::new(Code::Unavailable, reason))
}

/// C would end the text at a NUL, and so name another file or tensor.
pub(crate) fn c_text(what: &str, text: impl AsRef<[u8]>) -> Result<CString> {
    CString::new(text.as_ref())
        .map_err(|_| Error::new(Code::InvalidArgument, format!("{what} contains a NUL")))
}

pub(crate) fn c_path(path: &Path) -> Result<CString> {
    c_text("the path", path.as_os_str().as_encoded_bytes())
}
