//! These modules run the bots on a pool of threads.

pub(crate) mod pool;
mod worker;
