//! Checked access to what C passes.

use crate::status::{Failure, ThrongStatus, guard};
use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

pub(crate) fn given<T>(name: &str, pointer: Option<T>) -> Result<T, Failure> {
    pointer.ok_or_else(|| ThrongStatus::NullPointer.because(format_args!("{name} is null")))
}

/// Runs `work` under the guard, and writes its result to `out`.
pub(crate) fn answer<T>(
    name: &str,
    out: Option<&mut MaybeUninit<T>>,
    work: impl FnOnce() -> Result<T, Failure>,
) -> ThrongStatus {
    guard(|| {
        given(name, out)?.write(work()?);
        Ok(())
    })
}

pub(crate) fn free<T>(handle: Option<Box<T>>) {
    guard(|| {
        drop(handle);
        Ok(())
    });
}

/// `start` must be null, or point to `length` bytes that outlive the result.
pub(crate) unsafe fn read_bytes<'a>(
    name: &str,
    start: *const u8,
    length: usize,
) -> Result<&'a [u8], Failure> {
    if length == 0 {
        return Ok(&[]);
    } else if isize::try_from(length).is_err() {
        return Err(
            ThrongStatus::InvalidArgument.because(format_args!("the length of {name} is negative"))
        );
    }
    given(
        name,
        (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start, length) }),
    )
}

/// `start` must be null, or point to a string that outlives the result.
pub(crate) unsafe fn read_text<'a>(name: &str, start: *const c_char) -> Result<&'a str, Failure> {
    let text = given(
        name,
        (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }),
    )?;
    text.to_str()
        .map_err(|_| ThrongStatus::InvalidArgument.because(format_args!("{name} is not UTF-8")))
}

/// Writes as many of `items` as fit, and counts them all. `start` must be null, or have room for `capacity`.
pub(crate) unsafe fn list<T>(
    name: &str,
    start: *mut T,
    capacity: usize,
    items: impl IntoIterator<Item = impl Into<T>>,
) -> Result<usize, Failure> {
    given(name, (capacity == 0 || !start.is_null()).then_some(()))?;
    Ok(items.into_iter().fold(0, |index, item| {
        if index < capacity {
            unsafe { start.add(index).write(item.into()) };
        }
        index + 1
    }))
}
