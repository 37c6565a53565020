//! An `EventFeed` follows the game API's `Watch` stream from one director to the next.

use throng_director::Watcher;
use throng_domain::DirectorId;
use throng_rpc::v1::{Event, WatchRequest};
use throng_sim::Cluster;

#[derive(Default)]
pub(crate) struct EventFeed {
    watcher: Option<(DirectorId, Watcher)>,
    /// Where to continue on the next director.
    cursor: Vec<u8>,
    pub(crate) events: Vec<Event>,
}

impl EventFeed {
    /// Reads one response, and returns whether there was one.
    pub(crate) fn read(&mut self, cluster: &mut Cluster) -> bool {
        let Some(director) = &mut cluster.director.running else {
            return false;
        };
        self.watcher.take_if(|(id, _)| *id != director.id);
        let request = WatchRequest {
            cursor: self.cursor.clone().into(),
            kinds: Vec::new(),
        };
        let (_, watcher) = self
            .watcher
            .get_or_insert_with(|| (director.id, director.game.watch(&request).unwrap()));
        let Some(response) = director.game.read(watcher) else {
            return false;
        };
        self.cursor = response.cursor.into();
        self.events.extend(response.events);
        true
    }

    pub(crate) fn read_all(&mut self, cluster: &mut Cluster) {
        while self.read(cluster) {}
    }
}
