//! Collects one tick's results, with the packed ones for each gateway in one buffer.

use rustc_hash::FxHashMap;
use throng_domain::messages::{
    FULL_BUFFER_BYTES, PackedItems, PackedResult, ResultItem, TickResult,
};
use throng_domain::{GatewayId, ZoneId};

#[derive(Default)]
pub(crate) struct Results {
    items: Vec<(GatewayId, ResultItem)>,
    buffers: FxHashMap<GatewayId, Buffer>,
}

#[derive(Default)]
struct Buffer {
    count: u32,
    bytes: Vec<u8>,
    /// A guess at the next tick's size.
    expected_bytes: usize,
}

impl Buffer {
    fn take(&mut self, zone: ZoneId) -> ResultItem {
        self.expected_bytes = self.bytes.len() + self.bytes.len() / 4;
        ResultItem::Packed(PackedItems {
            zone,
            count: std::mem::take(&mut self.count),
            bytes: std::mem::take(&mut self.bytes).into(),
        })
    }
}

impl Results {
    pub(crate) fn push_packed(&mut self, zone: ZoneId, result: &PackedResult) {
        let gateway = result.epoch.gateway;
        let buffer = self.buffers.entry(gateway).or_default();
        if buffer.count == 0 {
            buffer.bytes.reserve(buffer.expected_bytes);
        }
        buffer.count += 1;
        result.write(&mut buffer.bytes);
        if buffer.bytes.len() >= FULL_BUFFER_BYTES {
            self.items.push((gateway, buffer.take(zone)));
        }
    }

    pub(crate) fn push_single(&mut self, result: TickResult) {
        let gateway = result.record.epoch.gateway;
        self.items
            .push((gateway, ResultItem::Single(Box::new(result))));
    }

    pub(crate) fn take(&mut self, zone: ZoneId) -> Vec<(GatewayId, ResultItem)> {
        self.buffers.retain(|_, buffer| buffer.count > 0);
        for (&gateway, buffer) in &mut self.buffers {
            self.items.push((gateway, buffer.take(zone)));
        }
        std::mem::take(&mut self.items)
    }
}
