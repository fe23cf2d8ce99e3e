use std::ffi::CStr;
use std::fmt;
use std::str::FromStr;

use crate::error::{c_text, load};
use crate::{sys, Code, Error, Result};

/// The type of a tensor's elements.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DType(pub(crate) i32);

macro_rules! element_types {
    ($($name:ident = $number:literal,)*) => {
        #[allow(missing_docs)]
        impl crate::DType {
            $(pub const $name: Self = Self($number);)*
        }
    };
}
pub(crate) use element_types;

impl DType {
    /// NumPy's name for it, such as "float32".
    pub fn name(self) -> &'static str {
        // SAFETY: every DType is one of the library's, whose names are static.
        unsafe { CStr::from_ptr(sys::TB_TypeName(self.0)) }.to_str().unwrap_or_default()
    }

    /// Its number in the C API.
    pub fn as_raw(self) -> i32 {
        self.0
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        load()?;
        let text = c_text("the type's name", name)?;
        // SAFETY: the text outlives the call.
        match unsafe { sys::TB_TypeFromName(text.as_ptr()) } {
            ..=0 => Err(Error::new(Code::InvalidArgument, format!("{name:?} is no element type"))),
            number => Ok(Self(number)),
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl fmt::Debug for DType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// A Rust type that a tensor's elements can be.
///
/// # Safety
/// It has the size of `DTYPE`, no more than its alignment, and no padding. Every value of `DTYPE`
/// is a valid one.
pub unsafe trait Element: Copy + Send + Sync + 'static {
    /// The tensor's type for it.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($type:ty => $name:ident),*) => {$(
        // SAFETY: the layouts are the same, and the library checks each bool that it gives.
        unsafe impl Element for $type {
            const DTYPE: DType = DType::$name;
        }
    )*};
}

elements!(bool => BOOL, f32 => FLOAT32, f64 => FLOAT64);
elements!(i8 => INT8, i16 => INT16, i32 => INT32, i64 => INT64);
elements!(u8 => UINT8, u16 => UINT16, u32 => UINT32, u64 => UINT64);
#[cfg(feature = "half")]
elements!(half::f16 => FLOAT16, half::bf16 => BFLOAT16);

/// How values are converted. By default, as NumPy does.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Cast {
    saturate: bool,
    ties_away: bool,
}

impl Cast {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// A value beyond the target's range becomes its nearest finite value.
    pub fn saturate(mut self, saturate: bool) -> Self {
        self.saturate = saturate;
        self
    }

    /// Quantizing rounds ties away from zero, as TensorFlow Lite does.
    pub fn ties_away(mut self, ties_away: bool) -> Self {
        self.ties_away = ties_away;
        self
    }

    pub(crate) fn flags(self) -> u32 {
        (u32::from(self.saturate) * sys::TB_COPY_SATURATE)
            | (u32::from(self.ties_away) * sys::TB_COPY_TIES_AWAY)
    }
}
