//! Shows a status line, which is rewritten on a terminal and repeated in a file or a pipe.

use std::fmt::Display;
use std::io::{IsTerminal, Write};

/// Outside a terminal, one update in this many is written.
const UPDATES_PER_PLAIN_LINE: u64 = 2;
/// Clears the line, with wrapping off so that a narrow terminal cuts it instead of scrolling.
const BEGIN_LINE: &str = "\r\x1b[K\x1b[?7l";
/// Leaves the cursor at the start, so that a log line overwrites the status instead of following
/// it.
const END_LINE: &str = "\x1b[?7h\r";

pub(crate) struct StatusLine<W: Write + IsTerminal> {
    out: W,
    updates: u64,
}

impl<W: Write + IsTerminal> StatusLine<W> {
    pub(crate) fn new(out: W) -> Self {
        Self { out, updates: 0 }
    }

    pub(crate) fn show(&mut self, status: impl Display) {
        // A reader that has gone away is no reason to stop.
        if self.out.is_terminal() {
            _ = write!(self.out, "{BEGIN_LINE}{status}{END_LINE}");
            _ = self.out.flush();
        } else if self.updates.is_multiple_of(UPDATES_PER_PLAIN_LINE) {
            _ = writeln!(self.out, "{status}");
        }
        self.updates += 1;
    }
}

impl<W: Write + IsTerminal> Drop for StatusLine<W> {
    fn drop(&mut self) {
        if self.out.is_terminal() {
            self.show("");
        }
    }
}
