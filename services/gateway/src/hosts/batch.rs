//! Builds the next batch for one host, with each zone's inputs packed into one buffer.

use rustc_hash::FxHashMap;
use throng_domain::ZoneId;
use throng_domain::messages::{
    AddressedInput, FULL_BUFFER_BYTES, GatewayToHost, InputItem, PackedItems,
};

#[derive(Default)]
pub(super) struct BatchBuilder {
    pub(super) batch: GatewayToHost,
    /// The packed inputs that come after those in `batch`.
    buffers: FxHashMap<ZoneId, Buffer>,
}

#[derive(Default)]
struct Buffer {
    count: u32,
    bytes: Vec<u8>,
}

impl Buffer {
    fn close(&mut self, zone: ZoneId, inputs: &mut Vec<InputItem>) {
        if self.count > 0 {
            inputs.push(InputItem::Packed(PackedItems {
                zone,
                count: self.count,
                bytes: self.bytes.clone().into(),
            }));
            self.count = 0;
            self.bytes.clear();
        }
    }
}

impl BatchBuilder {
    /// `packed` is one [`PackedInput`](throng_domain::messages::PackedInput).
    pub(super) fn push_packed(&mut self, zone: ZoneId, packed: &[u8]) {
        let buffer = self.buffers.entry(zone).or_default();
        buffer.count += 1;
        buffer.bytes.extend_from_slice(packed);
        if buffer.bytes.len() >= FULL_BUFFER_BYTES {
            buffer.close(zone, &mut self.batch.inputs);
        }
    }

    pub(super) fn push_single(&mut self, zone: ZoneId, input: AddressedInput) {
        if let Some(buffer) = self.buffers.get_mut(&zone) {
            buffer.close(zone, &mut self.batch.inputs);
        }
        self.batch.inputs.push(InputItem::Single(input));
    }

    pub(super) fn take(&mut self) -> GatewayToHost {
        self.buffers.retain(|&zone, buffer| {
            let is_in_use = buffer.count > 0;
            buffer.close(zone, &mut self.batch.inputs);
            is_in_use
        });
        std::mem::take(&mut self.batch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_single_input_keeps_its_place_among_the_packed_ones_of_its_zone() {
        let zone = ZoneId::default();
        let packed = |count, bytes: &'static str| {
            InputItem::Packed(PackedItems {
                zone,
                count,
                bytes: bytes.into(),
            })
        };
        let mut builder = BatchBuilder::default();
        builder.push_packed(zone, b"a");
        builder.push_packed(zone, b"b");
        builder.push_single(zone, AddressedInput::default());
        builder.push_packed(zone, b"c");
        let single = InputItem::Single(AddressedInput::default());
        let expected = [packed(2, "ab"), single, packed(1, "c")];
        assert_eq!(builder.take().inputs, expected);
        assert_eq!(builder.take(), GatewayToHost::default());
    }
}
