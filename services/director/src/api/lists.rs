//! `ListWorlds` and `ListObjects` tell a backend what it has set up, as after its own restart.

use crate::game::Game;
use throng_domain::{ObjectId, WorldId, WorldTime};
use throng_movement::{Block, HELM_LIFE_US, Object, Shape};
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::{
    self, ListObjectsRequest, ListObjectsResponse, ListWorldsResponse, ListedObject, ListedWorld,
};
use throng_worlds::object_in;
use tonic::Status;

const OBJECTS_PER_PAGE: usize = 1000;

impl Game {
    pub fn list_worlds(&self) -> ListWorldsResponse {
        let populations = self.sessions.populations();
        let created = self.registry().worlds().map(|(world, _)| world);
        let all = std::iter::once(WorldId::MAIN).chain(created);
        let mut worlds = Vec::new();
        for world in all.filter(|&world| self.world_exists(world)) {
            let level = self.worlds.entry(world).and_then(|it| it.level.clone());
            let [players, npcs] = populations.get(&world).copied().unwrap_or_default();
            worlds.push(ListedWorld {
                world: world.0,
                level: level.unwrap_or_default(),
                is_level_missing: self.is_level_missing(world),
                hash: self.worlds.level(world).map_or(0, |level| level.hash()),
                players,
                npcs,
            });
        }
        ListWorldsResponse { worlds }
    }

    pub fn list_objects(
        &self,
        now: WorldTime,
        request: &ListObjectsRequest,
    ) -> Result<ListObjectsResponse, Status> {
        let world = WorldId(request.world);
        if !self.world_exists(world) {
            return Err(super::lookup::no_such_world(world));
        }
        let first = ObjectId(request.after_object_id.saturating_add(1));
        let entries = self.registry().objects(world, first);
        let mut listed = entries
            .filter(|entry| entry.expires_at.is_none())
            .filter_map(|entry| describe(now, entry.key.object()?, &object_in(entry)));
        Ok(ListObjectsResponse {
            objects: listed.by_ref().take(OBJECTS_PER_PAGE).collect(),
            has_more: listed.next().is_some(),
        })
    }
}

/// None if the object has been removed.
fn describe(now: WorldTime, id: ObjectId, object: &Object) -> Option<ListedObject> {
    let shape = object.shape_at(u64::MAX)?;
    let block = Some(describe_block(shape.block()));
    let kind = match shape {
        &Shape::Door { is_open, .. } => Kind::Door(v1::Door { block, is_open }),
        Shape::Platform { route, deck, .. } => Kind::Platform(v1::Platform {
            block,
            deck: deck.clone().unwrap_or_default(),
            waypoints: Vec::from_iter(route.waypoints.iter().map(|it| it.to_array().into())),
            speed_m_s: route.speed_m_s,
            pause_s: route.pause_s,
            is_loop: route.is_loop,
            turn_deg_s: route.turn_deg_s,
            is_one_way: route.is_one_way,
        }),
        _ => Kind::Trigger(block?),
    };
    let pose = object.pose_at(now.as_micros());
    let centre = pose.map_or(shape.block().centre, |pose| pose.pivot);
    let is_helm_over = now.as_micros() >= object.changes_at_us() + HELM_LIFE_US;
    let helm = match shape {
        Shape::Platform { route, .. } if !is_helm_over => route.course.last(),
        _ => None,
    };
    Some(ListedObject {
        yaw_deg: pose
            .map_or(shape.block().yaw_rad, |pose| pose.yaw_rad)
            .to_degrees(),
        helm: helm.map(|helm| v1::Helm {
            speed_m_s: helm.speed_m_s(),
            turn_deg_s: helm.turn_deg_s(),
        }),
        object: Some(v1::Object {
            object_id: id.0,
            kind: Some(kind),
        }),
        position: Some(centre.to_array().into()),
        time_us: object.changes_at_us(),
    })
}

fn describe_block(block: Block) -> v1::Block {
    v1::Block {
        centre: Some(block.centre.to_array().into()),
        size: Some(block.size.to_array().into()),
        yaw_deg: block.yaw_rad.to_degrees(),
    }
}
