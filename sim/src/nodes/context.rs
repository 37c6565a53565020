//! A [`Context`] lends a server's node the parts of the simulation that lie outside it.

use super::player::Player;
use super::zone::ZoneTiming;
use crate::invariants::Invariants;
use crate::meter::Meter;
use crate::network::Network;
use crate::setup::Setup;
use crate::store::Store;
use throng_movement::World;

pub(crate) struct Context<'a> {
    pub(crate) setup: &'a Setup,
    /// The main world.
    pub(crate) world: &'a World,
    pub(crate) network: &'a mut Network,
    pub(crate) store: &'a mut Store,
    pub(crate) players: &'a mut [Player],
    pub(crate) invariants: &'a mut Invariants,
    pub(crate) meter: &'a mut Meter,
    pub(crate) zone_timing: &'a mut ZoneTiming,
}
