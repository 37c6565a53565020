//! A node is one simulated process. It holds the real logic, and stands in for that logic's
//! sockets, streams and timers.

pub(crate) mod context;
pub(crate) mod director;
pub(crate) mod gateway;
pub(crate) mod host;
pub(crate) mod player;
pub(crate) mod websocket;
pub(crate) mod zone;
