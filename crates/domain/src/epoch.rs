//! Epochs, the fencing tokens that decide which zone has authority over a character.

use crate::ids::GatewayId;
use crate::time::WorldTime;

/// Names one login of a character, and orders it among the others: it is the time of the ticket.
///
/// A bot's logins are scaled down to rank below all real ones. Whatever refuses an older epoch
/// therefore also refuses to let a bot displace a real character, or overwrite its record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LoginId(pub u64);

impl LoginId {
    /// In the year 2001, so every real login is above it.
    pub const FIRST_REAL: Self = Self(1_000_000_000_000_000);
    /// Keeps bots' logins below the first real one until the year 2477.
    const US_PER_BOT_LOGIN: u64 = 16;

    pub fn real(time: WorldTime) -> Self {
        Self(time.as_micros())
    }

    pub fn bot(time: WorldTime) -> Self {
        Self(time.as_micros() / Self::US_PER_BOT_LOGIN)
    }

    pub fn is_bot(self) -> bool {
        self < Self::FIRST_REAL
    }

    /// When the login was made.
    pub fn time(self) -> WorldTime {
        if self.is_bot() {
            WorldTime::from_micros(self.0 * Self::US_PER_BOT_LOGIN)
        } else {
            WorldTime::from_micros(self.0)
        }
    }
}

/// A character has one authority in each epoch, and every service refuses an older epoch.
///
/// Epochs are compared field by field, in this order. The default is older than any real one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Epoch {
    /// Raised by a director, with each ticket.
    pub login: LoginId,
    /// Raised each time that the login continues on a new connection.
    pub resume: u32,
    /// The gateway that holds the session.
    pub gateway: GatewayId,
    /// Raised by that gateway, each time that it attaches the character to a zone.
    pub hop: u32,
}

impl Epoch {
    /// The epoch with which this one's session began, before its first attach.
    pub fn session(self) -> Self {
        Self { hop: 0, ..self }
    }

    pub fn is_same_session(self, other: Self) -> bool {
        self.session() == other.session()
    }

    /// Whether another zone, or the same zone on another host, had the character earlier in this
    /// session.
    pub fn follows_a_zone(self) -> bool {
        self.hop > 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn epochs_compare_by_login_then_resume_then_gateway_then_hop() {
        let epoch = |[login, resume, gateway, hop]: [u32; 4]| Epoch {
            login: LoginId(login.into()),
            resume,
            gateway: GatewayId(gateway),
            hop,
        };
        let rising = [
            [0, 9, 9, 9],
            [1, 0, 9, 9],
            [1, 1, 0, 9],
            [1, 1, 1, 0],
            [1, 1, 1, 1],
        ];
        assert!(rising.map(epoch).is_sorted());
    }
}
