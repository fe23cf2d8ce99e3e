//! The views that shared and mutable tensors both have.

use crate::error::c_text;
use crate::handle::rank_of;
use crate::{sys, DType, Result, Tensor, TensorMut};

macro_rules! views {
    ($(
        $(#[$doc:meta])*
        fn $name:ident($($parameter:ident: $type:ty),*) = $function:ident($($argument:expr),*);
    )*) => {
        impl Tensor {$(
            $(#[$doc])*
            pub fn $name(&self, $($parameter: $type),*) -> Result<Self> {
                // SAFETY: each list comes with its length, and the library checks every number.
                Self::make(|out| unsafe { sys::$function(self.as_raw(), $($argument,)* out) })
            }
        )*}

        impl TensorMut<'_> {$(
            $(#[$doc])*
            pub fn $name(&mut self, $($parameter: $type),*) -> Result<TensorMut<'_>> {
                self.tensor.$name($($parameter),*).map(TensorMut::new)
            }
        )*}
    };
}

views! {
    /// A view of the same elements in another shape. It fails if that would need a copy.
    fn reshape(shape: &[usize]) = TB_Reshape(shape.as_ptr().cast(), rank_of(shape));
    /// A view with the axes in this order. A negative axis counts from the end.
    fn permute(axes: &[i32]) = TB_Transpose(axes.as_ptr(), rank_of(axes));
    /// A view with the axes reversed.
    fn transpose() = TB_Transpose(std::ptr::null(), 0);
    /// A view of `count` positions along an axis, `step` apart. Nothing is clamped.
    fn slice(axis: i32, start: usize, count: usize, step: isize) =
        TB_Slice(axis, start as i64, count as i64, step as i64);
    /// A view of one position along an axis, without that axis.
    fn index(axis: i32, index: usize) = TB_Index(axis, index as i64);
    /// A view of the same bits as another type. The last axis grows or shrinks to match.
    fn bitcast(dtype: DType) = TB_Bitcast(dtype.0);
    /// A view of what is stored: a quantized tensor's integers, or a sparse one's values.
    fn raw_view() = TB_RawView();
}

impl Tensor {
    /// A read-only view that repeats the tensor to fill `shape`, by NumPy's rule.
    pub fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        let (dims, rank) = (shape.as_ptr().cast(), rank_of(shape));
        // SAFETY: the list comes with its length.
        Self::make(|out| unsafe { sys::TB_Broadcast(self.as_raw(), dims, rank, out) })
    }

    /// The same tensor under another name.
    pub fn with_name(&self, name: &str) -> Result<Self> {
        let name = c_text("the name", name)?;
        // SAFETY: the text outlives the call.
        Self::make(|out| unsafe { sys::TB_Rename(self.as_raw(), name.as_ptr(), out) })
    }
}
