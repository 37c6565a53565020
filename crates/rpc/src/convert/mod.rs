//! Converts between `throng-domain` and the generated messages. There is a file here for each of
//! the domain's.

mod director_stream;
mod event;
mod fields;
mod ghosts;
mod host_stream;
mod levels;
mod pages;
mod queries;
mod record;
mod registry;
#[cfg(test)]
mod tests;
mod topology;
mod trace;

pub use fields::Malformed;
