//! Packs characters into the buffer of a `MultiMesh`.

use godot::prelude::*;
use throng_client::Instance;

/// `characters` and `buffer`, as `ThrongClient.get_instances` describes them.
pub(crate) fn pack(instances: impl Iterator<Item = Instance>) -> VarDictionary {
    let mut characters = Vec::new();
    let mut buffer = Vec::new();
    for instance in instances {
        characters.push(instance.character.cast_signed());
        let [x, y, z, w] = instance.rotation;
        let basis = Basis::from_quaternion(Quaternion::new(x, y, z, w))
            * Basis::from_scale(Vector3::from_array(instance.scale));
        for (row, offset) in basis.rows.into_iter().zip(instance.position) {
            buffer.extend([row.x, row.y, row.z, offset]);
        }
        buffer.extend([
            instance.team as f32,
            instance.animation as f32,
            instance.animation_time_s,
            instance.profile.into(),
        ]);
    }
    vdict! {
        "characters" => &PackedInt64Array::from(characters),
        "buffer" => &PackedFloat32Array::from(buffer),
    }
}
