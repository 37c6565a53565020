use std::{error::Error, fs, thread, time::Duration};
use throng_client::{Event, Input, Options, Session, Vec3};

fn main() -> Result<(), Box<dyn Error>> {
    let mut session = Session::join(&fs::read("player.ticket")?, &Options::default())?;
    for frame in 0..300 {
        session.update(Input::towards(Vec3::NEG_X).with(Input::JUMP, frame == 60));
        while let Some(event) = session.poll_event() {
            match event {
                Event::Joined | Event::Jumped | Event::HandedOff => println!("{event:?}"),
                Event::Disconnected(reason) => return Err(reason.to_string().into()),
                _ => {}
            }
        }
        for pose in session
            .own_pose()
            .into_iter()
            .chain(session.proxy_poses())
            .filter(|_| frame == 299)
        {
            println!("character {} is at {:.2}", pose.character, pose.feet);
        }
        thread::sleep(Duration::from_secs(1) / 60);
    }
    println!("{:?}", session.stats());
    Ok(())
}
