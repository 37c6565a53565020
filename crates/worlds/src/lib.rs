//! A cluster's worlds: its levels, their instances, and the objects in each.

mod objects;

pub use objects::{load_object, object_in, store_object};

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use throng_movement::World;
use throng_rpc::cluster::fact::Body;
use throng_rpc::cluster::fact_key::Kind;
use throng_rpc::cluster::{Fact, FactKey, Instance};
use throng_rpc::{Facts, MAIN_WORLD, library_hash};

pub struct NamedLevel {
    /// Empty for that of world 0.
    pub name: String,
    pub world: Arc<World>,
}

/// The levels of a cluster, that of world 0 first, and the objects that its facts put in them.
#[derive(Default)]
pub struct Worlds {
    levels: Vec<NamedLevel>,
    facts: Facts,
    /// Those that have been asked for since they last changed as a whole.
    built: BTreeMap<u32, Arc<World>>,
}

fn furnish(world: &mut World, fact: &Fact) {
    if let Some(Body::Fixture(_)) = &fact.body {
        world.set_object(fact.key().id as u16, object_in(fact));
    }
}

impl Worlds {
    pub fn new(levels: Vec<NamedLevel>) -> Self {
        Self {
            levels,
            ..Self::default()
        }
    }

    pub fn hash(&self) -> u64 {
        library_hash(
            self.levels
                .iter()
                .map(|level| (&*level.name, level.world.hash())),
        )
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// Even if the world has lately been deleted.
    pub fn instance(&self, world: u32) -> Option<&Instance> {
        let Body::Instance(instance) = self.facts.get(FactKey::world(world))?.body.as_ref()? else {
            return None;
        };
        Some(instance)
    }

    /// Without its objects. None if there is no such world, or no level has the name that it follows.
    pub fn level(&self, world: u32) -> Option<&NamedLevel> {
        let name = if world == MAIN_WORLD {
            ""
        } else {
            self.instance(world)?.level.as_deref()?
        };
        self.levels.iter().find(|level| level.name == name)
    }

    pub fn get(&mut self, world: u32) -> Option<Arc<World>> {
        if !self.built.contains_key(&world) {
            let mut built = World::clone(&self.level(world)?.world);
            self.facts
                .objects(world)
                .for_each(|(fact, _)| furnish(&mut built, fact));
            self.built.insert(world, Arc::new(built));
        }
        self.built.get(&world).cloned()
    }

    /// Returns the worlds that have changed.
    pub fn learn(&mut self, facts: Vec<Fact>) -> BTreeSet<u32> {
        let mut changed = BTreeSet::new();
        for fact in facts
            .into_iter()
            .filter(|fact| self.facts.merge(fact.clone()))
        {
            let world = fact.key().world;
            match self.built.get_mut(&world) {
                Some(_) if fact.key() == FactKey::world(world) => _ = self.built.remove(&world),
                Some(built) => furnish(Arc::make_mut(built), &fact),
                None => {}
            }
            changed.insert(world);
        }
        changed
    }

    /// Returns the facts that it has forgotten.
    pub fn expire(&mut self, now_us: u64) -> Vec<Fact> {
        let expired = self.facts.expire(now_us);
        expired
            .iter()
            .filter(|fact| fact.key().kind() != Kind::Character)
            .for_each(|fact| _ = self.built.remove(&fact.key().world));
        expired
    }
}
