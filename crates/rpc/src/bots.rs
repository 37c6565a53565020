//! A bot's logins rank below all others. Whatever refuses an older epoch therefore refuses to let a bot displace a real
//! character, or overwrite its record.

/// Real logins are microseconds of Unix time, and this is in the year 2001.
pub const FIRST_REAL_LOGIN: u64 = 1_000_000_000_000_000;
/// Keeps bots' logins below the first real one until the year 2477.
const US_PER_BOT_LOGIN: u64 = 16;

pub fn bot_login(time_us: u64) -> u64 {
    time_us / US_PER_BOT_LOGIN
}

/// Also for the version of a character's fact.
pub fn is_bot_login(login: u64) -> bool {
    login < FIRST_REAL_LOGIN
}

/// When a login of either kind was made.
pub fn login_time_us(login: u64) -> u64 {
    if is_bot_login(login) {
        login * US_PER_BOT_LOGIN
    } else {
        login
    }
}
