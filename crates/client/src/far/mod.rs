//! Far proxies: the characters beyond the nearest, which come from pages.

mod pages;
mod proxies;
mod stream;

pub(crate) use proxies::{FarProxies, Outlook};
pub(crate) use stream::PageStream;
