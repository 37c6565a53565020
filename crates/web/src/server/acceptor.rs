//! The `Acceptor` makes a client of each new connection, and bounds those that have shown no ticket.

use crate::client::Client;
use crate::clients::Inbox;
use crate::metrics::Metrics;
use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, Weak};

/// A connection is closed if this many more come before it has shown a ticket. So idle ones can
/// neither use up memory and descriptors, nor keep players out.
pub(super) const MAX_NEWCOMERS: usize = 4096;

pub(super) struct Acceptor {
    choose_inbox: Box<dyn Fn() -> Option<Inbox> + Send + Sync>,
    /// How many connections have come, and the latest of them.
    recent: Mutex<(u32, VecDeque<Weak<Client>>)>,
    pub(super) metrics: Metrics,
}

impl Acceptor {
    pub(super) fn new(
        choose_inbox: impl Fn() -> Option<Inbox> + Send + Sync + 'static,
        metrics: Metrics,
    ) -> Self {
        Self {
            choose_inbox: Box::new(choose_inbox),
            recent: Mutex::default(),
            metrics,
        }
    }

    /// None while no shard runs.
    pub(super) fn add(&self, peer: SocketAddr) -> Option<Arc<Client>> {
        let inbox = (self.choose_inbox)()?;
        let (serial, recent) = &mut *self.recent.lock().expect("no holder panics");
        *serial = serial.wrapping_add(1);
        if recent.len() == MAX_NEWCOMERS
            && let Some(oldest) = recent.pop_front().and_then(|oldest| oldest.upgrade())
            && !oldest.is_admitted()
        {
            oldest.close("evicted");
        }
        let client = Client::new(peer, *serial, inbox, self.metrics.clone());
        recent.push_back(Arc::downgrade(&client));
        Some(client)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Clients;

    #[test]
    fn a_connection_without_a_ticket_is_closed_by_the_4096th_after_it_and_a_players_is_not() {
        let metrics = Metrics::register(&Default::default());
        let inbox = Clients::new(metrics.clone()).inbox();
        let acceptor = Acceptor::new(move || Some(inbox.clone()), metrics);
        let add = || acceptor.add(([127, 0, 0, 1], 1).into()).unwrap();
        let clients = [add(), add(), add()];
        clients[0].keep_open();
        let _later: Vec<_> = (0..4095).map(|_| add()).collect();
        assert_eq!(
            clients.each_ref().map(|it| it.is_closed()),
            [false, true, false]
        );
        assert_ne!(clients[0].address, clients[1].address);
    }
}
