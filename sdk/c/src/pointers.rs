//! Checks the pointers that C passes, and reads and writes through them.

use crate::status::{Failure, ThrongStatus, guard};
use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

/// Fails if the argument called `name` is null.
pub(crate) fn non_null<T>(name: &str, pointer: Option<T>) -> Result<T, Failure> {
    pointer.ok_or_else(|| null_pointer(name))
}

fn null_pointer(name: &str) -> Failure {
    ThrongStatus::NullPointer.because(format_args!("{name} is null"))
}

/// Runs `work` under the guard, and writes its result to `out`.
pub(crate) fn write_output<T>(
    name: &str,
    out: Option<&mut MaybeUninit<T>>,
    work: impl FnOnce() -> Result<T, Failure>,
) -> ThrongStatus {
    guard(|| {
        non_null(name, out)?.write(work()?);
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
    if start.is_null() {
        return Err(null_pointer(name));
    }
    Ok(unsafe { std::slice::from_raw_parts(start, length) })
}

/// `start` must be null, or point to a string that outlives the result.
pub(crate) unsafe fn read_text<'a>(name: &str, start: *const c_char) -> Result<&'a str, Failure> {
    if start.is_null() {
        return Err(null_pointer(name));
    }
    let text = unsafe { CStr::from_ptr(start) };
    text.to_str()
        .map_err(|_| ThrongStatus::InvalidArgument.because(format_args!("{name} is not UTF-8")))
}

/// Writes as many of `items` as fit, and counts them all. `start` must be null, or have room for
/// `capacity`.
pub(crate) unsafe fn write_list<T>(
    name: &str,
    start: *mut T,
    capacity: usize,
    items: impl IntoIterator<Item = impl Into<T>>,
) -> Result<usize, Failure> {
    if capacity > 0 && start.is_null() {
        return Err(null_pointer(name));
    }
    let mut count = 0;
    for item in items {
        if count < capacity {
            unsafe { start.add(count).write(item.into()) };
        }
        count += 1;
    }
    Ok(count)
}
