//! These scenarios test how a session begins, ends, and resumes on another connection.

mod logins;
mod pauses;
mod resuming;
