//! One type for each kind of id, so that the compiler refuses to swap two.

use std::fmt;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($number:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $number);

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    };
}

macro_rules! service_id {
    ($(#[$doc:meta])* $name:ident) => {
        id!($(#[$doc])* $name(u32));

        impl From<$name> for NodeId {
            fn from(id: $name) -> Self {
                Self(id.0)
            }
        }
    };
}

id!(
    /// A player's character or an NPC. The game chooses it, and it is the same in every world.
    CharacterId(u64)
);
id!(
    /// One running copy of a level, with its own characters and objects.
    WorldId(u32)
);
id!(
    /// A door, a platform or a trigger, within its world.
    ObjectId(u32)
);
id!(
    /// Characters that see each other at any distance. The game chooses it, and not 0.
    PartyId(u64)
);
id!(
    /// One command of the game to one character. A repeat has the same id, and so applies once.
    CommandId(u64)
);
id!(
    /// Stands for a level's name.
    LevelId(u64)
);
id!(
    /// A running service of any role. It is random, and new at every start.
    NodeId(u32)
);
service_id!(
    /// The [`NodeId`] of a gateway.
    GatewayId
);
service_id!(
    /// The [`NodeId`] of a zone host.
    HostId
);
service_id!(
    /// The [`NodeId`] of a director.
    DirectorId
);

impl WorldId {
    /// The world that a director is started with.
    pub const MAIN: Self = Self(0);
}

impl LevelId {
    /// The level of the main world, whose name is empty.
    pub const MAIN: Self = Self::of("");

    /// The FNV-1a hash of the name. Stored keys have it, so it must not change.
    pub const fn of(name: &str) -> Self {
        let mut hash = 0xcbf2_9ce4_8422_2325;
        let mut unhashed = name.as_bytes();
        while let [byte, rest @ ..] = unhashed {
            hash = (hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3);
            unhashed = rest;
        }
        Self(hash)
    }
}
