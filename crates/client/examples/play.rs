//! Runs in a circle for a while, prints what happens, and shoots at someone once a second.
//!
//!     cargo run --example play -- TICKET_FILE [SECONDS]

use std::time::Duration;
use throng_client::{Event, Input, Options, Session, Vec3};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let argument = |nth| {
        std::env::args()
            .nth(nth)
            .ok_or("usage: play TICKET_FILE [SECONDS]")
    };
    let mut session = Session::join(&std::fs::read(argument(1)?)?, &Options::default())?;
    for frame in 0..60 * argument(2).map_or(Ok(10), |seconds| seconds.parse())? {
        let (x, z) = (f64::from(frame) / 60.0).sin_cos();
        session.update(Input::towards(Vec3::new(x, 0.0, z) * 0.7));
        while let Some(event) = session.poll_event() {
            match event {
                Event::Disconnected(reason) => return Err(reason.into()),
                Event::Appeared { character } => {
                    println!(
                        "sees {character}: {:?}",
                        session.proxy(character).map(|it| it.attributes())
                    )
                }
                Event::Message(bytes) => println!("hears {}", String::from_utf8_lossy(&bytes)),
                Event::Answered { .. } => {}
                other => println!("{other:?}"),
            }
        }
        let aim = session
            .drawn_feet()
            .zip(session.proxies().next().map(|(_, proxy)| proxy.feet()));
        if let Some((own, target)) = aim.filter(|_| frame % 60 == 0) {
            session.act(format!("[{}, {}]", own + Vec3::Y, target + Vec3::Y).as_bytes())?;
        }
        std::thread::sleep(Duration::from_secs(1) / 60);
    }
    Ok(())
}
